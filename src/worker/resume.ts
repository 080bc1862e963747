import type { Temporal } from '../client/temporal.js';
import { syncSchedule } from '../client/temporal-schedules.js';
import { messageOf } from '../model/errors.js';
import { listRecords } from '../store/records.js';
import { listScheduleIds } from '../store/schedules.js';
import type { Store } from '../store/store.js';
import type { Log } from './runtime.js';

/**
 * Starts the workflows that must run with nobody asking, in case Temporal is new: those with an operation under
 * way or an expiry. Any other starts from its record when it is next used.
 */
export async function resumeInstances(temporal: Temporal, store: Store, log: Log): Promise<void> {
  try {
    for (const { name, running, settings } of await listRecords(store)) {
      if (running || settings.expiry) await temporal.resume(name);
    }
  } catch (error) {
    log('warn', 'Instances could not be resumed from the store', { cause: messageOf(error) });
  }
}

/** Makes Temporal's Schedules agree with the store: a new Temporal lacks them, and an old copy has removed ones. */
export async function resumeSchedules(temporal: Temporal, store: Store, log: Log): Promise<void> {
  const warn = (schedule?: string) => (error: unknown) =>
    log('warn', 'Schedules could not be restored from the store', { schedule, cause: messageOf(error) });
  for (const id of (await listScheduleIds(store).catch(warn())) ?? []) {
    await syncSchedule(temporal, store, id).catch(warn(id));
  }
}
