import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { readProviderFile } from '../../formats/files/providers.js';
import { readSecret } from '../../formats/files/secret.js';
import type { Row } from '../../formats/fleet/manifest.js';
import { at, type Placed } from '../../formats/fleet/row.js';
import { folderOf, Misplaced, type Place } from '../../formats/fleet/source.js';
import { isLocalSource } from '../../formats/module/source.js';
import { nearest } from '../../formats/root/nearest.js';
import { each } from '../../model/each.js';
import { TempehError } from '../../model/errors.js';
import { dependantsOf, inOrder } from '../../model/fleet/order.js';
import { changeOf, changeSettings, parseSettingsChange, type SettingsChange } from '../../model/instance-settings.js';
import { checkInputSize } from '../../model/pinned-spec.js';
import type { Input, ModuleSource, Spec } from '../../model/spec.js';
import type { Outline, RunRequest } from '../../service/backend.js';
import type { Connection } from '../connection.js';
import { ModuleCopies } from '../modules.js';
import { checkEnv, joinEnv, readEngineVersion, readFileInputs, refuseLocalState } from '../spec.js';

type Steps = RunRequest['steps'];

function placed<T>(place: Place, work: Promise<T>): Promise<T> {
  return work.catch((error) => {
    throw error instanceof TempehError && error.code === 'invalid-input' ? new Misplaced(place, error.message) : error;
  });
}

const valuesOf = <T>(map: Map<string, Placed<T>> | undefined): Record<string, T> =>
  Object.fromEntries([...(map ?? [])].map(([key, { value }]) => [key, value]));

const pathAt = (place: Place, written: string) => resolve(folderOf(place), written.replaceAll('\\', '/'));

/** Makes a run's steps of a manifest's rows, reading the modules, files and secrets that they name. */
export class RowReader {
  readonly copies: ModuleCopies;
  readonly #files = new Map<string, Promise<unknown>>();

  constructor(
    private readonly connection: Connection,
    private readonly outlines: Map<string, Outline>,
  ) {
    this.copies = new ModuleCopies(connection.backend);
  }

