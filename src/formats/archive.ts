import { createHash } from 'node:crypto';
import { chmod, lstat, lutimes, mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { errnoOf, invalid, TempehError } from '../model/errors.js';
import type { ArchiveEntry } from '../model/spec.js';
import { textOf } from '../model/text.js';

// Layout: magic, format version (1 byte), index length (4 bytes), JSON index, contents in index order, SHA-256.
const MAGIC = Buffer.from('TEMPEHAR');
const VERSION = 1;
const HEADER_BYTES = MAGIC.length + 5;
const DIGEST_BYTES = 32;
const NS_PER_SECOND = 1_000_000_000n;
/** Keeps a command line well below every platform's limit. */
const TOUCH_BATCH = 200;

type IndexEntry = Omit<ArchiveEntry, 'content'> & { size?: number };

/** The same entries give the same bytes, in whatever order they come. Of two with one path, the later wins. */
export function packArchive(entries: ArchiveEntry[]): Uint8Array {
  const sorted = [...new Map(entries.map((entry) => [entry.path, entry])).values()].sort(byPath);
  const index = Buffer.from(
    JSON.stringify(
      sorted.map(({ path, mode, content, link, mtimeNs }) => ({ path, mode, size: content?.length, link, mtimeNs })),
    ),
  );
  const header = Buffer.alloc(HEADER_BYTES);
  MAGIC.copy(header);
  header.writeUInt8(VERSION, MAGIC.length);
  header.writeUInt32BE(index.length, MAGIC.length + 1);
  const parts = [header, index, ...sorted.flatMap(({ content }) => (content ? [content] : []))];
  const digest = parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();
  return Buffer.concat([...parts, digest]);
}

/** The entries' contents share memory with `bytes`. */
export function unpackArchive(bytes: Uint8Array, longestIndex = Infinity): ArchiveEntry[] {
  const all = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (all.length < HEADER_BYTES + DIGEST_BYTES || !all.subarray(0, MAGIC.length).equals(MAGIC)) throw damaged();
  const version = all.readUInt8(MAGIC.length);
  if (version > VERSION) {
    throw new TempehError(
      'damaged',
      `A stored archive has format ${version}, and this Tempeh reads up to format ${VERSION}. Upgrade Tempeh.`,
    );
  }
  const body = all.subarray(0, -DIGEST_BYTES);
  if (!createHash('sha256').update(body).digest().equals(all.subarray(-DIGEST_BYTES))) throw damaged();

  let offset = HEADER_BYTES + body.readUInt32BE(MAGIC.length + 1);
  if (offset - HEADER_BYTES > longestIndex) throw damaged();
  const entries = parseIndex(textOf(body.subarray(HEADER_BYTES, offset))).map(({ size, ...entry }): ArchiveEntry => {
    if (size === undefined) return entry;
    offset += size;
    return { ...entry, content: body.subarray(offset - size, offset) };
  });
  if (offset !== body.length) throw damaged();
  return entries;
}

export interface WriteOptions {
  /** No entry may land outside this directory. It defaults to the one written to. */
  within?: string;
  /** The modification time of entries that carry none. */
  mtimeMs?: number;
}

/** Writes entries under `dir` with their exact modes. Whatever is in the way is replaced, and no link is followed. */
export async function writeEntries(entries: ArchiveEntry[], dir: string, options: WriteOptions = {}): Promise<void> {
  const within = resolve(options.within ?? dir);
  const placed = entries.map((entry) => ({ entry, path: placeOf(entry, dir, within) })).sort(byPath);
  await mkdir(within, { recursive: true });
  const directories = new Set([within]);
  const makeDirectory = async (path: string): Promise<void> => {
    if (directories.has(path)) return;
    await makeDirectory(dirname(path));
    await replaceWithDirectory(path);
    directories.add(path);
  };
  if (isInside(resolve(dir), within)) await makeDirectory(resolve(dir));

  for (const { entry, path } of placed) {
    if (isDirectory(entry)) {
      await makeDirectory(path);
      continue;
    }
    await makeDirectory(dirname(path));
    await rm(path, { force: true, recursive: true });
    directories.delete(path);
    if (entry.link !== undefined) await symlink(entry.link, path);
    else await writeFile(path, entry.content ?? '', { flag: 'wx', mode: 0o600 });
  }

  // Children first: a directory's own mode may shut us out of it.
  const written = placed.filter(({ entry, path }) => isDirectory(entry) === directories.has(path)).reverse();
  await restoreTimes(written, options.mtimeMs);
  for (const { entry, path } of written) {
    if (entry.link === undefined && !(await lstat(path)).isSymbolicLink()) await chmod(path, entry.mode & 0o7777);
  }
}

function placeOf(entry: ArchiveEntry, dir: string, within: string): string {
  const path = resolve(dir, entry.path);
  const fits = isInside(path, within) && (path !== within || isDirectory(entry));
  if (isAbsolute(entry.path) || entry.path.includes('\0') || !fits) {
    throw invalid(`The file ${JSON.stringify(entry.path)} would land outside the working directory.`);
  }
  return path;
}

async function replaceWithDirectory(path: string): Promise<void> {
  const found = await lstat(path).catch((error: unknown) => {
    if (errnoOf(error) !== 'ENOENT') throw error;
  });
  if (found?.isDirectory()) {
    if ((found.mode & 0o700) !== 0o700) await chmod(path, found.mode | 0o700);
    return;
  }
  if (found) await rm(path);
  await mkdir(path);
}

async function restoreTimes(placed: { entry: ArchiveEntry; path: string }[], mtimeMs?: number): Promise<void> {
  const exact: string[] = [];
  for (const { entry, path } of placed) {
    if (entry.mtimeNs !== undefined) exact.push(timestamp(BigInt(entry.mtimeNs)), path);
    else if (mtimeMs !== undefined) await lutimes(path, mtimeMs / 1000, mtimeMs / 1000);
  }
  if (exact.length === 0) return;
  // Node passes times as doubles, which cannot hold nanoseconds.
  const { execa } = await import('execa');
  const script = 'while [ $# -gt 0 ]; do touch -c -h -m -d "$1" "$2" || exit; shift 2; done';
  for (let at = 0; at < exact.length; at += 2 * TOUCH_BATCH) {
    await execa('/bin/sh', ['-c', script, 'sh', ...exact.slice(at, at + 2 * TOUCH_BATCH)], { stdin: 'ignore' });
  }
}

/** The form that POSIX specifies for `touch -d`. */
function timestamp(ns: bigint): string {
  const fraction = ((ns % NS_PER_SECOND) + NS_PER_SECOND) % NS_PER_SECOND;
  const seconds = new Date(Number((ns - fraction) / 1_000_000n)).toISOString().slice(0, -'.000Z'.length);
  return `${seconds}.${fraction.toString().padStart(9, '0')}Z`;
}

function parseIndex(text: string): IndexEntry[] {
  let index: unknown;
  try {
    index = JSON.parse(text);
  } catch {
    throw damaged();
  }
  if (!Array.isArray(index) || !index.every(isIndexEntry)) throw damaged();
  return index;
}

function isIndexEntry(value: unknown): value is IndexEntry {
  const { path, mode, size, link, mtimeNs } = (value ?? {}) as Record<string, unknown>;
  return (
    typeof path === 'string' &&
    Number.isInteger(mode) &&
    (size === undefined || (Number.isInteger(size) && Number(size) >= 0)) &&
    (link === undefined || typeof link === 'string') &&
    (mtimeNs === undefined || (typeof mtimeNs === 'string' && /^-?\d+$/.test(mtimeNs)))
  );
}

function isDirectory(entry: ArchiveEntry): boolean {
  return entry.content === undefined && entry.link === undefined;
}

function isInside(path: string, dir: string): boolean {
  return relative(dir, path).split(sep)[0] !== '..';
}

function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

function damaged(): TempehError {
  return new TempehError('damaged', 'A stored archive of files is damaged. Restore the store from a backup.');
}
