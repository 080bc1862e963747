import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import ignore from 'ignore';
import { decodeText } from '../files/text.js';
import { isEngineFile } from './config-files.js';
import { type Location, unreadable } from './disk.js';

export const IGNORE_FILE = '.terraformignore';

/** Whether a copy leaves out this file or folder, given by its path in the copy, which lies below the rules' folder. */
export type Ignores = (path: string, isFolder: boolean) => boolean;

/** A folder's rules, written as in `.gitignore`. They never hide configuration, which the plain engine would read. */
export async function readIgnoreFile(folder: Location): Promise<Ignores> {
  const file = join(folder.real, IGNORE_FILE);
  const text = decodeText(await readFile(file).catch(unreadable(file)), file);
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(
    text.split(/\r\n?|\n/).map((line) => line.trim()),
  );
  return (path, isFolder) => {
    const inside = folder.path === '.' ? path : path.slice(folder.path.length + 1);
    return isFolder ? rules.ignores(`${inside}/`) : !isEngineFile(posix.basename(path)) && rules.ignores(inside);
  };
}
