import { mkdir, mkdtemp, realpath, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { MODULES_DIR, type ModuleRecord } from '../formats/pins.js';
import { invalid } from '../model/errors.js';
import { ifMissing } from './cache-files.js';
import type { EngineContext } from './engine.js';
import { EngineFailure } from './failure.js';
import { runGet } from './get.js';
import { readModuleRecords } from './modules.js';
import { throwIfCancelled } from './run.js';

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
  const exit = await runGet({ ...ctx, cwd }, [], (event) => log.push(event['@message'] ?? ''));
  throwIfCancelled(ctx);

  // The stub passes no inputs or providers, which a module may demand, so the download decides and not the exit
  // code. Whatever is really wrong with the module, init reports later.
  const record = (await readModuleRecords(cwd)).find(({ Key }) => Key === CALL) ?? recordFromLog(log.join('\n'));
  const moduleDir = record && (await realpath(resolve(cwd, record.Dir)).catch(ifMissing));
  const packageDir = await realpath(join(cwd, MODULES_DIR, CALL)).catch(ifMissing);
  if (!moduleDir || !packageDir || exit.killed) throw new EngineFailure('The module could not be downloaded.', exit);
  return { packageDir, moduleDir, ...(record.Version ? { version: record.Version } : {}) };
}

/** Terraform writes no manifest when the call is incomplete, but it has said where it put the module. */
function recordFromLog(log: string): Pick<ModuleRecord, 'Dir' | 'Version'> | undefined {
  const Dir = new RegExp(`^- ${CALL} in (.+)$`, 'm').exec(log)?.[1];
  const Version = new RegExp(`^Downloading \\S+ (\\d\\S*) for ${CALL}\\.\\.\\.$`, 'm').exec(log)?.[1];
  return Dir === undefined ? undefined : { Dir, Version };
}
