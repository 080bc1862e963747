import { chmod, mkdir, readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { unpackArchive, writeEntries } from '../formats/archive.js';
import { ENV_FILE, engineSettings, STATE_FILE, standaloneFolder } from '../formats/root/standalone.js';
import { placeNotes } from '../model/adoption.js';
import type { Deployment } from '../model/deployment.js';
import { errnoOf, invalid, TempehError } from '../model/errors.js';
import type { InstanceRecord } from '../model/record.js';
import type { EngineName } from '../model/spec.js';
import { runOperation, sendUpdate } from '../service/operations.js';
import { findVersion, readDeployment } from '../service/reading.js';
import { newId, type Session } from '../service/session.js';

export interface ExportOptions {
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
  session: Session,
  name: string,
  dir: string,
  options: ExportOptions,
): Promise<ExportResult> {
  const { checkOut = false } = options;
  if (typeof dir !== 'string' || dir === '') throw invalid('Give export a folder to write.');
  const path = resolve(dir);
  await requireEmpty(path);
  let record = await session.record(name);
  // Before any check-out, so that an export which cannot be made blocks nothing.
  let folder = await gather(session, record, options);
  if (!checkOut) await write(path, folder);
  else {
    await runOperation(session, name, record, { kind: 'checkout' });
    try {
      // It may have waited behind an apply.
      record = await session.record(name);
      folder = await gather(session, record, options);
      await write(path, folder);
    } catch (error) {
      await sendUpdate(session, name, 'cancel', { id: newId() }).catch(() => undefined);
      throw error;
    }
  }
  const { cwd, deployment, stateVersion } = folder;
  const directory = join(path, cwd);
  return {
    directory,
    stateFile: join(directory, STATE_FILE),
    engine: deployment.spec.engine,
    stateVersion,
    checkedOut: checkOut,
    notes: [
      `${path} holds secrets in the clear: the state, inputs and provider settings. Do not commit it.`,
      ...notesOn(record, deployment),
    ],
  };
}

async function gather({ store, settings }: Session, record: InstanceRecord, options: ExportOptions) {
  const head = await findVersion(store, record);
  const id = record.deployment ?? head.deployment;
  if (!id)
    throw invalid(`${record.name} has a state but no stored spec. Get it with \`tempeh state pull ${record.name}\`.`);
  const deployment = await readDeployment(store, id);
  const [module, pins, state, written] = await Promise.all([
    store.getBlob(deployment.snapshot.archive).then(unpackArchive),
    store.getBlob(deployment.pins),
    store.getBlob(head.state.blob),
    head.files ? store.getBlob(head.files).then(unpackArchive) : [],
  ]);
  const env = { ...(settings.env as Record<string, string>), ...deployment.spec.env, ...options.env };
  const folder = await standaloneFolder({ deployment, module, pins, state, written, env });
  return { ...folder, deployment, stateVersion: head.version };
}

async function requireEmpty(path: string): Promise<void> {
  const names = await readdir(path).catch((error) => (errnoOf(error) === 'ENOENT' ? [] : unwritable(path, error)));
  if (names.length > 0) throw invalid(`${path} is not empty, and an export overwrites nothing. Give a new folder.`);
}

async function write(path: string, { entries, deployment }: Awaited<ReturnType<typeof gather>>): Promise<void> {
  await requireEmpty(path);
  try {
    await mkdir(path, { recursive: true, mode: 0o700 });
    await chmod(path, 0o700);
    await writeEntries(entries, path, { mtimeMs: deployment.pinnedAtMs });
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

function notesOn(
  { name, running, interruption, failure, drift }: InstanceRecord,
  { spec, snapshot, call }: Deployment,
) {
  const settings = Object.keys(engineSettings(spec.env));
  return [
    spec.layout === 'wrapped' && `Addresses there begin with module.${call}.`,
    settings.length > 0 && `The engine also needs ${settings.join(', ')}. Set them with \`. ./${ENV_FILE}\`.`,
    snapshot.info.backend &&
      spec.layout === 'root' &&
      "An override file keeps the state in that folder, and away from the module's own backend.",
    snapshot.info.hasEncryption && "The module's state encryption is turned off there.",
    running?.supervised && `${name} is being changed just now, so this state is about to be out of date.`,
    (interruption || failure) && `The last run of ${name} did not finish, so a plan there may show what is left.`,
    drift && `${name} has drifted, so a plan there may show changes.`,
    ...placeNotes({ ...snapshot.info, usesWorkspace: false }),
  ].filter((note) => typeof note === 'string');
}
