import { randomBytes } from 'node:crypto';
import { mkdir, opendir, readdir, readFile, rename, rmdir, stat, unlink, utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errnoOf, messageOf, TempehError } from '../model/errors.js';
import { folderName, nameOfFolder } from '../model/names.js';
import { type BlobEntry, type Blobs, byKey, checkKey, checkPrefix, isKey } from './blobs.js';
import { linkIfAbsent, makeFolders, syncFolder, writeSynced } from './durable.js';

/**
 * Where blobs are written before they get their names; no key can spell it. It also proves that the store is there,
 * which the root cannot: an unmounted disk leaves an empty folder behind.
 */
const DRAFTS = '~drafts';
/** A draft this old belongs to a process that died. */
const ABANDONED_MS = 24 * 3_600_000;
/** A write loses its folder only when a delete prunes it at that very moment. */
const NAMING_ATTEMPTS = 20;
const PAGE = 1000;

/** Blobs as files under one folder. */
export class DirectoryBlobs implements Blobs {
  readonly #drafts: string;
  #lookedForDrafts = false;

  /** Uses a folder that `make` has prepared. */
  constructor(readonly root: string) {
    this.#drafts = join(root, DRAFTS);
  }

  /** Prepares the folder, making it if need be. Nothing else ever makes it. */
  static async make(root: string): Promise<DirectoryBlobs> {
    const blobs = new DirectoryBlobs(root);
    await makeFolders(blobs.#drafts).catch((error) => {
      throw blobs.#unavailable(error);
    });
    return blobs;
  }

  async get(key: string): Promise<Uint8Array | undefined> {
    checkKey(key);
    return this.#unlessAbsent(readFile(this.#path(key)));
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    await this.#write(key, bytes, rename);
  }

  async create(key: string, bytes: Uint8Array): Promise<boolean> {
    return this.#write(
      key,
      bytes,
      async (draft, path) => (await linkIfAbsent(draft, path)) || (await readFile(path)).equals(bytes),
    );
  }

  async list(prefix: string, opts: { after?: string } = {}): Promise<BlobEntry[]> {
    checkPrefix(prefix);
    const found: BlobEntry[] = [];
    await this.#collect(prefix, opts.after ?? '', found);
    return found.sort(byKey);
  }

  async *walk(prefix: string): AsyncGenerator<BlobEntry[]> {
    checkPrefix(prefix);
    const keys: string[] = [];
    const page = async () => (await Promise.all(keys.splice(0).map((key) => this.#entryAt(key)))).flat();
    for await (const key of this.#keysUnder(prefix)) if (keys.push(key) === PAGE) yield page();
    yield page();
  }

  async delete(key: string): Promise<void> {
    checkKey(key);
    const path = this.#path(key);
    await this.#unlessAbsent(unlink(path).then(() => syncFolder(dirname(path))));
    try {
      for (let folder = dirname(key); folder !== '.'; folder = dirname(folder)) await rmdir(this.#path(folder));
    } catch {
      // The first folder that still holds something ends the pruning.
    }
  }

  async touch(key: string): Promise<boolean> {
    checkKey(key);
    const now = new Date();
    // On any failure the caller writes the blob afresh, which reports what is wrong or gets past another owner's file.
    return utimes(this.#path(key), now, now).then(
      () => true,
      () => false,
    );
  }

  /** Capitals are escaped, so that keys stay distinct on a disk that ignores case. */
  #path(key: string): string {
    return join(this.root, folderName(key));
  }

  async #collect(prefix: string, after: string, found: BlobEntry[], seen = new Set<string>()): Promise<void> {
    const entries = (await this.#unlessAbsent(readdir(this.#path(prefix), { withFileTypes: true }))) ?? [];
    let someVanished = false;
    const visit = async (name: string, isFolder: boolean) => {
      const key = keyOf(prefix, name);
      if (!key || seen.has(key)) return;
      seen.add(key);
      if (isFolder) {
        if (`${key}/` > after || after.startsWith(`${key}/`)) await this.#collect(`${key}/`, after, found);
      } else if (key > after) {
        const [entry] = await this.#entryAt(key);
        if (entry) found.push(entry);
        else someVanished = true;
      }
    };
    await Promise.all(entries.map((entry) => visit(entry.name, entry.isDirectory())));
    // A record is replaced by writing its next revision and then deleting this one. A listing must have one of the two.
    if (someVanished) await this.#collect(prefix, after, found, seen);
  }

  async #entryAt(key: string): Promise<BlobEntry[]> {
    const info = await this.#unlessAbsent(stat(this.#path(key)));
    return info ? [{ key, size: info.size, modifiedMs: info.mtimeMs }] : [];
  }

  async *#keysUnder(prefix: string): AsyncGenerator<string> {
    const folder = await this.#unlessAbsent(opendir(this.#path(prefix), { bufferSize: PAGE }));
    try {
      for await (const entry of folder ?? []) {
        const key = keyOf(prefix, entry.name);
        if (key && entry.isDirectory()) yield* this.#keysUnder(`${key}/`);
        else if (key) yield key;
      }
    } catch (error) {
      throw error instanceof TempehError ? error : this.#unavailable(error);
    }
  }

  async #write<T>(key: string, bytes: Uint8Array, name: (draft: string, path: string) => Promise<T>): Promise<T> {
    checkKey(key);
    const path = this.#path(key);
    const draft = join(this.#drafts, randomBytes(12).toString('hex'));
    try {
      await this.#removeAbandonedDrafts();
      await writeSynced(draft, bytes);
      for (let attempt = 1; ; attempt++) {
        try {
          if (attempt > 1) await this.#makeFoldersOf(key);
          const result = await name(draft, path);
          await syncFolder(dirname(path)).catch(ignore('ENOENT'));
          return result;
        } catch (error) {
          if (errnoOf(error) !== 'ENOENT' || attempt === NAMING_ATTEMPTS) throw error;
          await stat(draft);
        }
      }
    } catch (error) {
      throw this.#unavailable(error);
    } finally {
      await unlink(draft).catch(() => {});
    }
  }

  /** One level at a time, because a recursive `mkdir` would bring back a root that has vanished. */
  async #makeFoldersOf(key: string): Promise<void> {
    const folder = dirname(key);
    if (folder === '.') return;
    await this.#makeFoldersOf(folder);
    await mkdir(this.#path(folder), 0o700).catch(ignore('EEXIST'));
    await syncFolder(dirname(this.#path(folder)));
  }

  async #removeAbandonedDrafts(): Promise<void> {
    if (this.#lookedForDrafts) return;
    this.#lookedForDrafts = true;
    for (const name of await readdir(this.#drafts)) {
      const draft = join(this.#drafts, name);
      const info = await stat(draft).catch(() => undefined);
      if (info && Date.now() - info.mtimeMs > ABANDONED_MS) await unlink(draft).catch(() => {});
    }
  }

  /** A missing file is absent only while the store itself is there. */
  async #unlessAbsent<T>(action: Promise<T>): Promise<T | undefined> {
    try {
      return await action;
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT') throw this.#unavailable(error);
    }
    await stat(this.#drafts).catch((error) => {
      throw this.#unavailable(error);
    });
    return undefined;
  }

  #unavailable(error: unknown): TempehError {
    return new TempehError('unavailable', `The store at ${this.root} ${troubleOf(error)}`);
  }
}

/** Such files as .DS_Store hold capitals that are not escaped, so they are not blobs. */
function keyOf(prefix: string, name: string): string | undefined {
  const key = prefix + nameOfFolder(name);
  return isKey(key) && !/[A-Z]/.test(name) ? key : undefined;
}

function ignore(code: string): (error: unknown) => void {
  return (error) => {
    if (errnoOf(error) !== code) throw error;
  };
}

function troubleOf(error: unknown): string {
  switch (errnoOf(error)) {
    case 'ENOENT':
      return 'is gone. Mount its disk or put the folder back, then try again.';
    case 'ENOSPC':
    case 'EDQUOT':
      return 'is on a full disk. Free some space, then try again.';
    case 'EACCES':
    case 'EPERM':
    case 'EROFS':
      return `cannot be used (${messageOf(error)}). It must be writable by this user, on a disk that has hard links.`;
    default:
      return `cannot be used (${messageOf(error)}). Check that TEMPEH_STORE names a folder on a working disk.`;
  }
}
