import type { Caller } from '../../model/access.js';
import { hashOf } from '../../store/credentials.js';

/** Whoever started `tempeh dev`. They hold the key already, so their token is stored nowhere and ends with the process. */
export interface Owner {
  token: string;
  /** The one under which their commands act, so that they cannot approve their own plan as someone else. */
  name: string;
}

export function asOwner(owner: Owner | undefined, credential: string): Caller | undefined {
  if (!owner || hashOf(credential) !== hashOf(owner.token)) return undefined;
  return { name: owner.name, kind: 'person', grants: [{ role: 'admin', labels: {} }], expiresAt: null };
}
