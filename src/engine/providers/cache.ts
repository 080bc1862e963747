import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, readlink, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import type { LockedProvider } from '../../formats/lock-file.js';
import { errnoOf, TempehError } from '../../model/errors.js';
import { digestOf, ifMissing, namesIn, readJson, removeOlderThan, writeAtomically } from '../cache-files.js';
import type { EngineContext } from '../engine.js';
import {
  clonePackage,
  hashPackage,
  listPackage,
  type PackageFile,
  PLATFORM,
  packagePath,
  RELEASE_LEVELS,
  type Release,
  replaceWithLink,
  type Vet,
} from './package.js';

const DEFAULT_CAP_BYTES = 10 * 1024 ** 3;
const ABANDONED_MS = 6 * 60 * 60 * 1000;
/** Taking an entry into use is several steps, and between them it looks unused to other processes. */
const JUST_USED_MS = 60_000;

interface Description extends Release {
  platform: string;
  /** The `h1:` of the package, computed as it came in. */
  hash: string;
  /** The lock file's hashes at that time, which may cover other platforms. */
  hashes: string[];
  /** The digest of the provider sources that it came from. */
  sources: string;
  files: PackageFile[];
}

export interface CachedProvider extends Description {
  /** Holds `package`, and whatever else is known about this build. It is all evicted together. */
  dir: string;
}

/**
 * The host's verified provider packages. An entry appears and disappears by one rename, so any number of processes
 * may share the cache without a lock. It is in use for as long as a link made by `link` points to it.
 */
export class ProviderCache {
  readonly #root: string;
  readonly #drafts: string;
  readonly #capBytes: number;

  constructor(ctx: Pick<EngineContext, 'cacheDir' | 'cacheBytes'>) {
    this.#root = resolve(ctx.cacheDir, 'providers');
    this.#drafts = resolve(ctx.cacheDir, 'drafts');
    this.#capBytes = ctx.cacheBytes ?? DEFAULT_CAP_BYTES;
  }

