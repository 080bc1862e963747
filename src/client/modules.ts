import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { SnapshotOptions } from '../formats/module/snapshot.js';
import { LATEST_EDITION } from '../model/edition.js';
import { invalid, unlessInvalid } from '../model/errors.js';
import type { PlanShape, SpecOptions } from '../model/options.js';
import type { ModuleSource } from '../model/spec.js';
import type { Backend, Files, Outline } from '../service/backend.js';

type Given = Pick<SpecOptions & PlanShape, 'version' | 'engine' | 'root' | 'include' | 'upgrade'> & { module: string };

/** Copies each local module of a request once, however many instances run it. */
export class ModuleCopies {
  /** To be sent with the inputs that name them. */
  readonly files: Files = {};
  readonly #copies = new Map<string, Promise<ModuleSource>>();

  constructor(private readonly backend: Backend) {}

  async read({ module, version, include = [], engine, root, upgrade }: Given, stored?: Outline): Promise<ModuleSource> {
    if (typeof module !== 'string' || module === '')
      throw invalid('--module needs a folder, a git address or a registry address.');
    const { isLocalSource } = await import('../formats/module/source.js');
    if (!isLocalSource(module)) {
      if (include.length > 0)
        throw invalid('--include is for a local module. A downloaded one comes with its whole package.');
      return { kind: 'remote', source: module, version };
    }
    if (version !== undefined)
      throw invalid('--module-version is for a registry module. A local folder has no version.');

    // The engine, the layout and the edition decide which files are copied, and a live instance keeps its own.
    const kept = stored?.life === 'live' ? stored.spec : undefined;
    const path = resolve(module);
    const options = {
      include: include.map((file) => resolve(file)),
      layout: (root ?? kept?.layout === 'root') ? 'root' : 'wrapped',
      engine: engine ?? kept?.engine ?? 'tofu',
      edition: (!upgrade && kept?.edition) || LATEST_EDITION,
    } as const;
    const key = JSON.stringify([path, options]);
    const copy = this.#copies.get(key) ?? this.#copy(`module-${this.#copies.size}`, path, options);
    this.#copies.set(key, copy);
    return copy;
  }

  /** What to tell of a plan that runs the stored copy of a folder, if that folder is here and may have moved on. */
  async noteOnStored({ spec }: Outline): Promise<string | undefined> {
    if (!spec?.copy || !existsSync(spec.copy.path)) return undefined;
    const { path, digest, include = [] } = spec.copy;
    const remedy = 'To plan the folder as it is now, give --module with the whole spec, or run `tempeh up`.';
    if (digest === undefined) return `This plan runs the stored copy of ${path}. ${remedy}`;
    const options = { ...spec, include: include.map((one) => resolve(path, one)) };
    const now = await this.#snapshot(path, options).catch(unlessInvalid);
    if (now?.digest === digest) return undefined;
    return `${path} has changed since it was copied, and this plan runs the stored copy. ${remedy}`;
  }

  async #copy(archive: string, path: string, options: SnapshotOptions): Promise<ModuleSource> {
    const [{ packArchive }, { commitOf }] = await Promise.all([
      import('../formats/archive.js'),
      import('../formats/module/commit.js'),
    ]);
    const { entries, ...described } = await this.#snapshot(path, options);
    const commit = commitOf(path, entries);
    this.files[archive] = packArchive(entries);
    return { kind: 'local', path, snapshot: { ...described, archive, commit: await commit } };
  }

  async #snapshot(path: string, options: SnapshotOptions) {
    const { backend } = this;
    return (await import('../formats/module/snapshot.js')).snapshotModule(path, {
      ...options,
      cache: { get: (key) => backend.getParsedModule(key), set: (key, value) => backend.putParsedModule(key, value) },
    });
  }
}
