import { createCipheriv, createDecipheriv, createHash, createHmac, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { constants, deflateRaw, inflateRaw } from 'node:zlib';
import { NewerFormat, TempehError } from '../model/errors.js';
import type { Key, Keyring } from './keys.js';

/*
 * An encrypted blob, format 1:
 *
 *   magic 6 | format 1 | key id 8 | compressed 1 | salt 24 | header check 4 | AES-256-GCM ciphertext | tag 16
 *
 * The header and the blob's name are authenticated, so a blob cannot pass for another. The header check only tells a
 * damaged key id from the id of a key that this process lacks.
 */
const MAGIC = Buffer.from('TEMPEH');
const FORMAT = 1;
const AT = { format: 6, keyId: 7, compressed: 15, salt: 16, check: 40, body: 44 } as const;
const TAG_BYTES = 16;
/** Every blob has a key of its own, so one nonce serves them all, and a store key never wears out. */
const NONCE = Buffer.alloc(12);
/** Anything smaller fits in one disk block as it is. */
const COMPRESS_FROM_BYTES = 4096;
/** Each chunk costs a trip to the thread pool. */
const ZLIB = { level: constants.Z_BEST_SPEED, chunkSize: 256 * 1024 };

export async function encrypt(key: Key, name: string, plain: Uint8Array): Promise<Uint8Array> {
  const packed = plain.length >= COMPRESS_FROM_BYTES ? await promisify(deflateRaw)(plain, ZLIB) : plain;
  const compressed = packed.length < plain.length;
  const header = Buffer.alloc(AT.body);
  MAGIC.copy(header);
  header[AT.format] = FORMAT;
  header.write(key.id, AT.keyId, 'hex');
  header[AT.compressed] = Number(compressed);
  randomBytes(AT.check - AT.salt).copy(header, AT.salt);
  checkOf(header).copy(header, AT.check);

  const cipher = createCipheriv('aes-256-gcm', blobKey(key, header), NONCE);
  cipher.setAAD(Buffer.concat([header, Buffer.from(name)]));
  return Buffer.concat([header, cipher.update(compressed ? packed : plain), cipher.final(), cipher.getAuthTag()]);
}

/** Throws `key` if none of `keys` encrypted the blob, and `damaged` if it was altered or is of a newer format. */
export async function decrypt(keys: Keyring, name: string, encrypted: Uint8Array): Promise<Uint8Array> {
  const id = keyIdOf(name, encrypted);
  const key = keys.find(id);
  if (!key) {
    throw new TempehError(
      'key',
      `The store's blob ${name} is encrypted with key ${id}, and this process has key ${keys.first.id}. Give it the store's key in TEMPEH_KEY or TEMPEH_KEY_FILE, which may list several.`,
    );
  }
  const header = encrypted.subarray(0, AT.body);
  const decipher = createDecipheriv('aes-256-gcm', blobKey(key, header), NONCE, { authTagLength: TAG_BYTES });
  decipher.setAAD(Buffer.concat([header, Buffer.from(name)]));
  decipher.setAuthTag(encrypted.subarray(-TAG_BYTES));
  const body = decipher.update(encrypted.subarray(AT.body, -TAG_BYTES));
  try {
    decipher.final();
  } catch {
    throw damaged(name, 'it was changed, cut short or renamed after it was written');
  }
  return header[AT.compressed] ? promisify(inflateRaw)(body, ZLIB) : body;
}

/** The id of the key that encrypted a blob. It needs no key. */
export function keyIdOf(name: string, encrypted: Uint8Array): string {
  const header = Buffer.from(encrypted.subarray(0, AT.body));
  if (!header.subarray(0, MAGIC.length).equals(MAGIC)) throw damaged(name, 'it does not start as a Tempeh blob does');
  const format = header[AT.format] ?? 0;
  if (format > FORMAT) throw newerFormat(name, format, FORMAT);
  if (encrypted.length < AT.body + TAG_BYTES) throw damaged(name, 'it is cut short');
  if (!checkOf(header).equals(header.subarray(AT.check))) throw damaged(name, 'its header was changed');
  return header.toString('hex', AT.keyId, AT.compressed);
}

export function damaged(name: string, why: string): TempehError {
  return new TempehError('damaged', `The store's blob ${name} is damaged: ${why}. Restore it from a backup.`);
}

export function newerFormat(name: string, found: number, known: number): TempehError {
  return new NewerFormat(
    `The store's blob ${name} has a newer format (${found}) than this Tempeh reads (${known}). Upgrade Tempeh here.`,
  );
}

function checkOf(header: Uint8Array): Buffer {
  return createHash('sha256')
    .update(header.subarray(0, AT.check))
    .digest()
    .subarray(0, AT.body - AT.check);
}

function blobKey(key: Key, header: Uint8Array): Buffer {
  return createHmac('sha256', key.bytes).update('tempeh blob key').update(header.subarray(AT.salt, AT.check)).digest();
}