  /** With `mayLackSecrets`, it is not known yet which rows will be planned, and only those need their secrets. */
  async upSteps(
    rows: Row[],
    id: string,
    { upgrade, mayLackSecrets, adopting }: { upgrade?: boolean; mayLackSecrets?: boolean; adopting?: boolean },
  ): Promise<Steps> {
    const modules = new Map(
      await each(rows, async (row) => [row.name, await this.#module(row, upgrade, adopting)] as const),
    );
    return each(rows, async (row) => {
      const { name, engine, engineVersion, root, needs } = row;
      const module = modules.get(name) as ModuleSource;
      for (const { value, place } of row.links)
        checkDeclared(modules.get(value.instance), 'outputs', value.output, place);
      for (const [key, { place }] of [...row.values, ...row.templates, ...(row.secrets ?? [])]) {
        checkDeclared(module, 'variables', key, place);
      }
      const inputs: [string, Input][] = [];
      for (const file of row.varFiles ?? []) inputs.push(...(await this.#read(file, readFileInputs)));
      for (const [key, { value }] of row.values) inputs.push([key, { value }]);
      const unread: Misplaced[] = [];
      const credentials = await this.#credentials(row, () => true, mayLackSecrets ? unread : undefined);
      const spec: Partial<Spec> = {
        ...credentials,
        ...environmentOf(row),
        module,
        inputs: { ...Object.fromEntries(inputs.filter(([key]) => !row.secrets?.has(key))), ...credentials.inputs },
        ...(engine && { engine }),
        ...(engineVersion && {
          engineVersion: at(row.placeOf('engineVersion'), () => readEngineVersion(engineVersion)),
        }),
        ...(row.ignoreBackend && { ignoreBackend: true }),
        ...(root !== undefined && { layout: root ? 'root' : 'wrapped' }),
      };
      at(row.placeOf('inputs'), () => checkInputSize(spec));
      const settings = at(row.place, () => this.#settings(row, id));
      return {
        name,
        needs,
        settings,
        templates: valuesOf(row.templates),
        secrets: valuesOf(row.secrets),
        lacks: unread[0] && `${unread[0].place[0]}: ${unread[0].message}`,
        input: { spec, ...(upgrade && { options: { upgrade } }) },
      };
    });
  }

  /** A destroy uses the stored spec. The manifest only renews its credentials, so its modules may be gone. */
  async downSteps(rows: Row[]): Promise<Steps> {
    const dependants = dependantsOf(
      rows.map(({ name, needs }) => ({ name, needs: this.outlines.get(name)?.settings.dependsOn ?? needs })),
    );
    const steps = await each(rows, async (row) => {
      const names = this.outlines.get(row.name)?.spec?.inputs ?? [];
      const isAtHand = (key: string, source: string) =>
        names.includes(key) &&
        (source.startsWith('env:') ? this.connection.env[source.slice(4)] !== undefined : existsSync(source.slice(5)));
      const input = { spec: await this.#credentials(row, isAtHand) };
      return { name: row.name, input, needs: dependants.get(row.name)?.map(({ name }) => name) ?? [] };
    });
    return inOrder(steps).ordered;
  }

  async #module(row: Row, upgrade: boolean | undefined, adopting = false): Promise<ModuleSource> {
    const { name, version, engine, root } = row;
    const stored = this.outlines.get(name);
    const path = pathAt(row.placeOf('module'), row.module);
    const local = existsSync(path) || isLocalSource(row.module);
    if (local && version !== undefined) {
      throw new Misplaced(row.placeOf('version'), `${name} has a local module, which has no version. Remove it.`);
    }
    const include = row.include?.map(({ value, place }) => pathAt(place, value));
    const given = { module: local ? path : row.module, version, engine, root, include, upgrade };
    if (!stored?.hasState && !adopting) await placed(row.placeOf('module'), refuseLocalState(name, given));
    return placed(row.placeOf('module'), this.copies.read(given, stored));
  }

  /** A secret that cannot be read is an error, unless there is a list for the `unread`. */
  async #credentials(row: Row, wanted: (key: string, source: string) => boolean, unread?: Misplaced[]) {
    const inputs: [string, Input][] = [];
    for (const [key, { value, place }] of row.secrets ?? []) {
      const source = value.startsWith('file:') ? `file:${pathAt(place, value.slice(5))}` : value;
      if (!wanted(key, source)) continue;
      const text = await placed(
        place,
        readSecret(`The secret ${key} of ${row.name}`, source, this.connection.env),
      ).catch((error) => {
        if (!unread || !(error instanceof Misplaced)) throw error;
        unread.push(error);
      });
      if (text !== undefined) inputs.push([key, { value: { text }, secret: true }]);
    }
    const providers: Record<string, string> = {};
    for (const file of row.providerFiles ?? []) Object.assign(providers, await this.#read(file, readProviderFile));
    for (const [key, { value, place }] of row.env ?? []) at(place, () => checkEnv({ [key]: value }));
    return {
      inputs: Object.fromEntries(inputs),
      providers: { ...providers, ...valuesOf(row.providers) },
      env: valuesOf(row.env),
    };
  }

  /** A label that the manifest once set and no longer has is removed. One that was set by hand stays. */
  #settings({ name, needs, ...row }: Row, id: string): SettingsChange {
    const current = this.outlines.get(name)?.settings ?? { labels: {} };
    const labels = valuesOf(row.labels);
    const dropped = Object.fromEntries((current.manifest?.labels ?? []).map((key) => [key, null]));
    const own = changeOf({ ...row, labels: undefined });
    const change = parseSettingsChange({
      ...own,
      labels: { ...dropped, ...labels },
      dependsOn: needs,
      manifest: { id, labels: Object.keys(labels).filter((key) => labels[key] !== null), ttlMs: own.ttlMs },
    });
    // Too many labels are refused now, rather than at the instance's turn.
    changeSettings(current, change, Date.now());
    return change;
  }

  /** A file that many rows share is read once. */
  #read<T>({ value, place }: Placed<string>, read: (path: string) => Promise<T>): Promise<T> {
    const path = pathAt(place, value);
    const key = `${read.name} ${path}`;
    if (!this.#files.has(key)) this.#files.set(key, placed(place, read(path)));
    return this.#files.get(key) as Promise<T>;
  }
}

function environmentOf(row: Row): Pick<Spec, 'env' | 'plainEnv'> {
  for (const [key, { value, place }] of row.plainEnv ?? [])
    at(place, () => joinEnv(valuesOf(row.env), { [key]: value }));
  const { env, plainEnv } = joinEnv(valuesOf(row.env), valuesOf(row.plainEnv));
  return { env, ...(plainEnv.length > 0 && { plainEnv }) };
}

/** A downloaded module is known only once a worker has it, so its plan reports the same. */
function checkDeclared(
  module: ModuleSource | undefined,
  kind: 'variables' | 'outputs',
  name: string,
  place: Place,
): void {
  if (module?.kind !== 'local' || Object.hasOwn(module.snapshot.info[kind], name)) return;
  const known = Object.keys(module.snapshot.info[kind]);
  const meant = nearest(name, known, 2);
  const remedy = meant ? `Did you mean "${meant}"?` : `It has ${known.slice(0, 20).join(', ') || 'none'}.`;
  throw new Misplaced(
    place,
    `the module ${module.path} has no ${kind.slice(0, -1)} ${JSON.stringify(name)}. ${remedy}`,
  );
}
