import { createHmac } from 'node:crypto';
import { invalid, TempehError } from '../model/errors.js';
import { isBlobId } from '../model/names.js';
import type { BlobId } from '../model/spec.js';
import type { BlobEntry, Blobs } from './blobs.js';
import { decrypt, encrypt, keyIdOf } from './cipher.js';
import { IndexMemory } from './index-memory.js';
import { decodeJson, encodeJson } from './json.js';
import { followLinks } from './key-links.js';
import { Keyring, parseKeys, readKeyFile } from './keys.js';

export { decodeJson, encodeJson };

/** The key of the blob that makes a place a store. */
export const MARKER = 'tempeh-store';

export interface Marker {
  id: string;
  /** Keys the digests. It is apart from the store's key so that rotating that one renames nothing. */
  secret: string;
}

/** All that another process needs to open the same store. It holds keys: pass it over a pipe, and never log it. */
export interface StoreAccess extends Marker {
  location: string;
  endpoint?: string;
  /** The `AWS_*` settings of an S3 store. */
  env: Record<string, string>;
  /** The one that encrypts comes first. */
  keys: string[];
  /** Where the keys came from, if from a file. */
  keyFile?: string;
}

/** Where gc keeps a blob for a while before it removes it. */
export const TRASH = 'trash/';
/** How long a writer may go without looking whether its key has changed. */
export const markerMsOf = ({ remote }: Pick<Store, 'remote'>): number => (remote ? 5000 : 100);

/** A smaller blob is as quick to send again as to touch on a remote store. */
const REMOTE_TOUCH_FROM_BYTES = 256 * 1024;
const UNANSWERED_CREATES = 64;

/** Encrypted blobs. Callers see only plaintext, and the promises of `Blobs` hold. */
export class Store {
  readonly id: string;
  readonly location: string;
  readonly remote: boolean;
  /** The encrypted bytes beneath. */
  readonly blobs: Blobs;
  /** Only in a process that lists the fleet often. */
  index: IndexMemory | undefined;
  readonly #access: StoreAccess;
  readonly #keys: Keyring;
  /** Creates that threw and so may have landed. Sending the same encrypted bytes again is how a retry finds out. */
  readonly #unanswered = new Map<string, { digest: string; encrypted: Uint8Array }>();
  /** A fleet stores the same blob many times at once, and some servers stall when writers race for one key. */
  readonly #storing = new Map<BlobId, Promise<void>>();
  #markerReadAt = -Infinity;

  constructor(blobs: Blobs, access: StoreAccess) {
    this.id = access.id;
    this.location = access.location;
    this.remote = isRemote(access.location);
    this.blobs = blobs;
    this.#access = access;
    this.#keys = new Keyring(access.keys);
  }

  async get(key: string): Promise<Uint8Array | undefined> {
    const encrypted = await this.blobs.get(key);
    return encrypted && this.decrypt(key, encrypted);
  }

