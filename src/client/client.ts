import { checkOptions } from '../model/options.js';
import { printable } from '../model/printable.js';
import { readSettings } from '../model/settings.js';
import { FleetRun, listRuns } from '../service/fleet/run.js';
import type { Request } from '../service/fleet/start.js';
import type {
  ManifestOptions,
  RolloutOptions,
  RunOptions,
  RunReport,
  RunSummary,
  UpOptions,
} from '../service/fleet/types.js';
import { type RefreshedInstance, type RefreshManyOptions, refreshMany } from '../service/refresh-many.js';
import { Schedules } from '../service/schedules.js';
import { Session, type SessionOptions } from '../service/session.js';
import { type ListFilter, listInstances } from '../service/status.js';
import type { AnyModule, InstanceSummary, ModuleTypes } from '../service/types.js';
import { type Withdrawn, withdraw } from '../service/withdrawal.js';
import type { GcOptions, GcReport } from '../store/gc.js';
import { openStore } from '../store/open.js';
import type { RotateOptions, Rotation } from '../store/rotate.js';
import { Instance } from './instance.js';

export interface ConnectOptions {
  /** Where the `TEMPEH_*` and `TEMPORAL_*` settings are read. `process.env` by default. */
  env?: NodeJS.ProcessEnv | undefined;
  /** Hears of installs and waits. By default they go to standard error. */
  onNotice?: ((text: string) => void) | undefined;
}

export async function openSession(
  options: ConnectOptions,
  bringWorker: SessionOptions['bringWorker'],
): Promise<Session> {
  checkOptions('connect', options);
  const { env = process.env, onNotice } = options;
  const settings = readSettings(env);
  const notice = onNotice ?? ((text: string) => void process.stderr.write(`${printable(text)}\n`));
  return new Session({ settings, store: await openStore(settings, notice), notice, bringWorker });
}

/** All that the library does without loading a worker. */
export class Client {
  /** @internal */
  constructor(protected readonly session: Session) {}

  /** Drift checks on a schedule. */
  get schedules(): Schedules {
    return new Schedules(this.session);
  }

  instance<M extends ModuleTypes = AnyModule>(name: string): Instance<M> {
    return new Instance<M>(this.session, name);
  }

  /** Instances by name, destroyed ones included. It reads only the store. */
  async list(filter: ListFilter = {}): Promise<InstanceSummary[]> {
    checkOptions('list', filter);
    return listInstances(this.session, filter);
  }

  /** Refreshes every live instance with these labels, side by side. One that fails does not stop the others. */
  async refresh(options: RefreshManyOptions): Promise<RefreshedInstance[]> {
    checkOptions('tempeh.refresh', options);
    return refreshMany(this.session, options);
  }

  /** Plans and applies a manifest's instances in dependency order. One that fails is in the report, and is not thrown. */
  async up(options: UpOptions = {}): Promise<RunReport> {
    checkOptions('up', options);
    return this.#fromManifest('up', options);
  }

  /** Destroys a manifest's instances, dependants first. */
  async down(options: ManifestOptions = {}): Promise<RunReport> {
    checkOptions('down', options);
    return this.#fromManifest('down', options);
  }

  /** Applies one change to every live instance with these labels, in waves. */
  async rollout(options: RolloutOptions): Promise<RunReport> {
    checkOptions('rollout', options);
    const { rolloutRequest } = await import('./fleet/rollout-steps.js');
    return this.#start(await rolloutRequest(this.session, options), options);
  }

  /** An `up`, `down` or `rollout`, by its id. */
  run(id: string): FleetRun {
    return new FleetRun(this.session, id);
  }

  /** Every `up`, `down` and `rollout` that gc has kept, oldest first. It reads only the store. */
  runs(): Promise<RunSummary[]> {
    return listRuns(this.session);
  }

  async #fromManifest(kind: 'up' | 'down', options: UpOptions): Promise<RunReport> {
    const { manifestRequest } = await import('./fleet/manifest-steps.js');
    return this.#start(
      await manifestRequest(this.session, kind, options.file ?? 'tempeh.yaml', options.takeOver),
      options,
    );
  }

  async #start(request: Request, options: RunOptions): Promise<RunReport> {
    return (await import('../service/fleet/start.js')).startRun(this.session, request, options);
  }

  /** Removes old logs, journals and unused blobs. Every state version stays, and operations may run meanwhile. */
  async gc(options: GcOptions = {}): Promise<GcReport> {
    checkOptions('gc', options);
    return (await import('../store/gc.js')).collectGarbage(this.session.store, options);
  }

  /** Encrypts the store with a new key, or carries on a rotation that has yet to retire the old one. */
  async rotateKey(options: RotateOptions = {}): Promise<Rotation> {
    checkOptions('rotateKey', options);
    const { store, settings, notice } = this.session;
    return (await import('../store/rotate.js')).rotateKey(store, settings, options, notice);
  }

  /**
   * Takes back every request that has no answer, and sends no more. Returns nothing if none was ever made.
   * @internal
   */
  async withdrawRequests(): Promise<Withdrawn[] | undefined> {
    const { session } = this;
    const open = session.requests.close();
    return session.requests.any ? Promise.all(open.map((asked) => withdraw(session, asked))) : undefined;
  }

  /** Drops the connections. A script ends without it. */
  close(): Promise<void> {
    return this.session.close();
  }
}
