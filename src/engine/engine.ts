import { realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { has, requireSupported } from '../model/engines.js';
import { TempehError } from '../model/errors.js';
import type { EngineName } from '../model/spec.js';
import { digestOf, readJson, writeAtomically } from './cache-files.js';
import { engineEnvironment } from './environment.js';
import type { Confinement } from './sandbox/sandbox.js';

export interface Engine {
  name: EngineName;
  path: string;
  version: string;
  supportsEphemeral: boolean;
}

export interface EngineContext {
  engine: Engine;
  /** The root module's directory. */
  cwd: string;
  /** Private, outside `cwd`, and removed by the caller. */
  scratchDir: string;
  /** Shared by everything on this host. */
  cacheDir: string;
  /** The size cap of the provider cache, where it is not the default. */
  cacheBytes?: number;
  /** The whole environment, from `engineEnvironment`. */
  env: Record<string, string>;
  proxy: boolean;
  /** With one, whatever the module can write is hostile: see `sandbox/reach.ts`. */
  sandbox?: Confinement | undefined;
  /** Adds a line to the operation's log. */
  notice(text: string): void;
  signal?: AbortSignal;
}

/** No engine is this small. A version manager's shim is, and what it runs can change while it does not. */
const SHIM_BYTES = 20 * 1024 * 1024;
const VERSION_TIMEOUT_MS = 60_000;

/** Refuses a version that is too old. */
export async function describeEngine(name: EngineName, path: string, cacheDir: string): Promise<Engine> {
  const version = await versionOf(path, cacheDir);
  requireSupported({ name, version }, path);
  return { name, path, version, supportsEphemeral: has({ name, version }, 'ephemeral') };
}

/** Runs the engine only when this host has not seen the binary before. */
export async function versionOf(path: string, cacheDir: string): Promise<string> {
  const { id, size } = await identifyBinary(path);
  const file = join(cacheDir, 'engines', `${id}.json`);
  let version = (await readJson<{ version?: string }>(file))?.version;
  if (version === undefined) {
    version = await askVersion(path);
    if (size >= SHIM_BYTES) await writeAtomically(file, JSON.stringify({ version }));
  }
  return version;
}

/** The id changes whenever the file is replaced or rewritten. */
export async function identifyBinary(path: string): Promise<{ id: string; size: number }> {
  try {
    const real = await realpath(path);
    const { size, mtimeMs, ino } = await stat(real);
    return { id: digestOf([real, size, mtimeMs, ino]), size };
  } catch {
    throw new TempehError('unavailable', `There is no engine at ${path}. Run \`tempeh doctor\`.`);
  }
}

export async function askVersion(path: string): Promise<string> {
  const { stdout } = await execa(path, ['version', '-json'], {
    env: engineEnvironment(process.env, {}),
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
    timeout: VERSION_TIMEOUT_MS,
  });
  // Terraform before 0.13 answers in plain text.
  const version = /(?:"terraform_version":\s*"|^Terraform v)(\d+\.\d+[^"\s]*)/.exec(stdout ?? '')?.[1];
  if (version !== undefined) return version;
  throw new TempehError('unavailable', `${path} does not report an OpenTofu or Terraform version. Reinstall it.`);
}
