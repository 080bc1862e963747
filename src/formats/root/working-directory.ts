import { posix } from 'node:path';
import type { ArchiveEntry } from '../../model/spec.js';
import { LOCK_FILE } from '../lock-file.js';
import { isInWrapperFolder, levelsUp, type Placement, withWrapperAt } from '../module/placement.js';

// The engine runs in the wrapper's folder, and a module may count on running in its own.

/** Init would take these for the wrapper's own tests, and install all that they call. */
const TESTS = /^(?:tests\/)?[^/]+\.(?:tf|tofu)test\.(?:hcl|json)$/;

/**
 * What makes a relative path lead from the wrapper's folder where it leads from the module's: a link to each of the
 * module's files and folders, and to those of `outside`. With them goes the module's lock file.
 */
export function standInsFor({ cwd, moduleDir }: Placement, entries: ArchiveEntry[], outside: string[]): ArchiveEntry[] {
  const tests = entries.filter(({ path }) => TESTS.test(path)).map(({ path }) => topOf(path));
  const wanted = new Set(['', ...outside.map(topOf)]);
  const tops = new Set(entries.map(({ path }) => topOf(path)));
  const links = [...tops]
    .filter((top) => wanted.has(top) || wanted.has(posix.dirname(top).replace(/^\.$/, '')))
    .filter((top) => !isInWrapperFolder(top) && !tests.includes(top))
    .map((top): ArchiveEntry => {
      const path = posix.join(cwd, top);
      return { path, mode: 0o777, link: posix.relative(`/${posix.dirname(path)}`, posix.join('/', moduleDir, top)) };
    });
  const lock = entries.filter(({ path }) => path === LOCK_FILE);
  return [...links, ...lock.map((entry) => ({ ...entry, path: `${cwd}/${LOCK_FILE}`, mode: 0o644 }))];
}

/** Files that a module wrote on an earlier run, at their places in this workdir. None is put in place of a link. */
export function rehome(written: ArchiveEntry[], { cwd, moduleDir, files }: Placement & { files: ArchiveEntry[] }) {
  if (cwd === moduleDir) return written;
  const links = files.flatMap(({ path, link }) =>
    link ? { path, target: posix.join(posix.dirname(path), link) } : [],
  );
  return written.map((entry): ArchiveEntry => {
    const path = withWrapperAt(cwd, entry.path);
    const link = entry.link === undefined && links.find((one) => `${path}/`.startsWith(`${one.path}/`));
    return { ...entry, path: link ? link.target + path.slice(link.path.length) : path };
  });
}

/** A path up to its first name, as `../a` of `../a/b`. */
function topOf(path: string): string {
  return path
    .split('/')
    .slice(0, levelsUp(path) + 1)
    .join('/');
}
