import { Client, type ConnectOptions, openSession } from './client/client.js';
import type { Check } from './model/check.js';

export type { ConnectOptions } from './client/client.js';
export type {
  ApplyOptions,
  DestroyOptions,
  Instance,
  PlanOptions,
  RecoverOptions,
  RefreshOptions,
} from './client/instance.js';
export type { Schedule, Schedules } from './client/schedules.js';
export type {
  ApplyResult,
  HistoryEntry,
  InstanceStatus,
  InstanceSummary,
  LogEvent,
  Plan,
  RefreshResult,
  SettingsOptions,
} from './client/types.js';
export type { Change, Drift } from './model/changes.js';
export { type ErrorCode, TempehError } from './model/errors.js';
export type { ScheduleOptions } from './model/schedule.js';
export type { Status } from './model/status.js';
export type { SweepResult } from './model/sweep.js';
export type { GcOptions, GcReport } from './store/gc.js';
export type { RotateOptions, Rotation } from './store/rotate.js';

/** The library's entry point. Everything that the CLI does, it does through this. */
export class Tempeh extends Client {
  /** Opens the store. Temporal is reached when an operation first needs it. */
  static async connect(options: ConnectOptions = {}): Promise<Tempeh> {
    const session = await openSession(options, async (owner, target) => {
      // The server may fail to start while the worker loads. The worker reports that.
      target.catch(() => undefined);
      return (await import('./worker/own-worker.js')).startOwnWorker(owner, target);
    });
    return new Tempeh(session);
  }

  /** Checks the engine, Temporal, workers, store, key and disk. It reports what is wrong rather than throwing. */
  static async doctor(options: ConnectOptions = {}): Promise<Check[]> {
    return (await import('./worker/doctor.js')).runChecks(options.env ?? process.env);
  }
}
