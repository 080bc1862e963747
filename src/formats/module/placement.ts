import type { ArchiveEntry, Layout } from '../../model/spec.js';

/** These names get into users' states through `path.module`, so they can never change. */
export const PADDING = '_';
const WRAPPED_FOLDER = 'module';
const WRAPPER = 'root';
const LEAST_PADDING = 3;

/** What the module's folder is called in a workdir. */
export function placedName(layout: Layout, folder: string): string {
  return layout === 'root' ? folder : WRAPPED_FOLDER;
}

/** Where the engine runs and where the module lies, within a workdir. The padding makes room for `../` paths. */
export function place(layout: Layout, folder: string, entries: ArchiveEntry[]): { cwd: string; moduleDir: string } {
  const levels = entries.reduce((most, { path }) => Math.max(most, levelsUp(path)), LEAST_PADDING);
  const padded = `${`${PADDING}/`.repeat(levels)}${placedName(layout, folder)}`;
  return layout === 'root' ? { cwd: padded, moduleDir: padded } : { cwd: WRAPPER, moduleDir: `${WRAPPER}/${padded}` };
}

export function levelsUp(path: string): number {
  return `${path}/`.split('/').findIndex((segment) => segment !== '..');
}
