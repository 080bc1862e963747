import { hostname, userInfo } from 'node:os';
import type { Identity } from '../model/access.js';
import type { AuditEntry, AuditQuery } from '../model/audit.js';
import { invalid } from '../model/errors.js';
import type { Withdrawn } from '../model/fate.js';
import { checkName } from '../model/names.js';
import type { AnyModule, Credentials, ModuleTypes, ReasonOption } from '../model/options.js';
import { printable } from '../model/printable.js';
import { readSettings } from '../model/settings.js';
import type { AdoptionReport } from '../service/adoption/types.js';
import type { GcOptions, GcReport, RotateOptions, Rotation } from '../service/backend.js';
import type { RunReport, RunSummary } from '../service/fleet/types.js';
import type { BringWorker } from '../service/own-worker.js';
import type { Session } from '../service/session.js';
import type {
  CheckedInstance,
  CheckQuery,
  FieldCount,
  InstanceSummary,
  ListFilter,
  ListOptions,
  RefreshedInstance,
  SearchHit,
  SearchOptions,
} from '../service/types.js';
import { because, type Connection } from './connection.js';
import type { AdoptManifestOptions } from './fleet/adopt-manifest.js';
import { FleetRun, startRun } from './fleet/run.js';
import type { ManifestOptions, RolloutOptions, UpOptions } from './fleet/types.js';
import { Instance, type RefreshOptions } from './instance.js';
import { ModuleCopies } from './modules.js';
import { Schedules } from './schedules.js';
import { readInput } from './spec.js';
import { locatorFor } from './temporal-target.js';
import { Sessions, Tokens } from './tokens.js';

export interface ConnectOptions {
  /** Where the `TEMPEH_*` and `TEMPORAL_*` settings are read. `process.env` by default. */
  env?: NodeJS.ProcessEnv | undefined;
  /** Hears of installs and waits. By default they go to standard error. */
  onNotice?: ((text: string) => void) | undefined;
}

export type RefreshManyOptions = Credentials &
  Pick<RefreshOptions, 'targets' | 'reason'> & { labels: Record<string, string> };

export const noticeOf = ({ onNotice }: ConnectOptions): ((text: string) => void) =>
  onNotice ?? ((text) => void process.stderr.write(`${printable(text)}\n`));

/** Opens the store that the environment names, for a Backend in this process. */
export async function openSession(
  { env = process.env, onNotice }: ConnectOptions,
  bringWorker: BringWorker,
  locate = locatorFor,
): Promise<Session> {
  const settings = readSettings(env);
  const notice = noticeOf({ onNotice });
  const by = (env.TEMPEH_USER || `${userName()}@${hostname()}`).replace(/\p{Cc}/gu, ' ').slice(0, 200);
  return (await import('../service/session.js')).openSession({
    ...{ settings, by, notice, bringWorker },
    locatorFor: (store) => locate(settings, store, notice),
  });
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return `uid${process.getuid?.()}`;
  }
}

/** All that the library does without loading a worker. */
export class Client {
  /** @internal */
  readonly connection: Connection;

  /** @internal */
  constructor(connection: Connection) {
    this.connection = connection;
  }

  /** Drift checks on a schedule. */
  get schedules(): Schedules {
    return new Schedules(this.connection);
  }

  /** Tokens for `tempeh serve`. */
  get tokens(): Tokens {
    return new Tokens(this.connection);
  }

  /** Who is signed in to `tempeh serve`. */
  get sessions(): Sessions {
    return new Sessions(this.connection);
  }

  /** Who this client acts as, and what it may do. */
  whoami(): Promise<Identity> {
    return this.connection.backend.whoami();
  }

  instance<M extends ModuleTypes = AnyModule>(name: string): Instance<M> {
    return new Instance<M>(this.connection, name);
  }

  /** Instances by name, destroyed ones included. It reads only the store. */
  async list(options: ListOptions = {}): Promise<InstanceSummary[]> {
    this.connection.checkOptions('list', options);
    return this.connection.backend.list(options);
  }

  /** How many instances have each value of a field, the commonest first. It reads only the store. */
  async countBy(field: string, filter: ListFilter = {}): Promise<FieldCount[]> {
    if (typeof field !== 'string') throw invalid('countBy() takes the name of a field, such as "moduleDigest".');
    this.connection.checkOptions('countBy', filter);
    return this.connection.backend.countBy(field, filter);
  }

