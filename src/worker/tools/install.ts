import { execFile } from 'node:child_process';
import { chmod, mkdir, mkdtemp, open, readFile, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { onPath } from '../../engine/path.js';
import { messageOf, TempehError } from '../../model/errors.js';
import { downloadProgram } from './download.js';
import type { Pin, Release } from './pins.js';

const CONDA_MS = 15 * 60_000;

interface Source {
  label: string;
  fetch(staging: string): Promise<Uint8Array>;
}

/** What it takes to install a version that someone asked for by its number. */
export interface Requested {
  /** Finds the maker's build where the pin has none. */
  published: { label: string; find(): Promise<Release> };
  /** Throws if the program is not that version. */
  verify(program: string): Promise<void>;
}

/**
 * Installs a pinned program as the file `target`, which appears whole or not at all. Processes that race each
 * install the same version, so it does not matter whose copy stays.
 */
export async function install(
  pin: Pin,
  target: string,
  env: NodeJS.ProcessEnv,
  notice: (text: string) => void,
  requested?: Requested,
): Promise<void> {
  const name = basename(target);
  const platform = `${process.platform}-${process.arch}`;
  const release = pin.releases[platform];
  const manager = ['micromamba', 'mamba', 'conda'].map((program) => onPath(program, env)).find(Boolean);

  const sources: Source[] = [];
  // conda-forge has no pre-releases.
  if (manager && !pin.version.includes('-')) {
    const label = `conda-forge with ${basename(manager)}`;
    sources.push({ label, fetch: (staging) => fromConda(manager, pin, name, staging, env) });
  }
  if (release) sources.push({ label: release.url, fetch: () => downloadProgram(release, name, env) });
  else if (requested) {
    const { label, find } = requested.published;
    sources.push({ label, fetch: async () => downloadProgram(await find(), name, env) });
  }

  const missing = `${name}${requested ? ` ${pin.version}` : ''} is not on PATH`;
  const failures: string[] = [];
  for (const source of sources) {
    notice(`${missing}. Installing ${pin.title} ${pin.version} from ${source.label} into ${dirname(target)}`);
    try {
      return await place(source, target, requested?.verify);
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  if (!release && !requested) failures.push(`Tempeh has no checked download of it for ${platform}`);
  const orConda = manager ? '' : ', or install micromamba so that Tempeh can get it from conda-forge';
  const remedy = requested ? 'Check that there is such a version. If so, install' : 'Install';
  throw new TempehError(
    'unavailable',
    `${missing}, and ${pin.title} could not be installed: ${failures.join('; ')}. ${remedy} it yourself (${pin.instructions})${orConda}.`,
  );
}

async function place(source: Source, target: string, verify?: Requested['verify']): Promise<void> {
  const folder = dirname(target);
  await mkdir(dirname(folder), { recursive: true, mode: 0o700 });
  // Beside the version's folder, so that a version which cannot be had leaves none.
  const staging = await mkdtemp(`${folder}.installing-`);
  try {
    const draft = join(staging, 'program');
    const program = await source.fetch(staging);
    const file = await open(draft, 'wx');
    try {
      await file.writeFile(program);
      await file.sync();
    } finally {
      await file.close();
    }
    await chmod(draft, 0o755);
    await verify?.(draft);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await rename(draft, target);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

/** These programs are single static files, so the environment that conda makes for one is not kept. */
async function fromConda(
  manager: string,
  pin: Pin,
  name: string,
  staging: string,
  env: NodeJS.ProcessEnv,
): Promise<Uint8Array> {
  const prefix = join(staging, 'env');
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  try {
    await promisify(execFile)(manager, [...args, `${pin.condaPackage}=${pin.version}`], { env, timeout: CONDA_MS });
  } catch (error) {
    const lastLines = (error as { stderr?: string }).stderr?.trim().split('\n').slice(-3).join(' ');
    // A channel's address may hold a password or a token.
    const reason = lastLines?.replace(/\/\/[^/\s]*@/g, '//').replace(/\/t\/[^/\s]+/g, '');
    throw new Error(`${basename(manager)} failed${reason ? ` (${reason})` : ''}`);
  }
  return readFile(join(prefix, 'bin', name));
}
