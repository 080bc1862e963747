import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Commit } from '../../model/spec.js';

const TIMEOUT_MS = 5000;

/** The commit that a folder is checked out at. It is only for readers, so it is left out wherever git cannot tell. */
export async function commitOf(dir: string): Promise<Commit | undefined> {
  const status = ['status', '--porcelain=v2', '--branch', '--no-ahead-behind', '--', '.'];
  const said = await promisify(execFile)('git', ['--no-optional-locks', '-c', 'core.fsmonitor=false', ...status], {
    cwd: dir,
    timeout: TIMEOUT_MS,
  }).catch(() => undefined);
  const id = said && /^# branch\.oid ([0-9a-f]{40,64})$/m.exec(said.stdout)?.[1];
  return id ? { id, dirty: /^[^#\n]/m.test(said.stdout) } : undefined;
}