  /** The managed resources whose id, name, address or type holds the text. It never matches a sensitive value. */
  async search(text: string, options: SearchOptions = {}): Promise<SearchHit[]> {
    if (typeof text !== 'string') throw invalid('search() takes the text to look for, as a string.');
    this.connection.checkOptions('search', options);
    return this.connection.backend.search(text, options);
  }

  /** Who asked for what, and what became of it, oldest first. It reads only the store. */
  async audit(query: AuditQuery = {}): Promise<AuditEntry[]> {
    this.connection.checkOptions('audit', query);
    if (query.instance !== undefined) checkName(query.instance);
    return this.connection.backend.audit(query);
  }

  /** Refreshes every live instance with these labels, side by side. One that fails does not stop the others. */
  async refresh(options: RefreshManyOptions): Promise<RefreshedInstance[]> {
    this.connection.checkOptions('tempeh.refresh', options);
    const { backend } = because(this.connection, options);
    const input = await readInput(new ModuleCopies(backend), options);
    return backend.refreshMany(options.labels ?? {}, { input, files: {} });
  }

  /** Checks for drift as a schedule would, quickly where it can. One that fails is in the result, and is not thrown. */
  async check(options: CheckQuery & ReasonOption): Promise<CheckedInstance[]> {
    this.connection.checkOptions('tempeh.check', options);
    const { reason, ...query } = options;
    if (query.name !== undefined) checkName(query.name);
    return this.connection.backend.because(reason).check(query);
  }

  /** Plans and applies a manifest's instances in dependency order. One that fails is in the report, and is not thrown. */
  async up(options: UpOptions = {}): Promise<RunReport> {
    this.connection.checkOptions('up', options);
    return this.#fromManifest('up', options);
  }

  /** Takes over the states of a manifest's instances, and plans. One that fails is in the report, and is not thrown. */
  async adopt(options: AdoptManifestOptions & ReasonOption): Promise<AdoptionReport> {
    this.connection.checkOptions('tempeh.adopt', options);
    return (await import('./fleet/adopt-manifest.js')).adoptManifest(because(this.connection, options), options);
  }

  /** Destroys a manifest's instances, dependants first. */
  async down(options: ManifestOptions = {}): Promise<RunReport> {
    this.connection.checkOptions('down', options);
    return this.#fromManifest('down', options);
  }

  /** Applies one change to every live instance with these labels, in waves. */
  async rollout(options: RolloutOptions): Promise<RunReport> {
    this.connection.checkOptions('rollout', options);
    const { rolloutRequest } = await import('./fleet/rollout-steps.js');
    return startRun(this.connection, await rolloutRequest(this.connection.backend, options), options);
  }

  /** An `up`, `down` or `rollout`, by its id. */
  run(id: string): FleetRun {
    return new FleetRun(this.connection, id);
  }

  /** Every `up`, `down` and `rollout` that gc has kept, oldest first. It reads only the store. */
  runs(): Promise<RunSummary[]> {
    return this.connection.backend.listRuns();
  }

  async #fromManifest(kind: 'up' | 'down', options: UpOptions): Promise<RunReport> {
    const { manifestRequest } = await import('./fleet/manifest-request.js');
    const request = await manifestRequest(this.connection, kind, options);
    return startRun(this.connection, request, options);
  }

  /** Removes old logs, journals and unused blobs. Every state version stays, and operations may run meanwhile. */
  async gc(options: GcOptions & ReasonOption = {}): Promise<GcReport> {
    this.connection.checkOptions('gc', options);
    const { reason, ...how } = options;
    return this.connection.backend.because(reason).gc(how);
  }

  /** Encrypts the store with a new key, or carries on a rotation that has yet to retire the old one. */
  async rotateKey(options: RotateOptions & ReasonOption = {}): Promise<Rotation> {
    this.connection.checkOptions('rotateKey', options);
    return this.connection.backend.because(options.reason).rotateKey({ retire: options.retire });
  }

  /**
   * Takes back every request that has no answer, and sends no more. Returns nothing if none was ever made.
   * @internal
   */
  async withdrawRequests(): Promise<Withdrawn[] | undefined> {
    return this.connection.backend.withdrawRequests();
  }

  /** Drops the connections. A script ends without it. */
  close(): Promise<void> {
    return this.connection.backend.close();
  }
}
