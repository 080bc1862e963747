import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { readProviderFile } from '../../formats/files/providers.js';
import { readSecret } from '../../formats/files/secret.js';
import { readVariableFile } from '../../formats/files/variables.js';
import { type Manifest, type Row, withManifest } from '../../formats/fleet/manifest.js';
import { at, type Placed } from '../../formats/fleet/row.js';
import { Misplaced, type Place } from '../../formats/fleet/source.js';
import { isLocalSource, moduleName } from '../../formats/module/source.js';
import { nearest } from '../../formats/root/nearest.js';
import { checkInputSize } from '../../model/deployment.js';
import { TempehError, unlessDamaged } from '../../model/errors.js';
import { dependantsOf, inOrder } from '../../model/fleet/order.js';
import type { Step } from '../../model/fleet/run.js';
import { changeSettings, parseSettingsChange, type SettingsChange } from '../../model/instance-settings.js';
import { isBlobId } from '../../model/names.js';
import type { InstanceRecord } from '../../model/record.js';
import type { Input, ModuleSource, Spec } from '../../model/spec.js';
import type { Request } from '../../service/fleet/start.js';
import { readDeployment } from '../../service/reading.js';
import type { Session } from '../../service/session.js';
import { each } from '../../store/each.js';
import { scanRecords } from '../../store/records.js';
import { buildInput, refuseLocalState, settingsChange } from '../spec.js';
import { Modules } from './modules.js';

/** Reads a manifest and all that it names. Whatever is wrong with it is refused here, before anything runs. */
export function manifestRequest(
  session: Session,
  kind: 'up' | 'down',
  file: string,
  takeOver = false,
): Promise<Request> {
  return withManifest(file, async (manifest) => {
    const records = new Map((await scanRecords(session.store)).records.map((record) => [record.name, record]));
    if (!takeOver) refuseOthersRows(manifest, records, dirname(resolve(file)));
    const reader = new RowReader(session, dirname(resolve(file)), records);
    const id =
      manifest.name ??
      (takeOver ? undefined : inheritedId(manifest, records)) ??
      session.store.digest(Buffer.from(resolve(file)));
    const listed = new Set(manifest.rows.map(({ name }) => name));
    const orphans = [...records.values()]
      .filter(({ name, life, settings }) => life === 'live' && settings.manifest?.id === id && !listed.has(name))
      .map(({ name }) => name);
    const steps = await (kind === 'up' ? reader.upSteps(manifest.rows, id) : reader.downSteps(manifest.rows));
    return { kind, steps, orphans, archives: reader.modules.archives(), waves: [] };
  });
}

/** Names are store-wide, so a manifest copied for another environment would change or destroy the first one's. */
function refuseOthersRows({ name: own, rows }: Manifest, records: Map<string, InstanceRecord>, dir: string): void {
  for (const { name, module } of rows) {
    const record = records.get(name);
    if (record?.life !== 'live') continue;
    const owner = record.settings.manifest?.id;
    const refuse = (whose: string) =>
      new Misplaced(
        ['instances', name],
        `${name} ${whose}. Give this instance another name, or move it here with \`tempeh up --take-over\`.`,
      );
    // A manifest with no name goes by a digest.
    if (owner !== undefined && owner !== own && !isBlobId(owner))
      throw refuse(`belongs to the manifest named ${owner}`);
    const listed = isLocalSource(module) ? resolve(dir, module.replaceAll('\\', '/')) : module;
    if (owner === undefined && record.module && moduleName(record.module) !== moduleName(listed)) {
      throw refuse(`was made outside any manifest, from another module (${record.module})`);
    }
  }
}

/** A manifest with no name is known by the instances that it made, so that a checkout elsewhere is the same one. */
function inheritedId({ rows }: Manifest, records: Map<string, InstanceRecord>): string | undefined {
  const votes = new Map<string, number>();
  for (const { name } of rows) {
    const id = records.get(name)?.settings.manifest?.id;
    if (id) votes.set(id, (votes.get(id) ?? 0) + 1);
  }
  return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0];
}

function placed<T>(place: Place, work: Promise<T>): Promise<T> {
  return work.catch((error) => {
    throw error instanceof TempehError && error.code === 'invalid-input' ? new Misplaced(place, error.message) : error;
  });
}

const valuesOf = <T>(map: Map<string, Placed<T>> | undefined): Record<string, T> =>
  Object.fromEntries([...(map ?? [])].map(([key, { value }]) => [key, value]));

class RowReader {
  readonly modules: Modules;
  readonly #files = new Map<string, Promise<unknown>>();

  constructor(
    private readonly session: Session,
    private readonly dir: string,
    private readonly records: Map<string, InstanceRecord>,
  ) {
    this.modules = new Modules(session.store);
  }

