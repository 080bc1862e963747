import { randomBytes } from 'node:crypto';
import { link, mkdir, open, rename, unlink } from 'node:fs/promises';
import { dirname } from 'node:path';
import { errnoOf } from '../model/errors.js';

/** Writes a new private file and returns once its bytes are on the disk. */
export async function writeSynced(path: string, bytes: Uint8Array | string): Promise<void> {
  const file = await open(path, 'wx', 0o600);
  try {
    await file.writeFile(bytes);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** A new name survives a power cut only once its folder has been synced. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, 'r');
  try {
    await folder.sync();
  } catch (error) {
    // Some network file systems cannot sync a folder, and commit names by themselves.
    if (errnoOf(error) !== 'EINVAL' && errnoOf(error) !== 'ENOTSUP') throw error;
  } finally {
    await folder.close();
  }
}

/** Makes a private folder and its missing parents, durably. */
export async function makeFolders(path: string): Promise<void> {
  const first = await mkdir(path, { recursive: true, mode: 0o700 });
  if (first === undefined) return;
  for (let made = path; made.length >= first.length; made = dirname(made)) await syncFolder(dirname(made));
}

/** Gives `from` the further name `to`. False if that name is taken. */
export async function linkIfAbsent(from: string, to: string): Promise<boolean> {
  try {
    await link(from, to);
    return true;
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') return false;
    throw error;
  }
}

/** Makes a private file that appears whole or not at all. False if it exists already. */
export function createFile(path: string, content: string): Promise<boolean> {
  return publish(path, content, (draft) => linkIfAbsent(draft, path));
}

/** Replaces a private file, so that readers see either all of the old one or all of the new. */
export function replaceFile(path: string, content: Uint8Array | string): Promise<void> {
  return publish(path, content, (draft) => rename(draft, path));
}

async function publish<T>(path: string, content: Uint8Array | string, name: (draft: string) => Promise<T>): Promise<T> {
  const draft = `${path}.${randomBytes(6).toString('hex')}.tmp`;
  try {
    await writeSynced(draft, content);
    const result = await name(draft);
    await syncFolder(dirname(path));
    return result;
  } finally {
    await unlink(draft).catch(() => {});
  }
}
