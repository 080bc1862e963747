import type { Blobs } from './blobs.js';
import { decrypt, encrypt, keyIdOf } from './cipher.js';
import { decodeJson, encodeJson } from './json.js';
import { type Key, type Keyring, keyOf } from './keys.js';

/*
 * A link is one key encrypted with another, so that a rotation strands nobody.
 *
 *   keys/next/OLD     the new key, encrypted with the old. It lasts only until the old key is retired.
 *   keys/former/OLD   the old key, encrypted with the new. It stays: a straggler's write can always be read.
 */
export const LINKS = 'keys/';
export const NEXT = `${LINKS}next/`;
export const FORMER = `${LINKS}former/`;

/** Does nothing if the link exists. */
export async function writeLink(blobs: Blobs, name: string, lock: Key, held: Key): Promise<void> {
  await blobs.create(name, await encrypt(lock, name, encodeJson(held.bytes.toString('base64'))));
}

/** The key in a link, if it exists and one of `keys` opens it. */
export async function readLink(blobs: Blobs, name: string, keys: Keyring): Promise<Key | undefined> {
  const encrypted = await blobs.get(name);
  if (!encrypted || !keys.find(keyIdOf(name, encrypted))) return undefined;
  return keyOf(decodeJson<string>(name, await decrypt(keys, name, encrypted)));
}

/** Adds to `keys` every key that links lead to. */
export async function followLinks(blobs: Blobs, keys: Keyring): Promise<void> {
  const closed = new Set((await blobs.list(LINKS)).map(({ key }) => key));
  for (let before = Infinity; closed.size < before; ) {
    before = closed.size;
    for (const name of closed) {
      const key = await readLink(blobs, name, keys);
      if (!key) continue;
      keys.add([key.bytes.toString('base64')]);
      closed.delete(name);
    }
  }
}
