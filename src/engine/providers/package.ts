import { createHash } from 'node:crypto';
import { constants, createReadStream } from 'node:fs';
import { copyFile, link, mkdir, readdir, readlink, realpath, rm, stat, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { LockedProvider } from '../../formats/lock-file.js';

const GO_ARCH: Record<string, string> = { x64: 'amd64', ia32: '386' };
export const PLATFORM = `${process.platform}_${GO_ARCH[process.arch] ?? process.arch}`;

/** HOST/NAMESPACE/TYPE/VERSION, below which each package in a tree is a link. */
export const RELEASE_LEVELS = 4;

export type Release = Pick<LockedProvider, 'address' | 'version'>;

export interface PackageFile {
  path: string;
  size: number;
  mtimeMs: number;
}

/** Where the engine looks for a provider's package, in a workdir's or a plugin cache's tree. */
export function packagePath(tree: string, { address, version }: Release): string {
  return join(tree, address, version, PLATFORM);
}

export function providersDir(cwd: string): string {
  return join(cwd, '.terraform', 'providers');
}

/** Throws for a path that is not to be followed. */
export type Vet = (path: string) => void;

/** Sorted by path. Links count as what they point to. */
export async function listPackage(dir: string, vet?: Vet, prefix = ''): Promise<PackageFile[]> {
  const files: PackageFile[] = [];
  vet?.(dir);
  for (const name of await readdir(join(dir, prefix))) {
    const path = join(prefix, name);
    vet?.(join(dir, path));
    const found = await stat(join(dir, path));
    if (found.isDirectory()) files.push(...(await listPackage(dir, vet, path)));
    else files.push({ path, size: found.size, mtimeMs: found.mtimeMs });
  }
  return files.sort((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)));
}

/** The lock file's `h1:` scheme, which is Go's `dirhash`. */
export async function hashPackage(dir: string, files: PackageFile[]): Promise<string> {
  const summary = createHash('sha256');
  for (const { path } of files) {
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(join(dir, path), { highWaterMark: 4 << 20 })) hash.update(chunk);
    summary.update(`${hash.digest('hex')}  ${path}\n`);
  }
  return `h1:${summary.digest('base64')}`;
}

/**
 * Hard links where the file system allows them, since a provider can exceed a gigabyte. A package that needs vetting is
 * copied, since whoever wrote it may have kept a hard link of their own.
 */
export async function clonePackage(from: string, to: string, vet?: Vet): Promise<void> {
  for (const { path } of await listPackage(from, vet)) {
    const source = await realpath(join(from, path));
    const target = join(to, path);
    await mkdir(dirname(target), { recursive: true });
    const copy = () => copyFile(source, target, constants.COPYFILE_FICLONE);
    await (vet ? copy() : link(source, target).catch(copy));
  }
}

/** A link that is already right is left alone, since the cache takes a missing one for a user that has gone. */
export async function replaceWithLink(path: string, target: string): Promise<void> {
  if ((await readlink(path).catch(() => undefined)) === target) return;
  await mkdir(dirname(path), { recursive: true });
  await rm(path, { recursive: true, force: true });
  await symlink(target, path);
}
