import { type Caller, hasExpired } from '../../model/access.js';
import { TempehError } from '../../model/errors.js';
import type { Store } from '../../store/store.js';
import { findToken, hashOf, readTokens } from '../../store/tokens.js';
import { Recent } from './recent.js';

/** How long a revocation may go unseen. */
const FRESH_MS = 1000;

export interface IdentityOptions {
  store: Store;
  accessFile?: string | undefined;
  log(text: string): void;
}

/** Who is asking. */
export interface Identities {
  /** Throws `unauthenticated`, or `unavailable` if it cannot tell. It is cheap to repeat. */
  authenticate(credential: string): Promise<Caller>;
  /** The label keys that any grant selects by. */
  selectingLabels(): Promise<Set<string>>;
}

export async function openIdentity({ store }: IdentityOptions): Promise<Identities> {
  const callers = new Recent<Caller>(FRESH_MS);
  const labels = new Recent<Set<string>>(FRESH_MS);
  const lookUp = async (credential: string): Promise<Caller> => {
    const token = await findToken(store, credential);
    if (token) return { name: token.name, kind: 'token', grants: [token.grant], expiresAt: token.expiresAt };
    throw new TempehError('unauthenticated', 'The token is wrong, or has been revoked. Ask an administrator for one.');
  };
  return {
    async authenticate(credential) {
      const caller = await callers.get(hashOf(credential), () => lookUp(credential));
      if (!hasExpired(caller)) return caller;
      throw new TempehError('unauthenticated', 'The token has expired. Ask an administrator for a new one.');
    },
    selectingLabels: () =>
      labels.get('', async () => {
        const live = (await readTokens(store)).filter((token) => !hasExpired(token));
        return new Set(live.flatMap(({ grant }) => Object.keys(grant.labels)));
      }),
  };
}
