import { resolve } from 'node:path';
import { invalid } from '../model/errors.js';
import type { SpecOptions } from '../model/options.js';
import type { EngineName, Layout, ModuleSource } from '../model/spec.js';
import type { Backend, Files, Outline } from '../service/backend.js';

type Given = Pick<SpecOptions, 'version' | 'engine' | 'root' | 'include'> & { module: string };

/** Copies each local module of a request once, however many instances run it. */
export class ModuleCopies {
  /** To be sent with the inputs that name them. */
  readonly files: Files = {};
  readonly #copies = new Map<string, Promise<ModuleSource>>();

  constructor(private readonly backend: Backend) {}

  async read({ module, version, include = [], engine, root }: Given, stored?: Outline): Promise<ModuleSource> {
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

    // The engine and the layout decide which files are copied, and a live instance keeps its own.
    const kept = stored?.life === 'live' ? stored.spec : undefined;
    const path = resolve(module);
    const options = {
      include: include.map((file) => resolve(file)),
      layout: (root ?? kept?.layout === 'root') ? 'root' : 'wrapped',
      engine: engine ?? kept?.engine ?? 'tofu',
    } as const;
    const key = JSON.stringify([path, options]);
    const copy = this.#copies.get(key) ?? this.#copy(`module-${this.#copies.size}`, path, options);
    this.#copies.set(key, copy);
    return copy;
  }

  async #copy(
    archive: string,
    path: string,
    options: { include: string[]; layout: Layout; engine: EngineName },
  ): Promise<ModuleSource> {
    const { backend } = this;
    const [{ snapshotModule }, { packArchive }, { commitOf }] = await Promise.all([
      import('../formats/module/snapshot.js'),
      import('../formats/archive.js'),
      import('../formats/module/commit.js'),
    ]);
    const commit = commitOf(path);
    const { entries, ...described } = await snapshotModule(path, {
      ...options,
      cache: { get: (key) => backend.getParsedModule(key), set: (key, value) => backend.putParsedModule(key, value) },
    });
    this.files[archive] = packArchive(entries);
    return { kind: 'local', path, snapshot: { ...described, archive, commit: await commit } };
  }
}
