import { isUtf8 } from 'node:buffer';
import type { Stats } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import { errnoOf, invalid } from '../../model/errors.js';
import { quoted } from '../../model/names.js';

/**
 * A file or folder: where it is on disk, and its path from the module's folder as the module spells it.
 * The two are kept apart because the folders above the module have other names in a workdir, where
 * `../../modules/b` is therefore not `../b`.
 */
export interface Location {
  real: string;
  path: string;
}

export function below({ real, path }: Location, step: string): Location {
  return { real: join(real, step), path: posix.join(path, step).replace(/\/$/, '') };
}

export function isWithin(folder: string, path: string): boolean {
  const steps = relative(folder, path);
  return !isAbsolute(steps) && steps.split(sep)[0] !== '..';
}

export function isStateFile(name: string): boolean {
  return /\.tfstate(?:\.(?:\d+\.)?backup|\.d|\.lock\.info)?$/.test(name);
}

export function isLeftOut(name: string): boolean {
  return name === '.git' || name === '.terraform' || isStateFile(name);
}

/** Undefined where there is nothing, as behind a dangling link. */
export async function statOf(path: string): Promise<Stats | undefined> {
  try {
    return await stat(path);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG'].includes(errnoOf(error) ?? '')) return undefined;
    return unreadable(path)(error);
  }
}

/** With `passOver`, a name that is not UTF-8 is left out rather than refused. */
export async function namesIn(folder: string, passOver = false): Promise<string[]> {
  const names = await readdir(folder, 'buffer').catch(unreadable(folder));
  // As text such a name finds no file, so the copy would lack it, and a plan could delete what was made from it.
  const garbled = passOver ? undefined : names.find((name) => !isUtf8(name));
  if (garbled) throw invalid(`${folder} has a file whose name is not UTF-8 (${quoted(garbled)}). Rename it.`);
  return names
    .filter((name) => isUtf8(name))
    .map(String)
    .sort();
}

export function unreadable(path: string): (error: unknown) => never {
  return (error) => {
    throw invalid(`The module needs ${path}, which cannot be read (${errnoOf(error)}). Check its permissions.`);
  };
}
