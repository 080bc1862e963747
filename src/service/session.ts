import { randomBytes } from 'node:crypto';
import { hostname, userInfo } from 'node:os';
import { configuredTarget, localTarget, type TemporalTarget } from '../client/temporal-target.js';
import { TempehError } from '../model/errors.js';
import type { InstanceRecord } from '../model/record.js';
import { unknownInstance } from '../model/rules.js';
import type { Settings } from '../model/settings.js';
import { workersElsewhere } from '../store/presence.js';
import { readRecord } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { Temporal } from './temporal.js';
import { OpenRequests } from './withdrawal.js';

/** A worker in the caller's own process, which runs only the operations that name it. */
export interface OwnWorker {
  host: string;
  stop(): Promise<void>;
}

export interface SessionOptions {
  settings: Settings;
  store: Store;
  notice: (text: string) => void;
  /** The client never imports the worker, so an entry point hands this in. */
  bringWorker(session: Session, target: Promise<TemporalTarget>): Promise<OwnWorker>;
  /** A link to use in place of the configured one, as inside a worker. */
  temporal?: Temporal | undefined;
}

interface Place {
  target: TemporalTarget;
  /** Workers run there whether or not this command does. */
  standing: boolean;
  detach?(): void;
}

/** A client's connections. Each is made on first need, so reading the store costs no Temporal. */
export class Session {
  readonly settings: Settings;
  readonly store: Store;
  readonly notice: (text: string) => void;
  readonly requests = new OpenRequests();
  #place: Promise<Place> | undefined;
  #temporal: Promise<Temporal> | undefined;
  #worker: { started: Promise<OwnWorker>; users: number } | undefined;
  #stopping: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: SessionOptions) {
    this.settings = options.settings;
    this.store = options.store;
    this.notice = options.notice;
    if (!options.temporal) return;
    this.#temporal = Promise.resolve(options.temporal);
    this.#place = Promise.resolve({ target: options.temporal.target, standing: true });
  }

  /** Who is asking, for the history. */
  get by(): string {
    const given = this.settings.env.TEMPEH_USER || `${userName()}@${hostname()}`;
    return given.replace(/\p{Cc}/gu, ' ').slice(0, 200);
  }

  /** Throws for an instance that the store does not know. */
  async record(name: string): Promise<InstanceRecord> {
    const record = await readRecord(this.store, name);
    if (!record) throw unknownInstance(name);
    return record;
  }

  temporal(): Promise<Temporal> {
    this.#temporal ??= Promise.all([this.#locate(), import('./temporal.js')])
      .then(([{ target }, { Temporal }]) => Temporal.connect(target))
      .catch((error) => {
        this.#temporal = undefined;
        throw error;
      });
    return this.#temporal;
  }

  /** Throws under the embedded default, where nothing runs once the command has ended. */
  async requireStanding(what: string): Promise<void> {
    if ((await this.#locate()).standing) return;
    throw new TempehError(
      'refused',
      `${what} needs a standing worker, and the embedded default has none once this command ends. ` +
        'Run `tempeh dev` in another terminal, or set TEMPORAL_ADDRESS to a Temporal that has a `tempeh worker`.',
    );
  }

  /**
   * For requests that no instance's workflow checks. Throws if the workers that Temporal has seen lately all have
   * another store, and otherwise says whether there are any.
   */
  async requireSameStore(): Promise<boolean> {
    const temporal = await this.temporal();
    const workers = await temporal.workers();
    if (workers.length === 0 || workers.some(({ storeId }) => storeId === this.store.id)) return workers.length > 0;
    throw new TempehError(
      'refused',
      `The workers at ${temporal.target.connection.address} use another store than yours. Nothing was changed. ` +
        'Set TEMPEH_STORE and TEMPEH_KEY as they have them.',
    );
  }

  /** Runs `work` where a worker will take its operations. `host` is set if this process had to bring one. */
  async withWorker<T>(work: (host: string | undefined) => Promise<T>): Promise<T> {
    if (await this.#isStanding()) return work(undefined);
    this.#worker ??= {
      started: this.options.bringWorker(
        this,
        this.#locate().then(({ target }) => target),
      ),
      users: 0,
    };
    const worker = this.#worker;
    worker.users += 1;
    try {
      return await work((await worker.started).host);
    } finally {
      worker.users -= 1;
      // A script that never calls `close` must still end.
      if (worker.users === 0) this.#stopWorker();
    }
  }

  /** If the embedded server died with an operation under way, starts it again so that the operation can end. */
  async revive(record: InstanceRecord): Promise<void> {
    if (record.running && !(await configuredTarget(this.settings))) await this.#locate().catch(() => undefined);
  }

  async close(): Promise<void> {
    this.#stopWorker();
    await this.#stopping;
    if (!this.options.temporal) await (await this.#temporal?.catch(() => undefined))?.close();
    (await this.#place?.catch(() => undefined))?.detach?.();
    this.#temporal = undefined;
    this.#place = undefined;
  }

  #stopWorker(): void {
    const stopped = this.#worker?.started.then((worker) => worker.stop());
    this.#stopping = Promise.allSettled([this.#stopping, stopped]);
    this.#worker = undefined;
  }

  /** With no server up there is no `tempeh dev` either, so the worker can load while the server starts. */
  async #isStanding(): Promise<boolean> {
    if (!this.#place && !(await configuredTarget(this.settings))) {
      const { keeperRunning } = await import('../client/embedded.js');
      if (!(await keeperRunning(this.settings, this.store))) return false;
    }
    return (await this.#locate()).standing;
  }

  /** Only a warning: a worker that has died is listed for some minutes, and each instance is fenced in the store. */
  async #warnOfOthers(): Promise<void> {
    const [other] = await workersElsewhere(this.store, this.settings).catch(() => []);
    if (!other) return;
    this.notice(
      `Warning: this runs on the embedded server, but the store has workers of another Temporal, such as ${other}. ` +
        'To use those, set TEMPORAL_ADDRESS as they have it.',
    );
  }

  #locate(): Promise<Place> {
    const locate = async (): Promise<Place> => {
      const target = await configuredTarget(this.settings);
      if (target) return { target, standing: true };
      const { attachEmbedded } = await import('../client/embedded.js');
      const { address, standing, detach } = await attachEmbedded(this.settings, this.store, this.notice);
      if (!standing) await this.#warnOfOthers();
      return { target: localTarget(address), standing, detach };
    };
    this.#place ??= locate().catch((error) => {
      this.#place = undefined;
      throw error;
    });
    return this.#place;
  }
}

/** Ids sort by time, and so do the logs that they name. */
export function newId(): string {
  return `${new Date().toISOString().replace(/\D/g, '').slice(0, 14)}-${randomBytes(5).toString('hex')}`;
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return `uid${process.getuid?.()}`;
  }
}
