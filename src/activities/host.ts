import { join } from 'node:path';
import { describeEngine, type Engine } from '../engine/engine.js';
import { ProviderPool } from '../engine/quick/provider-pool.js';
import { TempehError } from '../model/errors.js';
import type { PinnedSpec } from '../model/pinned-spec.js';
import type { EngineName } from '../model/spec.js';
import { readRecord } from '../store/records.js';
import type { ChainId } from './contracts.js';
import { heartbeating, hostLost } from './guard.js';
import type { HostOptions } from './host-options.js';
import { UnstoredRequests } from './quick/recording.js';
import type { Configured, Prepared } from './stages.js';
import { Workspace } from './workspace.js';

/** A chain's workspace, and the results of its activities that later ones start from. None passes through Temporal. */
export interface Chain {
  readonly workspace: Workspace;
  configured?: Configured;
  prepared?: Prepared;
}

/** The result of an earlier activity, which the workflow always runs first. */
export function reached<Stage>(stage: Stage | undefined): Stage {
  if (!stage) throw new TempehError('internal', 'createTFFile and init must run before the rest of their chain.');
  return stage;
}

/** One worker's chains. It takes no more than its capacity. */
export class Host {
  readonly cacheDir: string;
  /** For quick checks alone, as are the requests. */
  readonly providers: ProviderPool;
  readonly unstoredRequests = new UnstoredRequests();
  readonly #chains = new Map<string, Chain>();
  readonly #watchers = new Set<() => void>();

  constructor(readonly options: HostOptions) {
    const { settings, store, sandbox } = options;
    const { workDir } = settings;
    this.cacheDir = join(workDir, 'cache');
    this.providers = new ProviderPool({ workDir, cacheDir: this.cacheDir, storeId: store.id, sandbox });
  }

  get busy(): number {
    return this.#chains.size;
  }

  chains(): ChainId[] {
    return [...this.#chains.values()].map(({ workspace }) => workspace.id);
  }

  async engine(name: EngineName, notice: (text: string) => void, version?: string): Promise<Engine> {
    return describeEngine(name, await this.options.findEngine(name, notice, version), this.cacheDir);
  }

  /** The engine that this host would apply an instance's pending plan with, as that plan's own spec has it. */
  async engineOfPending(instance: string, name: EngineName): Promise<Engine> {
    const { store } = this.options;
    const pending = (await readRecord(store, instance))?.pending;
    const pinned = pending && (await store.getJsonBlob<PinnedSpec>(pending.deployment));
    return this.engine(name, () => undefined, pinned?.spec.engineVersion);
  }

  /** Resolves when `holds` does, which is looked at whenever a chain ends. */
  async until(holds: () => boolean, signal?: AbortSignal): Promise<void> {
    while (!holds()) {
      signal?.throwIfAborted();
      await new Promise<void>((resolve) => {
        const wake = () => {
          this.#watchers.delete(wake);
          signal?.removeEventListener('abort', wake);
          resolve();
        };
        this.#watchers.add(wake);
        signal?.addEventListener('abort', wake);
      });
    }
  }

  wake(): void {
    for (const wake of [...this.#watchers]) wake();
  }

  async open(id: ChainId, signal: AbortSignal): Promise<void> {
    // The instance has moved on, so a chain that it left here is over.
    for (const [chain, { workspace }] of this.#chains)
      if (workspace.id.instance === id.instance) await this.close(chain);
    const hasRoom = () => this.busy < this.options.capacity;
    while (!hasRoom()) await this.until(hasRoom, signal);
    this.#chains.set(id.chain, { workspace: new Workspace(this, id) });
  }

  /** Runs one of a chain's activities. */
  within<T>(id: ChainId, what: string, work: (chain: Chain) => Promise<T>): Promise<T> {
    const chain = this.#chains.get(id.chain);
    if (!chain) throw hostLost('This worker no longer has the workdir.');
    const { destroy, options } = chain.configured ?? {};
    const hint =
      destroy && !options?.skipRefresh ? ' If a data source or a refresh is at fault, add --no-refresh.' : '';
    return heartbeating((signal) => chain.workspace.run({ what, hint }, signal, () => work(chain)));
  }

  async close(chain: string): Promise<void> {
    try {
      await this.#chains.get(chain)?.workspace.dispose();
    } finally {
      this.#chains.delete(chain);
      this.wake();
    }
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled([this.providers.close(), ...[...this.#chains.keys()].map((chain) => this.close(chain))]);
  }
}
