import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errnoOf } from '../model/errors.js';

/** A file name for a value that JSON can hold. */
export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32);
}

/** For `.catch`: a missing file gives `undefined`, and any other failure stays one. */
export function ifMissing(error: unknown): undefined {
  if (errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR') return undefined;
  throw error;
}

/**
 * Caches are disposable, so a file that is missing or torn is a miss. Its shape is not checked: releases share the
 * cache, so a format that changes must move to a new name.
 */
export async function readJson<T>(file: string): Promise<T | undefined> {
  try {
    return JSON.parse(await readFile(file, 'utf8')) as T;
  } catch {
    return undefined;
  }
}

/** Readers in other processes see the old content or the new, never a part. */
export async function writeAtomically(file: string, content: string | Uint8Array, mode = 0o600): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    await writeFile(draft, content, { mode });
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

export async function namesIn(dir: string): Promise<string[]> {
  return ((await readdir(dir).catch(ifMissing)) ?? []).sort();
}

export async function removeOlderThan(dir: string, ageMs: number): Promise<void> {
  for (const name of await namesIn(dir)) {
    const found = await stat(join(dir, name)).catch(ifMissing);
    if (found && Date.now() - found.mtimeMs > ageMs) await rm(join(dir, name), { recursive: true, force: true });
  }
}
