import type { Settings } from '../model/settings.js';
import type { Store } from '../store/store.js';
import type { TemporalLink } from './temporal-link.js';
import type { TemporalTarget } from './temporal-target.js';

/** A worker in the caller's own process, which runs only the operations that name it. */
export interface OwnWorker {
  host: string;
  stop(): Promise<void>;
}

/** The service never imports the worker, so an entry point hands this in. */
export type BringWorker = (
  owner: { settings: Settings; store: Store },
  target: Promise<TemporalTarget>,
) => Promise<OwnWorker>;

/** Where there is no standing worker, keeps one running for as long as some call needs it. */
export class WorkerOnDemand {
  #worker: { started: Promise<OwnWorker>; users: number } | undefined;
  #stopping: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly link: TemporalLink,
    private readonly bring: (target: Promise<TemporalTarget>) => Promise<OwnWorker>,
  ) {}

  /** Runs `work` where a worker will take its operations. `host` is set if this process had to bring one. */
  async during<T>(work: (host: string | undefined) => Promise<T>): Promise<T> {
    if (await this.link.isStanding()) return work(undefined);
    this.#worker ??= { started: this.bring(this.link.locate().then(({ target }) => target)), users: 0 };
    const worker = this.#worker;
    worker.users += 1;
    try {
      return await work((await worker.started).host);
    } finally {
      worker.users -= 1;
      // A script that never calls `close` must still end.
      if (worker.users === 0) void this.stop();
    }
  }

  /** It never rejects. */
  stop(): Promise<unknown> {
    const stopped = this.#worker?.started.then((worker) => worker.stop());
    this.#stopping = Promise.allSettled([this.#stopping, stopped]);
    this.#worker = undefined;
    return this.#stopping;
  }
}
