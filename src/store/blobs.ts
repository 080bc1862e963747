import { TempehError } from '../model/errors.js';

export interface BlobEntry {
  key: string;
  size: number;
  modifiedMs: number;
  /** Where times are coarse, it tells two writes of one key apart. */
  etag?: string | undefined;
}

/**
 * Bytes by key. A key is `/`-separated segments of `[A-Za-z0-9._-]`, is case-sensitive, and is never also the folder
 * of another key. A write that has returned is durable and seen by every reader, and nobody ever sees part of one.
 * When the storage cannot be reached every method throws `unavailable`: that never reads as absent or empty.
 */
export interface Blobs {
  get(key: string): Promise<Uint8Array | undefined>;
  put(key: string, bytes: Uint8Array): Promise<void>;
  /**
   * Writes only if the key is free, atomically, and tells whether the key now holds these very bytes. So repeating a
   * write whose answer was lost is safe, and rivals must write different bytes, as encrypted ones always are.
   */
  create(key: string, bytes: Uint8Array): Promise<boolean>;
  /** Everything under `prefix`, at any depth, in byte order. `prefix` ends in `/` or is empty; `after` is a whole key. */
  list(prefix: string, opts?: { after?: string }): Promise<BlobEntry[]>;
  /** As `list`, a page at a time and in no order. A key that is written or deleted meanwhile may be left out or repeated. */
  walk(prefix: string): AsyncIterable<BlobEntry[]>;
  /** Deleting what is absent succeeds. */
  delete(key: string): Promise<void>;
  /** Sets the modified time to now without sending the bytes again. False if there is no such blob. */
  touch?(key: string): Promise<boolean>;
}

/** Short enough for a file name even if every letter has to be escaped. */
const SEGMENT = /^(?!\.\.?$)[A-Za-z0-9._-]{1,127}$/;

export function isKey(key: string): boolean {
  return key.split('/').every((segment) => SEGMENT.test(segment));
}

export function checkKey(key: string): void {
  if (!isKey(key)) throw new TempehError('internal', `${JSON.stringify(key)} cannot name a blob in the store.`);
}

export function checkPrefix(prefix: string): void {
  if (prefix !== '' && !(prefix.endsWith('/') && isKey(prefix.slice(0, -1)))) {
    throw new TempehError('internal', `${JSON.stringify(prefix)} cannot name a folder in the store.`);
  }
}

export function byKey(a: BlobEntry, b: BlobEntry): number {
  return a.key < b.key ? -1 : 1;
}
