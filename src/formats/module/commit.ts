import { execFile } from 'node:child_process';
import { posix } from 'node:path';
import { promisify } from 'node:util';
import type { ArchiveEntry, Commit } from '../../model/spec.js';

const TIMEOUT_MS = 5000;
const STATUS = ['status', '--porcelain=v2', '--branch', '--no-ahead-behind', '--untracked-files=normal'];

/**
 * The commit that a folder is checked out at. It is only for readers, so it is left out wherever git cannot tell.
 * `copied` are the entries of the module's copy, whose files from outside the folder count towards `dirty` too.
 */
export async function commitOf(dir: string, copied: ArchiveEntry[] = []): Promise<Commit | undefined> {
  const status = (paths: string[]) => git(dir, ['--literal-pathspecs', ...STATUS, '--', ...paths]);
  const outside = placesOutside(copied);
  const [own, others, ignored] = await Promise.all([
    status(['.']),
    outside.length > 0 ? status(outside) : '',
    git(dir, ['check-ignore', '.']),
  ]);
  const id = own && /^# branch\.oid ([0-9a-f]{40,64})$/m.exec(own)?.[1];
  // Git refuses a path outside the repository, and says nothing of an ignored folder. The commit holds neither.
  const isUntold = others === undefined || ignored !== undefined;
  return id ? { id, dirty: isUntold || /^[^#\n]/m.test(own + others) } : undefined;
}

/** Whole folders, so that a deleted file counts. Those above the module hold much else, so there only the files. */
function placesOutside(copied: ArchiveEntry[]): string[] {
  const files = copied.filter(({ path, content }) => content && path.startsWith('../'));
  return [...new Set(files.map(({ path }) => (/^(\.\.\/)+[^/]+$/.test(path) ? path : posix.dirname(path))))];
}

async function git(cwd: string, args: string[]): Promise<string | undefined> {
  const all = ['--no-optional-locks', '-c', 'core.fsmonitor=false', ...args];
  return (await promisify(execFile)('git', all, { cwd, timeout: TIMEOUT_MS }).catch(() => undefined))?.stdout;
}