  async decrypt(key: string, encrypted: Uint8Array): Promise<Uint8Array> {
    await this.#learn(keyIdOf(key, encrypted));
    return decrypt(this.#keys, key, encrypted);
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    await this.blobs.put(key, await this.#encrypt(key, bytes));
  }

  /** Of all rivals one gets true, even if they write the same bytes. After a throw, repeat the call to find out. */
  async create(key: string, bytes: Uint8Array): Promise<boolean> {
    const earlier = this.#unanswered.get(key);
    this.#unanswered.delete(key);
    const encrypted =
      earlier && earlier.digest === this.digest(bytes) ? earlier.encrypted : await this.#encrypt(key, bytes);
    try {
      return await this.blobs.create(key, encrypted);
    } catch (error) {
      this.#unanswered.set(key, { digest: this.digest(bytes), encrypted });
      for (const old of [...this.#unanswered.keys()].slice(0, -UNANSWERED_CREATES)) this.#unanswered.delete(old);
      throw error;
    }
  }

  /** Sizes are those of the encrypted bytes. */
  list(prefix: string, opts?: { after?: string }): Promise<BlobEntry[]> {
    return this.blobs.list(prefix, opts);
  }

  delete(key: string): Promise<void> {
    return this.blobs.delete(key);
  }

  async getJson<T>(key: string): Promise<T | undefined> {
    const bytes = await this.get(key);
    return bytes && decodeJson<T>(key, bytes);
  }

  putJson(key: string, value: unknown): Promise<void> {
    return this.put(key, encodeJson(value));
  }

  createJson(key: string, value: unknown): Promise<boolean> {
    return this.create(key, encodeJson(value));
  }

  /** Keyed, so that it may appear in Temporal's history without letting anyone test a guess at the content. */
  digest(bytes: Uint8Array): string {
    return createHmac('sha256', this.#access.secret).update(bytes).digest('hex').slice(0, 32);
  }

  /** Stores bytes under their digest. If they are there already they become recent again, which gc spares. */
  async putBlob(bytes: Uint8Array): Promise<BlobId> {
    const id = this.digest(bytes);
    const storing = this.#storing.get(id) ?? this.#keep(blobKey(id), bytes).finally(() => this.#storing.delete(id));
    this.#storing.set(id, storing);
    await storing;
    return id;
  }

  async getBlob(id: BlobId): Promise<Uint8Array> {
    const bytes = (await this.get(blobKey(id))) ?? (await this.get(TRASH + id));
    if (bytes) return bytes;
    throw new TempehError(
      'damaged',
      `The blob ${blobKey(id)} is missing from the store at ${this.location}. Check that every client and worker has the same TEMPEH_STORE, or restore the blob from a backup.`,
    );
  }

  putJsonBlob(value: unknown): Promise<BlobId> {
    return this.putBlob(encodeJson(value));
  }

  async getJsonBlob<T>(id: BlobId): Promise<T> {
    return decodeJson<T>(blobKey(id), await this.getBlob(id));
  }

  keepIndex(): void {
    this.index ??= new IndexMemory();
  }

  /** Learns the keys of a peer that has opened this store. */
  addKeys(keys: string[]): void {
    if (keys.length > 0) this.#keys.add(parseKeys(keys.join(), 'the added keys'));
  }

  access(): StoreAccess {
    return { ...this.#access, keys: this.#keys.texts() };
  }

  async #keep(key: string, bytes: Uint8Array): Promise<void> {
    const worthTouching = !this.remote || bytes.length >= REMOTE_TOUCH_FROM_BYTES;
    if (!(worthTouching && (await this.blobs.touch?.(key)))) await this.put(key, bytes);
  }

  /** The marker's key is the store's key. So a new key can be handed out host by host before anything uses it. */
  async #encrypt(key: string, bytes: Uint8Array): Promise<Uint8Array> {
    if (performance.now() - this.#markerReadAt > markerMsOf(this)) {
      this.#markerReadAt = performance.now();
      // Failing that, the last key known will do: whoever has a later one can read what it encrypted.
      await this.#followMarker().catch(() => undefined);
    }
    return encrypt(this.#keys.first, key, bytes);
  }

  async #followMarker(): Promise<void> {
    const marker = await this.blobs.get(MARKER);
    if (!marker) return;
    const id = keyIdOf(MARKER, marker);
    await this.#learn(id);
    this.#keys.prefer(id);
  }

  /** Looks for a key that this process lacks: in its key file, and then through the store's links. */
  async #learn(id: string): Promise<void> {
    if (this.#keys.find(id)) return;
    const { keyFile } = this.#access;
    this.#keys.add((keyFile && (await readKeyFile(keyFile).catch(() => undefined))) || []);
    if (!this.#keys.find(id)) await followLinks(this.blobs, this.#keys);
  }
}

export function isRemote(location: string): boolean {
  return location.startsWith('s3://');
}

/** Ids also arrive in signals, so one is checked before it becomes a path. */
export function blobKey(id: BlobId): string {
  if (!isBlobId(id)) throw invalid('A reference to the store is malformed: a blob id is 32 hexadecimal digits.');
  return `blobs/${id}`;
}