  async upSteps(rows: Row[], id: string): Promise<Step[]> {
    const modules = new Map(await each(rows, async (row) => [row.name, await this.#module(row)] as const));
    return each(rows, async (row) => {
      const { name, engine, root, needs } = row;
      const module = modules.get(name) as ModuleSource;
      for (const { value, place } of row.links)
        checkDeclared(modules.get(value.instance), 'outputs', value.output, place);
      for (const [key, { place }] of [...row.values, ...row.templates, ...(row.secrets ?? [])]) {
        checkDeclared(module, 'variables', key, place);
      }
      const inputs: [string, Input][] = [];
      for (const file of row.varFiles ?? []) {
        const values = await this.#read(file, readVariableFile);
        inputs.push(...Object.entries(values).map(([key, value]): [string, Input] => [key, { value }]));
      }
      for (const [key, { value }] of row.values) inputs.push([key, { value }]);
      const credentials = await this.#credentials(row, () => true);
      const spec: Partial<Spec> = {
        ...credentials,
        module,
        inputs: { ...Object.fromEntries(inputs), ...credentials.inputs },
        ...(engine && { engine }),
        ...(root !== undefined && { layout: root ? 'root' : 'wrapped' }),
      };
      at(row.placeOf('inputs'), () => checkInputSize(spec));
      const settings = at(['instances', name], () => this.#settings(row, id));
      return {
        name,
        needs,
        settings,
        templates: valuesOf(row.templates),
        input: await this.session.store.putJsonBlob({ spec }),
      };
    });
  }

  /** A destroy uses the stored spec. The manifest only renews its credentials, so its modules may be gone. */
  async downSteps(rows: Row[]): Promise<Step[]> {
    const { store } = this.session;
    const dependants = dependantsOf(
      rows.map(({ name, needs }) => ({ name, needs: this.records.get(name)?.settings.dependsOn ?? needs })),
    );
    const steps = await each(rows, async (row) => {
      const deployment = this.records.get(row.name)?.deployment;
      const stored = (deployment && (await unlessDamaged(readDeployment(store, deployment)))?.spec.inputs) || {};
      const isAtHand = (key: string, source: string) =>
        Object.hasOwn(stored, key) &&
        (source.startsWith('env:')
          ? this.session.settings.env[source.slice(4)] !== undefined
          : existsSync(resolve(this.dir, source.slice(5))));
      const input = await store.putJsonBlob({ spec: await this.#credentials(row, isAtHand) });
      return { name: row.name, input, needs: dependants.get(row.name)?.map(({ name }) => name) ?? [] };
    });
    return inOrder(steps).ordered;
  }

  async #module(row: Row): Promise<ModuleSource> {
    const { name, version, engine, root } = row;
    const record = this.records.get(name);
    const path = resolve(this.dir, row.module.replaceAll('\\', '/'));
    const local = existsSync(path) || isLocalSource(row.module);
    if (local && version !== undefined) {
      throw new Misplaced(row.placeOf('version'), `${name} has a local module, which has no version. Remove it.`);
    }
    const include = row.include?.map(({ value }) => this.#path(value));
    const given = { module: local ? path : row.module, version, engine, root, include };
    if (!record?.head) await placed(row.placeOf('module'), refuseLocalState(name, given));
    return placed(row.placeOf('module'), this.modules.read(record, given));
  }

  async #credentials(row: Row, wanted: (key: string, source: string) => boolean) {
    const { store, settings } = this.session;
    const inputs: [string, Input][] = [];
    for (const [key, { value, place }] of row.secrets ?? []) {
      if (!wanted(key, value)) continue;
      const source = value.startsWith('file:') ? `file:${this.#path(value.slice(5))}` : value;
      const text = await placed(place, readSecret(`The secret ${key}`, source, settings.env));
      inputs.push([key, { value: { text }, secret: true }]);
    }
    const providers: Record<string, string> = {};
    for (const file of row.providerFiles ?? []) Object.assign(providers, await this.#read(file, readProviderFile));
    for (const [key, { value, place }] of row.env ?? []) {
      await placed(place, buildInput(store, undefined, { env: { [key]: value } }));
    }
    return {
      inputs: Object.fromEntries(inputs),
      providers: { ...providers, ...valuesOf(row.providers) },
      env: valuesOf(row.env),
    };
  }

  /** A label that the manifest once set and no longer has is removed. One that was set by hand stays. */
  #settings({ name, needs, protect, ttl, timeout, onDoubt, onDrift, pool, ...row }: Row, id: string): SettingsChange {
    const current = this.records.get(name)?.settings ?? { labels: {} };
    const labels = valuesOf(row.labels);
    const dropped = Object.fromEntries((current.manifest?.labels ?? []).map((key) => [key, null]));
    const change = parseSettingsChange({
      ...settingsChange({ protect, ttl, timeout, onDoubt, onDrift, pool }),
      labels: { ...dropped, ...labels },
      dependsOn: needs,
      manifest: { id, labels: Object.keys(labels).filter((key) => labels[key] !== null) },
    });
    // Too many labels are refused now, rather than at the instance's turn.
    changeSettings(current, change, Date.now());
    return change;
  }

  #path(written: string): string {
    return resolve(this.dir, written.replaceAll('\\', '/'));
  }

  /** A file that many rows share is read once. */
  #read<T>({ value, place }: Placed<string>, read: (path: string) => Promise<T>): Promise<T> {
    const key = `${read.name} ${value}`;
    if (!this.#files.has(key)) this.#files.set(key, placed(place, read(this.#path(value))));
    return this.#files.get(key) as Promise<T>;
  }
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
