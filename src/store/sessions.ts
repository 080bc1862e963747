import type { Claims } from '../model/access-rules.js';
import { unlessDamaged } from '../model/errors.js';
import { hashOf, newCredential, placeOf } from './credentials.js';
import { each } from './each.js';
import type { Store } from './store.js';
import type { TokenId } from './tokens.js';

// A session's id is its expiry and its credential's hash, so gc need not read it. It is ended by a mark beside it, since
// a key rotation could write a deleted one back.

export const SESSIONS = 'sessions/';
const ENDED = '.ended';

/** What was verified at the sign-in. Grants are worked out from it at each request. */
export type Holder = { name: string } & (
  | { kind: 'person'; issuer: string; groups: string[] }
  | { kind: 'job'; rule: string; claims: Claims }
  | { kind: 'token'; token: TokenId }
);

export interface StoredSession {
  id: string;
  holder: Holder;
  createdAt: string;
  expiresAt: string;
  /** It lets nobody in. Whoever has this PKCE challenge's verifier may trade it once for a session that does. */
  challenge?: string | undefined;
}

export async function addSession(
  store: Store,
  facts: Pick<StoredSession, 'holder' | 'challenge'>,
  expiresMs: number,
): Promise<{ credential: string; session: StoredSession }> {
  const credential = newCredential(store, 'session', String(expiresMs));
  const [createdAt, expiresAt] = [new Date().toISOString(), new Date(expiresMs).toISOString()];
  const session = { ...facts, id: `${expiresMs}-${hashOf(credential)}`, createdAt, expiresAt };
  await store.putJson(SESSIONS + session.id, session);
  return { credential, session };
}

/** Nothing if it is wrong, ended or expired. */
export async function findSession(store: Store, credential: string): Promise<StoredSession | undefined> {
  const expiresMs = Number(placeOf(store, 'session', credential));
  if (!(expiresMs > Date.now())) return undefined;
  const key = `${SESSIONS}${expiresMs}-${hashOf(credential)}`;
  const [session, ended] = await Promise.all([
    unlessDamaged(store.getJson<StoredSession>(key)),
    store.blobs.get(key + ENDED),
  ]);
  return ended ? undefined : session;
}

/** Of all rivals one gets true. */
export function endSession(store: Store, { id }: StoredSession): Promise<boolean> {
  return store.createJson(SESSIONS + id + ENDED, { at: new Date().toISOString() });
}

/** Those that have neither ended nor expired, oldest first. */
export async function readSessions(store: Store): Promise<StoredSession[]> {
  const keys = new Set((await store.list(SESSIONS, { after: SESSIONS + Date.now() })).map(({ key }) => key));
  const live = [...keys].filter((key) => !key.endsWith(ENDED) && !keys.has(key + ENDED));
  const sessions = await each(live, (key) => unlessDamaged(store.getJson<StoredSession>(key)));
  return sessions.flatMap((session) => session ?? []).sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

/** It waits an hour more, so that a clock which runs ahead removes no mark that a server still needs. */
export function isSpentSession(key: string): boolean {
  return key.startsWith(SESSIONS) && Number.parseInt(key.slice(SESSIONS.length), 10) < Date.now() - 3_600_000;
}
