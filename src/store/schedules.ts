import { NewerFormat, unlessDamaged } from '../model/errors.js';
import { SCHEDULE_FORMAT, type ScheduleSpec, type StoredSchedule } from '../model/schedule.js';
import { type NamedFinding, type SweepResult, sweepResultOf } from '../model/sweep.js';
import { keys, lastSegment, numbered } from './layout.js';
import type { Store } from './store.js';

/** The latest revision, which may say that the schedule was removed. */
export async function readSchedule(store: Store, id: string): Promise<StoredSchedule | undefined> {
  const latest = (await store.list(keys.scheduleRevisions(id))).at(-1);
  const schedule = latest && (await store.getJson<StoredSchedule>(latest.key));
  if (schedule && schedule.format > SCHEDULE_FORMAT) {
    throw new NewerFormat(`The schedule ${id} has a newer format. Upgrade Tempeh.`);
  }
  return schedule;
}

/** The ids of all schedules, removed ones included. */
export async function listScheduleIds(store: Store): Promise<string[]> {
  return [...new Set((await store.list(keys.schedules)).map(({ key }) => key.split('/')[1] as string))].sort();
}

/** Stores the next revision. Without a spec, it removes the schedule. */
export async function writeSchedule(
  store: Store,
  id: string,
  spec: ScheduleSpec | undefined,
  by: string,
): Promise<StoredSchedule> {
  for (;;) {
    // By its key, so that a damaged schedule can be replaced or removed.
    const revision = Number(lastSegment((await store.list(keys.scheduleRevisions(id))).at(-1)?.key ?? '0')) + 1;
    const schedule: StoredSchedule = { format: SCHEDULE_FORMAT, id, revision, by, at: new Date().toISOString(), spec };
    if (await store.createJson(numbered(keys.scheduleRevisions(id), revision), schedule)) return schedule;
  }
}

export async function readLastSweep(store: Store, id: string): Promise<SweepResult | undefined> {
  // A sweep that ends removes the result before it, possibly between this listing and the read.
  for (;;) {
    const latest = (await store.list(keys.sweeps(id))).findLast(({ key }) => key.endsWith('/result'));
    if (!latest) return undefined;
    const at = new Date(latest.modifiedMs).toISOString();
    const result = await unlessDamaged(store.getJson<SweepResult>(latest.key), ({ message }) => ({
      ...sweepResultOf([], at, at),
      error: message,
    }));
    if (result) return result;
  }
}

export async function removeSweeps(store: Store, id: string): Promise<void> {
  for (const { key } of await store.list(keys.sweeps(id))) await store.delete(key);
}

/** What one sweep keeps in the store. Each key is written once, so each step can be repeated. */
export class SweepFiles {
  readonly #all: string;
  readonly #own: string;

  /** Sweeps' ids sort by time. */
  constructor(
    private readonly store: Store,
    schedule: string,
    sweep: string,
  ) {
    this.#all = keys.sweeps(schedule);
    this.#own = `${this.#all}${sweep}/`;
  }

  /** Returns the names that count, which are those of the first attempt. */
  async writeNames(names: string[]): Promise<string[]> {
    return (await this.store.createJson(`${this.#own}names`, names)) ? names : this.readNames();
  }

  async readNames(): Promise<string[]> {
    return (await this.store.getJson<string[]>(`${this.#own}names`)) ?? [];
  }

  async writeFindings(page: number, findings: NamedFinding[]): Promise<void> {
    await this.store.createJson(numbered(`${this.#own}findings/`, page), findings);
  }

  async readFindings(): Promise<NamedFinding[]> {
    const findings: NamedFinding[] = [];
    for (const { key } of await this.store.list(`${this.#own}findings/`)) {
      findings.push(...((await this.store.getJson<NamedFinding[]>(key)) ?? []));
    }
    return findings;
  }

  /** Stores the result, and removes all else of this sweep and of earlier ones. Returns the result that counts. */
  async conclude(result: SweepResult): Promise<SweepResult> {
    const kept = `${this.#own}result`;
    const first = (await this.store.createJson(kept, result)) ? result : await this.store.getJson<SweepResult>(kept);
    for (const { key } of await this.store.list(this.#all)) if (key < kept) await this.store.delete(key);
    return first ?? result;
  }
}
