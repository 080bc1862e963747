import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, realpath, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { commitOf } from '../formats/module/commit.js';
import { isWithin } from '../formats/module/disk.js';
import { MODULES_DIR, type ModuleRecord } from '../formats/pins.js';
import { invalid } from '../model/errors.js';
import type { Commit } from '../model/spec.js';
import { ifMissing } from './cache-files.js';
import type { EngineContext } from './engine.js';
import { EngineFailure } from './failure.js';
import { runGet } from './get.js';
import { readModuleRecords } from './modules.js';
import { throwIfCancelled } from './run.js';
import { dropBlindLinks, seesAllOf, shows } from './sandbox/reach.js';
import { confine } from './sandbox/sandbox.js';
import { outputOf } from './tether.js';

const CALL = 'source';

export interface FetchedModule {
  /** All that was downloaded, such as a whole repository. */
  packageDir: string;
  /** The module's own folder, at or below `packageDir`. */
  moduleDir: string;
  /** The version chosen from a registry. */
  version?: string;
}

/** Downloads a remote module into the scratch directory, with the engine's own getters and credentials. */
export async function fetchModule(
  ctx: EngineContext,
  { source, version }: { source: string; version?: string },
): Promise<FetchedModule> {
  if (/[$%]\{/.test(`${source} ${version ?? ''}`)) {
    throw invalid('A module source or version cannot hold a template. Give its literal value.');
  }
  await mkdir(ctx.scratchDir, { recursive: true, mode: 0o700 });
  const cwd = await mkdtemp(join(ctx.scratchDir, 'fetch-'));
  await writeFile(join(cwd, 'main.tf.json'), JSON.stringify({ module: { [CALL]: { source, version } } }, null, 2));
  const log: string[] = [];
  const own = { ...ctx, cwd, sandbox: confine(ctx.sandbox, cwd, ctx.scratchDir) };
  const exit = await runGet(own, [], (event) => log.push(event['@message'] ?? ''));
  throwIfCancelled(ctx);

  // The stub passes no inputs or providers, which a module may demand, so the download decides and not the exit
  // code. Whatever is really wrong with the module, init reports later.
  const record = (await readModuleRecords(own)).find(({ Key }) => Key === CALL) ?? recordFromLog(log.join('\n'));
  const moduleDir = record && (await realpath(resolve(cwd, record.Dir)).catch(ifMissing));
  const packageDir = await realpath(join(cwd, MODULES_DIR, CALL)).catch(ifMissing);
  if (!moduleDir || !packageDir || exit.killed) throw new EngineFailure('The module could not be downloaded.', exit);
  // The engine only links to a local folder, and the link leads elsewhere from outside the sandbox.
  if (own.sandbox && !(seesAllOf(own, packageDir) && isWithin(packageDir, moduleDir)))
    throw invalid(
      "The module's source is a folder of the worker that its sandbox does not show. Give it as a local module.",
    );
  // A folder that the sandbox shows is the operator's, and not ours to change.
  if (own.sandbox && !shows(own.sandbox, packageDir)) await dropBlindLinks(own.sandbox, packageDir);
  return { packageDir, moduleDir, ...(record.Version ? { version: record.Version } : {}) };
}

/** The commit that a download is checked out at, if it is a repository. */
export async function commitOfFetched(
  ctx: EngineContext,
  { packageDir, moduleDir }: FetchedModule,
): Promise<Commit | undefined> {
  if (!existsSync(join(packageDir, '.git'))) return undefined;
  if (!ctx.sandbox) return commitOf(moduleDir);
  // A package can bring its own .git/config, whose commands git would run.
  const sandbox = { ...ctx.sandbox, reads: [packageDir] };
  const { stdout } = await outputOf('git', ['rev-parse', 'HEAD'], { cwd: moduleDir, env: sandbox.env, sandbox });
  const id = /^[0-9a-f]{40,64}$/.exec(stdout.trim())?.[0];
  return id ? { id, dirty: false } : undefined;
}

/** Terraform writes no manifest when the call is incomplete, but it has said where it put the module. */
function recordFromLog(log: string): Pick<ModuleRecord, 'Dir' | 'Version'> | undefined {
  const Dir = new RegExp(`^- ${CALL} in (.+)$`, 'm').exec(log)?.[1];
  const Version = new RegExp(`^Downloading \\S+ (\\d\\S*) for ${CALL}\\.\\.\\.$`, 'm').exec(log)?.[1];
  return Dir === undefined ? undefined : { Dir, Version };
}
