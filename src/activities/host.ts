import { join } from 'node:path';
import { describeEngine, type Engine } from '../engine/engine.js';
import type { Settings } from '../model/settings.js';
import type { EngineName } from '../model/spec.js';
import type { Store } from '../store/store.js';
import type { ChainId } from './contracts.js';
import { heartbeating, hostLost } from './guard.js';
import type { Policy } from './policy.js';
import { Workspace } from './workspace.js';

export interface HostOptions {
  id: string;
  /** How many chains it runs at once. */
  capacity: number;
  settings: Settings;
  store: Store;
  policy?: Policy | undefined;
  /** Cleans up after dead workers and supervisors. It never throws. */
  sweep(): Promise<void>;
  /** Finds an engine's binary, installing it if need be. */
  findEngine(name: EngineName, notice: (text: string) => void): Promise<string>;
}

/** One worker's chains. It takes no more than its capacity. */
export class Host {
  readonly cacheDir: string;
  readonly #chains = new Map<string, Workspace>();
  readonly #watchers = new Set<() => void>();

  constructor(readonly options: HostOptions) {
    this.cacheDir = join(options.settings.workDir, 'cache');
  }

  get busy(): number {
    return this.#chains.size;
  }

  chains(): ChainId[] {
    return [...this.#chains.values()].map(({ id }) => id);
  }

  async engine(name: EngineName, notice: (text: string) => void): Promise<Engine> {
    return describeEngine(name, await this.options.findEngine(name, notice), this.cacheDir);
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
    for (const [chain, other] of this.#chains) if (other.id.instance === id.instance) await this.close(chain);
    const hasRoom = () => this.busy < this.options.capacity;
    while (!hasRoom()) await this.until(hasRoom, signal);
    this.#chains.set(id.chain, new Workspace(this, id));
  }

  /** Runs one of a chain's activities. */
  within<T>({ chain }: ChainId, what: string, work: (workspace: Workspace) => Promise<T>): Promise<T> {
    const workspace = this.#chains.get(chain);
    if (!workspace) throw hostLost('This worker no longer has the workdir.');
    return heartbeating((signal) => workspace.run(what, signal, () => work(workspace)));
  }

  async close(chain: string): Promise<void> {
    try {
      await this.#chains.get(chain)?.dispose();
    } finally {
      this.#chains.delete(chain);
      this.wake();
    }
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled([...this.#chains.keys()].map((chain) => this.close(chain)));
  }
}
