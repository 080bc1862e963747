import { dirname, join, resolve } from 'node:path';
import { TempehError } from '../../model/errors.js';
import { quoted } from '../../model/names.js';
import { readDocument } from '../files/document.js';
import type { Tree } from '../files/tree.js';
import type { Placed } from './row.js';
import { Misplaced, nameDuplicate } from './source.js';

const MOST_FILES = 10_000;

export function readManifestFile(path: string): Promise<Map<string, Tree>> {
  return readDocument(path, 'manifest').catch(async (error) => {
    throw error instanceof TempehError ? await nameDuplicate(path, error) : error;
  });
}

/** The files that a manifest's globs match, each once, by glob and then by name. The manifest itself is not one. */
export async function findImports(manifest: string, globs: Placed<string>[]): Promise<string[]> {
  if (globs.length === 0) return [];
  const { glob } = await import('tinyglobby');
  const dir = dirname(manifest);
  const files = new Map<string, string>();
  for (const { value, place } of globs) {
    const matches = await glob(value.replaceAll('\\', '/'), { cwd: dir, expandDirectories: false });
    // A mistyped glob would turn all of its instances into orphans.
    if (matches.length === 0)
      throw new Misplaced(
        place,
        `no file matches ${quoted(value)}. Write a glob from the manifest's folder, such as tenants/*.yaml.`,
      );
    for (const match of matches.sort()) files.set(resolve(dir, match), join(dir, match));
    if (files.size > MOST_FILES)
      throw new Misplaced(place, `a manifest can import ${MOST_FILES} files at most. Narrow the glob.`);
  }
  files.delete(resolve(manifest));
  return [...files.values()];
}
