import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readBytes } from '../../formats/files/text.js';
import { type Row, withManifest } from '../../formats/fleet/manifest.js';
import { locate, Misplaced } from '../../formats/fleet/source.js';
import { checkCall } from '../../formats/state/move.js';
import { plainState } from '../../formats/state/saved.js';
import { each } from '../../model/each.js';
import { invalid, TempehError } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { checkName } from '../../model/names.js';
import type { AdoptionEvent, AdoptionReport, AdoptionRow, StateSource } from '../../service/adoption/types.js';
import type { RunRequest } from '../../service/backend.js';
import type { Connection } from '../connection.js';
import { follow } from '../follow.js';
import { outlineOf } from './manifest-request.js';
import { RowReader } from './row-reader.js';
import { refuseOthersRows, selectRows } from './select-rows.js';
import type { UpOptions } from './types.js';

/** Exactly one of `states` and `fromInstance` is needed. */
export interface AdoptManifestOptions extends Pick<UpOptions, 'file' | 'names' | 'concurrency'> {
  /** A folder with a `NAME.tfstate` for each instance. */
  states?: string | undefined;
  /** The module's call in each state, such as `module.tenant`. `{name}` stands for the instance's name. */
  fromModule?: string | undefined;
  /** For one row: take the state, pins, settings and written files of this instance, which must be forgotten. */
  fromInstance?: string | undefined;
  /** Show the first plans, and adopt nothing. */
  dryRun?: boolean | undefined;
  onEvent?: ((event: AdoptionEvent) => void | Promise<void>) | undefined;
  /** Stops the wait, and begins no further adoption. */
  signal?: AbortSignal | undefined;
}

export async function adoptManifest(connection: Connection, options: AdoptManifestOptions): Promise<AdoptionReport> {
  const { backend } = connection;
  const { file = 'tempeh.yaml', names, states, fromInstance, dryRun, concurrency } = options;
  const sourceOf = sourcesOf(options);
  const request = await withManifest(file, async (manifest) => {
    const { id, outlines } = await outlineOf(connection, manifest, file, false);
    const donor = fromInstance === undefined ? undefined : await backend.outline(fromInstance);
    // An adoption starts afresh, so nothing that an instance has stored decides how its module is copied.
    const reader = new RowReader(
      connection,
      new Map([...outlines].map(([name, one]) => [name, { ...one, spec: undefined }])),
    );
    const read = async (row: Row): Promise<AdoptionRow> => {
      const { name, needs, engine = donor?.spec?.engine } = row;
      try {
        refuseOthersRows(manifest.name, [row], outlines);
        const [step] = await reader.upSteps([{ ...row, engine }], id, { mayLackSecrets: true, adopting: true });
        return { ...(step as RunRequest['steps'][number]), source: await sourceOf(name) };
      } catch (error) {
        if (!(error instanceof Misplaced)) throw error;
        return { name, needs, fault: (await locate(error)).message };
      }
    };
    const rows = await each(selectRows(manifest.rows, { names }, outlines), read);
    return { rows, files: reader.copies.files, strayFiles: states === undefined ? [] : strayIn(states, manifest.rows) };
  });
  return follow(backend.adoptRows({ ...request, dryRun, concurrency }, options.signal), options.onEvent);
}

/** Each may be a tenant that would be left behind. */
function strayIn(states: string, rows: Row[]): string[] {
  const expected = new Set(rows.map(({ name }) => `${name}.tfstate`));
  const stray = readdirSync(states).filter((file) => /^[^.].*\.tfstate$/i.test(file) && !expected.has(file));
  return stray.sort().map((file) => join(states, file));
}

/** Checks the options, and gives the way to each instance's state. */
function sourcesOf(options: AdoptManifestOptions): (name: string) => Promise<StateSource> {
  const { names, states, fromModule, fromInstance } = options;
  if (names?.length === 0) throw invalid('In adopt(), names is empty. Leave it out to take every instance.');
  if (fromInstance !== undefined) {
    if (names?.length !== 1 || states !== undefined || fromModule !== undefined)
      throw invalid(
        '--from-instance gives one row its state. Name that row, and leave out --states and --from-module.',
      );
    const instance = checkName(fromInstance);
    return async () => ({ instance });
  }
  if (states === undefined) throw invalid('Give adopt the folder that has a NAME.tfstate for each row, with --states.');
  if (!existsSync(states) || !statSync(states).isDirectory())
    throw invalid(`--states ${states} is not a folder. Give the one that has a NAME.tfstate for each row.`);
  if (fromModule !== undefined) checkCall(fromModule);

  return async (name) => {
    const file = join(states, `${name}.tfstate`);
    if (!existsSync(file)) {
      const remedy = `Pull the state to there, or, if there is none, leave ${name} for \`tempeh up\` to create.`;
      return { unread: `${file} does not exist. ${remedy}`, missing: true };
    }
    try {
      const state = await plainState(await readBytes(file, { limit: LIMITS.stateBytes, what: 'state file' }), file);
      return { state, file, fromModule: fromModule?.replaceAll('{name}', name) };
    } catch (error) {
      if (!(error instanceof TempehError)) throw error;
      return { unread: error.message, missing: false };
    }
  };
}
