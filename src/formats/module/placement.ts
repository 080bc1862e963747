import type { ArchiveEntry, Layout } from '../../model/spec.js';
import { isEngineFile } from './config-files.js';

/** These names get into users' states through `path.module`, so they can never change. */
export const PADDING = '_';
const WRAPPED_FOLDER = 'module';
const WRAPPER = 'root';
const LEAST_PADDING = 3;
const IN_WRAPPER = /^(?:_\/)*root(?=\/|$)/;
const IN_MODULE = /^(?:_\/)*root\/(?:(?:_\/)+module\/)?|^(?:_\/)+[^/]+\//;
/** A version manager would run another engine than the one that the worker has looked at. */
const VERSION_FILE = /^\.(?:terraform|opentofu)-version$/;

/** What the module's folder is called in a workdir. */
export function placedName(layout: Layout, folder: string): string {
  return layout === 'root' ? folder : WRAPPED_FOLDER;
}

export interface Placement {
  /** Where the engine runs. */
  cwd: string;
  moduleDir: string;
}

/**
 * Places a module in a workdir. The padding makes room for `../` paths: the module's, and in a wrapper's folder those
 * that lead to `outside`.
 */
export function place(layout: Layout, folder: string, entries: ArchiveEntry[], outside: string[] = []): Placement {
  const levels = entries.reduce((most, { path }) => Math.max(most, levelsUp(path)), LEAST_PADDING);
  const padded = `${`${PADDING}/`.repeat(levels)}${placedName(layout, folder)}`;
  if (layout === 'root') return { cwd: padded, moduleDir: padded };
  const cwd = `${PADDING}/`.repeat(Math.max(1, ...outside.map(levelsUp)) - 1) + WRAPPER;
  return { cwd, moduleDir: `${cwd}/${padded}` };
}

/** Whether this path from a module's folder means something else, or nothing, from its wrapper's. */
export function isInWrapperFolder(path: string): boolean {
  const levels = levelsUp(path);
  const [first = ''] = path.split('/').slice(levels);
  if (levels > 0) return first === (levels === 1 ? WRAPPER : PADDING);
  return first === PADDING || first === 'terraform.tfstate' || isEngineFile(first) || VERSION_FILE.test(first);
}

/** A path in a workdir whose wrapper lay elsewhere, as it is with the wrapper at `cwd`. */
export const withWrapperAt = (cwd: string, path: string): string => path.replace(IN_WRAPPER, cwd);

/** A path in a workdir, from the module's folder or the wrapper's if it is in one. */
export const fromModule = (path: string): string => path.replace(IN_MODULE, '');

export function levelsUp(path: string): number {
  return `${path}/`.split('/').findIndex((segment) => segment !== '..');
}
