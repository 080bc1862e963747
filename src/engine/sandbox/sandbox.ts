import { mkdir, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { removeTree } from '../workdir.js';

/** What every module on a worker may see. It is plain data, fixed when the worker starts, and no spec has a say in it. */
export interface Sandbox {
  bwrap: string;
  /** The worker's variables that the engine needs or the operator passes. */
  env: Record<string, string>;
  /** Read-only. One that does not exist is passed over. */
  paths: string[];
  /** Folders that look empty where they lie under one of `paths`. */
  hidden: string[];
}

/** The sandbox of one workdir. */
export interface Confinement extends Sandbox {
  workdir: string;
  /** Holds the temporary files of all its processes. */
  temp: string;
  /** Nothing of a module or a spec has been in it, so what it makes may be shared with other instances. */
  clean?: boolean;
}

/** What one process is given besides. A module must be unable to write to the folder above any of these. */
export interface Grants {
  reads?: string[] | undefined;
  writes?: string[] | undefined;
  /** The proxy's folder, which it finds at `PROXY_INSIDE`. */
  sockets?: string | undefined;
}

/** Short, as a socket's path must be. */
export const TEMP_INSIDE = '/.tempeh/tmp';
export const PROXY_INSIDE = '/.tempeh/proxy';

export function confine(sandbox: Sandbox | undefined, workdir: string, scratchDir: string): Confinement | undefined {
  return sandbox && { ...sandbox, workdir, temp: join(scratchDir, 'tmp') };
}

export function granting(sandbox: Confinement | undefined, grants: Grants): (Confinement & Grants) | undefined {
  return sandbox && { ...sandbox, ...grants };
}

interface Place {
  cwd: string;
  scratchDir: string;
  env: Record<string, string>;
  sandbox?: Confinement | undefined;
}

/** Runs work whose result the host keeps for all instances: in an empty folder, and in a sandbox without the spec's variables. */
export async function inCleanRoom<P extends Place, T>(ctx: P, work: (clean: P) => Promise<T>): Promise<T> {
  await mkdir(ctx.scratchDir, { recursive: true, mode: 0o700 });
  const scratchDir = await mkdtemp(join(ctx.scratchDir, 'clean-'));
  try {
    const cwd = join(scratchDir, 'root');
    await mkdir(cwd);
    const sandbox = confine(ctx.sandbox, cwd, scratchDir);
    return await work({
      ...ctx,
      cwd,
      scratchDir,
      ...(sandbox && { env: sandbox.env, sandbox: { ...sandbox, clean: true } }),
    });
  } finally {
    await removeTree(scratchDir);
  }
}
