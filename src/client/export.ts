import { chmod, mkdir, readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { unpackArchive, writeEntries } from '../formats/archive.js';
import { describeExported } from '../formats/module/written.js';
import { STATE_FILE, standaloneFolder } from '../formats/root/standalone.js';
import { errnoOf, invalid, TempehError } from '../model/errors.js';
import type { ReasonOption } from '../model/options.js';
import type { EngineName } from '../model/spec.js';
import type { Connection } from './connection.js';
import { follow } from './follow.js';

export interface ExportOptions extends ReasonOption {
  /** Block Tempeh's own changes and checks until `state.push` or `cancel`. */
  checkOut?: boolean | undefined;
  /** Values for the provider settings that are read with `$env`, beside this process's environment. */
  env?: Record<string, string> | undefined;
}

export interface ExportResult {
  /** Where to run the engine: the folder itself, or one inside it if the root needs files above its own. */
  directory: string;
  stateFile: string;
  engine: EngineName;
  stateVersion: number;
  checkedOut: boolean;
  /** That it holds secrets, and what may keep its plan from being empty. */
  notes: string[];
}

/** Writes a private folder that the plain engine can run. Without `checkOut` it needs only the store. */
export async function exportInstance(
  connection: Connection,
  name: string,
  dir: string,
  options: ExportOptions,
): Promise<ExportResult> {
  const { checkOut = false } = options;
  if (typeof dir !== 'string' || dir === '') throw invalid('Give export a folder to write.');
  const path = resolve(dir);
  await requireEmpty(path);
  // Before any check-out, so that an export which cannot be made blocks nothing.
  let folder = await gather(connection, name, options);
  if (!checkOut) await write(path, folder);
  else {
    const { outcome } = await follow(connection.backend.operate({ name, kind: 'checkout' }));
    try {
      // It may have waited behind an apply.
      if (outcome.stateVersion !== folder.stateVersion) folder = await gather(connection, name, options);
      await write(path, folder);
    } catch (error) {
      await connection.backend.releaseCheckOut(name).catch(() => undefined);
      throw error;
    }
  }
  const { cwd, pinned, stateVersion } = folder;
  const directory = join(path, cwd);
  return {
    directory,
    stateFile: join(directory, STATE_FILE),
    engine: pinned.spec.engine,
    stateVersion,
    checkedOut: checkOut,
    notes: [
      `${path} holds secrets in the clear: the state, inputs and provider settings. Do not commit it.`,
      ...folder.notes,
      ...describeExported(folder.written),
    ],
  };
}

async function gather({ backend, env }: Connection, name: string, options: ExportOptions) {
  const { pinned, module, written, pins, state, stateVersion, notes } = await backend.exportInstance(name);
  const folder = await standaloneFolder({
    pinned,
    module: await unpackArchive(module),
    written: written ? await unpackArchive(written) : [],
    pins,
    state,
    env: { ...(env as Record<string, string>), ...pinned.spec.env, ...options.env },
  });
  return { ...folder, pinned, stateVersion, notes };
}

async function requireEmpty(path: string): Promise<void> {
  const names = await readdir(path).catch((error) => (errnoOf(error) === 'ENOENT' ? [] : unwritable(path, error)));
  if (names.length > 0) throw invalid(`${path} is not empty, and an export overwrites nothing. Give a new folder.`);
}

async function write(path: string, { entries, pinned }: Awaited<ReturnType<typeof gather>>): Promise<void> {
  await requireEmpty(path);
  try {
    await mkdir(path, { recursive: true, mode: 0o700 });
    await chmod(path, 0o700);
    await writeEntries(entries, path, { mtimeMs: pinned.pinnedAtMs });
  } catch (error) {
    // Half a folder would plan to delete whatever it lacks.
    for (const name of await readdir(path).catch(() => []))
      await rm(join(path, name), { recursive: true, force: true });
    unwritable(path, error);
  }
}

function unwritable(path: string, error: unknown): never {
  if (error instanceof TempehError) throw error;
  throw invalid(`The folder ${path} cannot be written (${errnoOf(error) ?? 'unknown error'}). Give another.`);
}
