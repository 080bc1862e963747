import { unlessDamaged } from '../../model/errors.js';
import type { InstanceRecord } from '../../model/record.js';
import type { BlobId, ModuleSource } from '../../model/spec.js';
import { readDeployment } from '../../service/reading.js';
import type { SpecOptions } from '../../service/types.js';
import type { Store } from '../../store/store.js';
import { buildInput } from '../spec.js';

type Given = Pick<SpecOptions, 'version' | 'engine' | 'root' | 'include'> & { module: string };

/** Copies each local module to the store once, however many instances run it. */
export class Modules {
  readonly #copies = new Map<string, Promise<ModuleSource>>();
  readonly #archives = new Set<BlobId>();

  constructor(private readonly store: Store) {}

  async read(record: InstanceRecord | undefined, { module, version, include, ...given }: Given): Promise<ModuleSource> {
    // The engine and the layout decide which files are copied, and a live instance keeps its own.
    const stored =
      record?.life === 'live' && record.deployment
        ? (await unlessDamaged(readDeployment(this.store, record.deployment)))?.spec
        : undefined;
    const engine = given.engine ?? stored?.engine ?? 'tofu';
    const options = { module, version, include, engine, root: given.root ?? stored?.layout === 'root' };
    const key = JSON.stringify(options);
    const copy =
      this.#copies.get(key) ??
      buildInput(this.store, undefined, options).then(({ spec }) => spec?.module as ModuleSource);
    this.#copies.set(key, copy);
    const source = await copy;
    if (source.kind === 'local') this.#archives.add(source.snapshot.archive);
    return source;
  }

  archives(): BlobId[] {
    return [...this.#archives].sort();
  }
}
