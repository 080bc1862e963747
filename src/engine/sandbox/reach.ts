// The worker reads and writes a workdir from outside the sandbox, where a link that the module left leads to the
// worker's own files. These checks hold only while none of the module's processes runs. Without a sandbox they pass.

import { lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { readdir, readFile, unlink } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { isWithin } from '../../formats/module/disk.js';
import { MODULES_DIR } from '../../formats/pins.js';
import { invalid } from '../../model/errors.js';
import { ifMissing } from '../cache-files.js';
import { providersDir, RELEASE_LEVELS } from '../providers/package.js';
import type { Confinement, Grants, Sandbox } from './sandbox.js';

export interface Reach {
  cwd: string;
  sandbox?: (Confinement & Grants) | undefined;
}

export function realPathOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** Whether a path leads to a plain file or a folder that the module could read itself. A pipe would never end. */
export function sees({ sandbox }: Pick<Reach, 'sandbox'>, path: string): boolean {
  if (!sandbox) return true;
  const real = realPathOf(path);
  const found = real && statSync(real, { throwIfNoEntry: false });
  if (!found || !(found.isFile() || found.isDirectory())) return false;
  const own = [sandbox.workdir, sandbox.temp, ...(sandbox.writes ?? [])];
  return own.some((folder) => isWithin(realPathOf(folder) ?? folder, real)) || shows(sandbox, real);
}

/** Whether every module can read what is at this real path. */
export function shows({ paths, hidden }: Sandbox, real: string): boolean {
  const nearest = (all: string[]) =>
    Math.max(0, ...all.map(realPathOf).map((folder) => (folder && isWithin(folder, real) ? folder.length : 0)));
  return nearest(paths) > 0 && nearest(paths) >= nearest(hidden);
}

/** Whether a folder and all that is under it are the same inside the sandbox as outside. */
export function seesAllOf(ctx: Reach, real: string): boolean {
  return sees(ctx, real) && !(ctx.sandbox && holdsHidden(ctx.sandbox, real));
}

const holdsHidden = ({ hidden }: Sandbox, real: string) =>
  hidden.some((folder) => isWithin(real, realPathOf(folder) ?? folder));

/** A file's text. One that the module cannot see is missing, as it is for the engine. */
export async function readSeen(ctx: Pick<Reach, 'sandbox'>, file: string): Promise<string | undefined> {
  return sees(ctx, file) ? readFile(file, 'utf8').catch(ifMissing) : undefined;
}

/**
 * Removes the links in a download that the module could not follow. The worker copies none of them, but its errors
 * would tell the names of the files that they lead to.
 */
export async function dropBlindLinks(sandbox: Sandbox, packageDir: string, folder = packageDir): Promise<void> {
  for (const found of (await readdir(folder, { withFileTypes: true }).catch(ifMissing)) ?? []) {
    const path = join(folder, found.name);
    if (found.isDirectory()) await dropBlindLinks(sandbox, packageDir, path);
    const real = found.isSymbolicLink() && realPathOf(path);
    if (real && !isWithin(packageDir, real) && !(shows(sandbox, real) && !holdsHidden(sandbox, real)))
      await unlink(path);
  }
}

/** Throws if a link stands in for one of the folders in which the worker writes and deletes for the engine. */
export function refuseLinkedFolders({ cwd, sandbox }: Reach): void {
  if (!sandbox) return;
  const check = (folder: string, levels = 0) => {
    const found = lstatSync(folder, { throwIfNoEntry: false });
    if (found?.isSymbolicLink()) {
      const path = relative(sandbox.workdir, folder);
      throw invalid(
        `The module has put a link at ${path}, which is the engine's own folder. The sandbox refuses that.`,
      );
    }
    if (levels > 0 && found?.isDirectory())
      for (const name of readdirSync(folder)) check(join(folder, name), levels - 1);
  };
  for (let folder = join(cwd, MODULES_DIR); folder.length > sandbox.workdir.length; folder = dirname(folder))
    check(folder);
  check(providersDir(cwd), RELEASE_LEVELS);
}