  /** The sound entries for this platform: all of them, or those of one release. */
  async list(release?: Release): Promise<CachedProvider[]> {
    const names = (await namesIn(this.#root)).filter((name) => !release || name.startsWith(prefixOf(release)));
    const entries = await Promise.all(names.map((name) => readEntry(join(this.#root, name))));
    return entries.filter((entry): entry is CachedProvider => entry?.platform === PLATFORM);
  }

  /** An entry that the lock vouches for, directly or through the zip hashes that it was installed under. */
  async find(locked: LockedProvider): Promise<CachedProvider | undefined> {
    const entries = await this.list(locked);
    const zips = locked.hashes.filter((hash) => hash.startsWith('zh:'));
    return (
      entries.find(({ hash }) => locked.hashes.includes(hash)) ??
      entries.find(({ hashes }) => zips.length > 0 && zips.every((hash) => hashes.includes(hash)))
    );
  }

  /** The entry that a tree's link for this release points to. */
  async linked(tree: string, release: Release): Promise<CachedProvider | undefined> {
    const target = await readlink(packagePath(tree, release)).catch(() => undefined);
    return target && dirname(dirname(target)) === this.#root ? readEntry(dirname(target)) : undefined;
  }

  /** The packages that the links in a tree point to. A module may have made the links, so no other target counts. */
  async packagesIn(tree: string, levels = RELEASE_LEVELS): Promise<string[]> {
    const found = await readdir(tree, { withFileTypes: true }).catch(() => []);
    const below = found.map(async (each) => {
      const path = join(tree, each.name);
      if (levels > 0) return each.isDirectory() ? this.packagesIn(path, levels - 1) : [];
      const target = await readlink(path).catch(() => '');
      return target === join(this.#root, basename(dirname(target)), 'package') ? [target] : [];
    });
    return (await Promise.all(below)).flat();
  }

  /** Makes an entry appear in a tree. False means that it was evicted meanwhile. */
  async link(entry: CachedProvider, tree: string, { recent = true } = {}): Promise<boolean> {
    const path = resolve(packagePath(tree, entry));
    // First, so that a package already at `path` is not given up for an entry that is gone.
    if (recent && !(await utimes(entry.dir, new Date(), new Date()).then(() => true, ifMissing))) return false;
    await replaceWithLink(path, join(entry.dir, 'package'));
    try {
      await writeFile(join(entry.dir, 'users', digestOf(path)), path);
      return true;
    } catch (error) {
      await rm(path, { force: true });
      return ifMissing(error) ?? false;
    }
  }

  /** For a tree that will not be used again. */
  async unlink(entry: CachedProvider, tree: string): Promise<void> {
    await rm(join(entry.dir, 'users', digestOf(resolve(packagePath(tree, entry)))), { force: true });
  }

  /**
   * Takes in the package that the engine installed in a tree, and leaves a link in its place. With no `sources` nobody
   * vouches for it, and it serves only a lock that has its very hash.
   */
  async adopt(locked: LockedProvider, tree: string, sources: string | undefined, vet?: Vet): Promise<CachedProvider> {
    const draft = join(this.#drafts, randomUUID());
    const contents = join(draft, 'package');
    await mkdir(join(draft, 'users'), { recursive: true, mode: 0o700 });
    try {
      await clonePackage(packagePath(tree, locked), contents, vet);
      const files = await listPackage(contents);
      const hash = await hashPackage(contents, files);
      const { address, version, hashes } = locked;
      if (!hashes.includes(hash)) {
        throw new TempehError(
          'engine',
          `The package of ${address} ${version} matches no checksum in the lock file. Check where it comes from.`,
        );
      }
      const origin = sources === undefined ? { hashes: [hash], sources: '' } : { hashes, sources };
      const description: Description = { address, version, platform: PLATFORM, hash, ...origin, files };
      await writeFile(join(draft, 'entry.json'), JSON.stringify(description));
      const entry = { ...description, dir: join(this.#root, prefixOf(locked) + digestOf([hash, PLATFORM])) };
      // It is in use from the moment it appears, so no other process evicts it first.
      const path = resolve(packagePath(tree, locked));
      await writeFile(join(draft, 'users', digestOf(path)), path);
      await replaceWithLink(path, join(entry.dir, 'package'));
      await this.#publish(draft, entry.dir);
      await this.link(entry, tree);
      return entry;
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }

  /** Notes that these sources serve this very package too. */
  async confirm({ dir, ...description }: CachedProvider, sources: string): Promise<void> {
    if (description.sources === sources) return;
    await writeAtomically(join(dir, 'entry.json'), JSON.stringify({ ...description, sources }));
  }

  /** Evicts the least recently used entries until the cache fits its cap, sparing those in use or just used. */
  async trim(): Promise<void> {
    await removeOlderThan(this.#drafts, ABANDONED_MS);
    const measured = await Promise.all(
      (await namesIn(this.#root)).map(async (name) => {
        const dir = join(this.#root, name);
        const usedAt = await lastUse(dir);
        const files = (await listPackage(dir).catch(ifMissing)) ?? [];
        return { dir, usedAt, bytes: files.reduce((sum, { size }) => sum + size, 0), used: await isUsed(dir, dir) };
      }),
    );
    let total = measured.reduce((sum, { bytes }) => sum + bytes, 0);
    for (const { dir, bytes, used } of measured.sort((a, b) => a.usedAt - b.usedAt)) {
      if (total <= this.#capBytes) break;
      // Measuring takes a while, so the time is read again.
      if (used || Math.abs(Date.now() - (await lastUse(dir))) < JUST_USED_MS) continue;
      if (await this.#remove(dir, { evenIfUsed: false })) total -= bytes;
    }
  }

  async #publish(draft: string, dir: string): Promise<void> {
    await mkdir(this.#root, { recursive: true, mode: 0o700 });
    for (;;) {
      try {
        return await rename(draft, dir);
      } catch (error) {
        if (errnoOf(error) !== 'ENOTEMPTY' && errnoOf(error) !== 'EEXIST') throw error;
        if (await readEntry(dir)) return;
        await this.#remove(dir, { evenIfUsed: true });
      }
    }
  }

  async #remove(dir: string, { evenIfUsed }: { evenIfUsed: boolean }): Promise<boolean> {
    const grave = join(this.#drafts, randomUUID());
    await mkdir(this.#drafts, { recursive: true, mode: 0o700 });
    await rename(dir, grave).catch(ifMissing);
    // Someone may have linked it between our look and the rename. After the rename, nobody can.
    const spared = !evenIfUsed && (await isUsed(grave, dir));
    if (spared) await rename(grave, dir).catch(() => {});
    await rm(grave, { recursive: true, force: true });
    return !spared;
  }
}

function prefixOf({ address, version }: Release): string {
  return `${address.replace(/[^\w.-]/g, '_')}_${version.replace(/[^\w.+-]/g, '_')}_`;
}

/** An entry whose files have changed since they were hashed counts as missing. */
async function readEntry(dir: string): Promise<CachedProvider | undefined> {
  const description = await readJson<Description>(join(dir, 'entry.json'));
  const files = await listPackage(join(dir, 'package')).catch(ifMissing);
  return description && files && digestOf(files) === digestOf(description.files) ? { ...description, dir } : undefined;
}

async function lastUse(dir: string): Promise<number> {
  return (await stat(dir).catch(ifMissing))?.mtimeMs ?? 0;
}

/** Also forgets users whose links are gone. `home` is where their links expect the entry. */
async function isUsed(dir: string, home: string): Promise<boolean> {
  let used = false;
  for (const name of await namesIn(join(dir, 'users'))) {
    const file = join(dir, 'users', name);
    const path = await readFile(file, 'utf8').catch(ifMissing);
    const target = path && (await readlink(path).catch(() => undefined));
    // An empty file is still being written.
    if (path === '' || target === join(home, 'package')) used = true;
    else await rm(file, { force: true });
  }
  return used;
}
