import { Client, type ConnectOptions, noticeOf, openSession } from './client/client.js';
import type { Connection } from './client/connection.js';
import { type Login, serverOf } from './client/login-file.js';
import type { CheckOptions } from './client/options.js';
import type { Check } from './model/check.js';
import { invalid } from './model/errors.js';
import type { EngineName } from './model/spec.js';
import type { Backend } from './service/backend.js';

export type { AdoptOptions } from './client/adopt.js';
export type { ConnectOptions } from './client/client.js';
export type { ExportOptions, ExportResult } from './client/export.js';
export type { AdoptManifestOptions } from './client/fleet/adopt-manifest.js';
export type { FleetRun } from './client/fleet/run.js';
export type { ManifestOptions, RolloutOptions, UndoOptions, UpOptions } from './client/fleet/types.js';
export type {
  ApplyOptions,
  DestroyOptions,
  Instance,
  PlanOptions,
  RecoverOptions,
  RefreshOptions,
  RollbackOptions,
} from './client/instance.js';
export type { StateEditOptions } from './client/instance-state.js';
export type { Schedules } from './client/schedules.js';
export type { Sessions, Tokens } from './client/tokens.js';
export type { ApplyResult } from './client/types.js';
export type { Grant, Identity, NewToken, Role, SessionSummary, TokenOptions, TokenSummary } from './model/access.js';
export type { AuditEntry, AuditQuery } from './model/audit.js';
export type { Change, Drift } from './model/changes.js';
export { type ErrorCode, TempehError } from './model/errors.js';
export type { SettingsOptions } from './model/instance-settings.js';
export type { SpecSummary } from './model/inventory.js';
export type { Approvals } from './model/record.js';
export type { ScheduleOptions } from './model/schedule.js';
export type { StateEditChange } from './model/state-edit.js';
export type { Status } from './model/status.js';
export type { SweepResult } from './model/sweep.js';
export type { AdoptedInstance, AdoptionReport } from './service/adoption/types.js';
export type { GcOptions, GcReport, RotateOptions, Rotation } from './service/backend.js';
export type { Review, RunEvent, RunReport, RunSummary } from './service/fleet/types.js';
export type {
  AdoptResult,
  CheckedInstance,
  CheckQuery,
  FieldCount,
  HistoryEntry,
  InstanceStatus,
  InstanceSummary,
  LogEvent,
  Plan,
  RefreshResult,
  Schedule,
  SearchHit,
  SpecChange,
  StateEditResult,
} from './service/types.js';

/** The library's entry point. Everything that the CLI does, it does through this. */
export class Tempeh extends Client {
  /** Goes through the server that `TEMPEH_URL` or a login names, or else opens the store. */
  static async connect(options: ConnectOptions = {}): Promise<Tempeh> {
    return Tempeh.open(options, { checkOptions: await Tempeh.loadOptionChecks(), secretsInResults: true });
  }

  /**
   * For a caller whose options the compiler has checked, which need not wait for the checks to load, and which
   * has no use for the sensitive outputs of an apply.
   * @internal
   */
  static async open(
    options: ConnectOptions,
    { checkOptions = () => undefined, secretsInResults = false }: Partial<Connection> = {},
  ): Promise<Tempeh> {
    checkOptions('connect', options);
    const { env = process.env } = options;
    const server = await serverOf(env);
    const backend = await (server ? throughServer(server, env, noticeOf(options)) : directly(options));
    return new Tempeh({ backend, env, checkOptions, secretsInResults });
  }

  /** @internal */
  static async loadOptionChecks(): Promise<CheckOptions> {
    return (await import('./client/options.js')).checkOptions;
  }

  /** TypeScript source for a module's inputs and outputs. Its `Module` is the type that `instance` takes. */
  static async types(
    module: string,
    options: ConnectOptions & { version?: string | undefined; engine?: EngineName | undefined } = {},
  ): Promise<string> {
    (await Tempeh.loadOptionChecks())('types', options);
    const { version, engine = 'tofu', env = process.env, onNotice: notice = () => undefined } = options;
    const { typesOfFolder } = await import('./client/module-types.js');
    if ((await import('./formats/module/source.js')).isLocalSource(module)) {
      if (version !== undefined)
        throw invalid('--module-version is for a registry module. A local folder has no version.');
      return typesOfFolder(module, engine);
    }
    const { withDownloadedModule } = await import('./worker/download-module.js');
    return withDownloadedModule({ source: module, version, engine, env, notice }, (dir) => typesOfFolder(dir, engine));
  }

  /** Checks the engine, Temporal, workers, store, key and disk. It reports what is wrong rather than throwing. */
  static async doctor(options: ConnectOptions = {}): Promise<Check[]> {
    (await Tempeh.loadOptionChecks())('doctor', options);
    const { env = process.env } = options;
    const ofServer = await (await import('./client/http/doctor.js')).checkServer(env, noticeOf(options));
    return ofServer ?? (await import('./worker/doctor.js')).runChecks(env);
  }
}

async function throughServer(login: Login, env: NodeJS.ProcessEnv, notice: (text: string) => void): Promise<Backend> {
  const [{ httpBackend }, { ServerLink }] = await Promise.all([
    import('./client/http/backend.js'),
    import('./client/http/server.js'),
  ]);
  return httpBackend(new ServerLink(login, env, notice));
}

/** Temporal is reached when an operation first needs it. */
async function directly(options: ConnectOptions): Promise<Backend> {
  const [{ localBackend }, session] = await Promise.all([
    import('./service/local-backend.js'),
    openSession(options, async (owner, target) => {
      // The server may fail to start while the worker loads. The worker reports that.
      target.catch(() => undefined);
      return (await import('./worker/own-worker.js')).startOwnWorker(owner, target);
    }),
  ]);
  return localBackend(session);
}
