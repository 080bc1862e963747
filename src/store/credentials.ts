import { createHash, randomBytes } from 'node:crypto';
import type { Store } from './store.js';

// A credential is its prefix, 256 random bits, where its record is, and a checksum that the store keys. Its hash in that
// record is what proves it. The checksum only lets a server refuse a made-up one without reading the store.

export type CredentialKind = 'token' | 'session';

const FORM = /^(tempeh_(token|session)_[\w-]{43}([\w-]{4,100}))([0-9a-f]{12})$/;

const checksumOf = (store: Store, body: string) => store.digest(Buffer.from(`credential ${body}`)).slice(0, 12);

export const hashOf = (credential: string): string => createHash('sha256').update(credential).digest('hex');

export function newCredential(store: Store, kind: CredentialKind, place: string): string {
  const body = `tempeh_${kind}_${randomBytes(32).toString('base64url')}${Buffer.from(place).toString('base64url')}`;
  return body + checksumOf(store, body);
}

/** Nothing unless this store gave out such a credential. */
export function placeOf(store: Store, kind: CredentialKind, credential: string): string | undefined {
  const [, body = '', found, place = '', checksum] = FORM.exec(credential) ?? [];
  return found === kind && checksum === checksumOf(store, body)
    ? Buffer.from(place, 'base64url').toString()
    : undefined;
}
