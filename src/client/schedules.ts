import type { ReasonOption } from '../model/options.js';
import type { ScheduleOptions } from '../model/schedule.js';
import type { Schedule } from '../service/types.js';
import type { Connection } from './connection.js';

/** Drift checks on a schedule: `tempeh.schedules`. The store has each schedule, and Temporal a copy that runs it. */
export class Schedules {
  readonly #to: Connection;

  /** @internal */
  constructor(connection: Connection) {
    this.#to = connection;
  }

  /** Creates a schedule, or replaces all of one. */
  async set(id: string, options: ScheduleOptions & ReasonOption): Promise<Schedule> {
    this.#to.checkOptions('schedules.set', options ?? {});
    const { reason, ...schedule } = options ?? {};
    return this.#to.backend.because(reason).setSchedule(id, schedule);
  }

  /** Schedules by id. All but `status` and `nextSweepAt` comes from the store, so it works while Temporal is down. */
  list(): Promise<Schedule[]> {
    return this.#to.backend.listSchedules();
  }

  /** Removes a schedule and ends its sweep. Checks that have begun run to their end. */
  async remove(id: string, options: ReasonOption = {}): Promise<void> {
    this.#to.checkOptions('schedules.remove', options);
    return this.#to.backend.because(options.reason).removeSchedule(id);
  }
}
