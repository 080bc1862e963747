import { type Grant, hasExpired } from '../model/access.js';
import { unlessDamaged } from '../model/errors.js';
import { isName } from '../model/names.js';
import { hashOf, newCredential, placeOf } from './credentials.js';
import { each } from './each.js';
import { lastSegment, numbered } from './layout.js';
import type { Store } from './store.js';

// A name has numbered revisions, each a token or a revocation, and only the last counts. None is replaced or removed,
// so of rivals for a name one wins, and a key rotation cannot bring a revoked token back.

export const TOKENS = 'tokens/';

export interface TokenId {
  name: string;
  revision: number;
}

export interface StoredToken extends TokenId {
  /** Of the whole token. */
  hash: string;
  grant: Grant;
  createdBy: string;
  createdAt: string;
  expiresAt: string;
}

type Revision = StoredToken | { revokedBy: string; at: string };

const keyOf = ({ name, revision }: TokenId) => numbered(`${TOKENS}${name}/`, revision);
const tokenIn = (revision: Revision | undefined) => (revision && 'hash' in revision ? revision : undefined);

/** Nothing if a live token has the name. */
export async function addToken(
  store: Store,
  facts: Omit<StoredToken, 'hash' | 'revision'>,
): Promise<{ token: string; stored: StoredToken } | undefined> {
  const { name } = facts;
  for (;;) {
    const last = await lastRevision(store, name);
    const holder = last > 0 && tokenIn(await store.getJson<Revision>(keyOf({ name, revision: last })));
    if (holder && !hasExpired(holder)) return undefined;
    const revision = last + 1;
    const token = newCredential(store, 'token', `${revision}/${name}`);
    const stored = { ...facts, revision, hash: hashOf(token) };
    if (await store.createJson(keyOf(stored), stored)) return { token, stored };
  }
}

/** False if the name has no token. One that is damaged can be revoked. */
export async function removeToken(store: Store, name: string, by: string): Promise<boolean> {
  const revision = await lastRevision(store, name);
  const last =
    revision > 0 && (await unlessDamaged(store.getJson<Revision>(keyOf({ name, revision })), () => 'damaged'));
  if (!last || (typeof last === 'object' && !tokenIn(last))) return false;
  // Whatever a rival puts there first ends this token just as well.
  await store.createJson(keyOf({ name, revision: revision + 1 }), { revokedBy: by, at: new Date().toISOString() });
  return true;
}

/** The token that a caller has presented, unless it is wrong or revoked. It may have expired. */
export async function findToken(store: Store, token: string): Promise<StoredToken | undefined> {
  const [, revision, name] = /^(\d{1,9})\/(.+)$/.exec(placeOf(store, 'token', token) ?? '') ?? [];
  if (!isName(name)) return undefined;
  const stored = await readToken(store, { name, revision: Number(revision) });
  return stored?.hash === hashOf(token) ? stored : undefined;
}

/** Nothing if it has been revoked. It takes one round trip, and no listing. */
export async function readToken(store: Store, { name, revision }: TokenId): Promise<StoredToken | undefined> {
  const [stored, successor] = await Promise.all([
    unlessDamaged(store.getJson<Revision>(keyOf({ name, revision }))),
    store.blobs.get(keyOf({ name, revision: revision + 1 })),
  ]);
  return successor ? undefined : tokenIn(stored);
}

/** By name, expired ones included. A damaged one lets nobody in, and goes to `onDamage`. */
export async function readTokens(store: Store, onDamage?: (name: string) => void): Promise<StoredToken[]> {
  const latest = new Map((await store.list(TOKENS)).map(({ key }) => [key.split('/')[1] as string, key]));
  const revisions = await each([...latest.keys()].sort(), (name) =>
    unlessDamaged(store.getJson<Revision>(latest.get(name) as string), () => void onDamage?.(name)),
  );
  return revisions.flatMap((revision) => tokenIn(revision) ?? []);
}

async function lastRevision(store: Store, name: string): Promise<number> {
  return Number(lastSegment((await store.list(`${TOKENS}${name}/`)).at(-1)?.key ?? '0'));
}
