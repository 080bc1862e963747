import type { Session } from '../client/session.js';
import { describeSchedule, syncSchedule } from '../client/temporal-schedules.js';
import { invalid } from '../model/errors.js';
import { checkName, matchesLabels } from '../model/names.js';
import {
  gapBetweenChecks,
  type NamedFinding,
  SWEEP_PAGE,
  type SweepSummary,
  summariseSweep,
  sweepResultOf,
} from '../model/sweep.js';
import { listRecords } from '../store/records.js';
import { readSchedule, removeSweeps, SweepFiles } from '../store/schedules.js';
import { type CheckRequest, checkInstance } from './check-instance.js';
import { guarded, heartbeating } from './guard.js';

export interface SweepId {
  schedule: string;
  /** Also the id of each of its checks, so that asking twice runs one. */
  sweep: string;
}

/** How a sweep goes about its instances, whose names are in the store. */
export interface SweepPlan {
  pages: number;
  concurrency: number;
  gapMs: number;
  timeoutMs: number;
}

/** The activities of `scheduledRefresh`, for the shared queue. Each can be repeated. */
export function sweepActivities(session: Session) {
  const { store } = session;
  const filesOf = ({ schedule, sweep }: SweepId) => new SweepFiles(store, schedule, sweep);

  /** Returns nothing for a schedule that has been removed. */
  async function beginSweep(id: SweepId & { revision?: number | undefined }): Promise<SweepPlan | undefined> {
    const stored = await readSchedule(store, checkName(id.schedule, 'schedule id'));
    if (!stored) throw invalid(`The store has no schedule ${id.schedule}. Create it with \`tempeh schedule set\`.`);
    const temporal = await session.temporal();
    if (stored.revision !== id.revision) await syncSchedule(temporal, store, id.schedule);
    if (!stored.spec) return undefined;

    const { instance, labels, concurrency, spreadMs, timeoutMs } = stored.spec;
    const { length } = await filesOf(id).writeNames(instance ? [instance] : await liveInstances(labels));
    const times = (await describeSchedule(temporal, id.schedule))?.info.nextActionTimes ?? [];
    const untilNextMs = Number(times.find((time) => Number(time) > Date.now()) ?? 0) - Date.now();
    const gapMs = gapBetweenChecks(length, spreadMs, untilNextMs);
    return { pages: Math.ceil(length / SWEEP_PAGE), concurrency, gapMs, timeoutMs };
  }

  async function liveInstances(labels: Record<string, string>): Promise<string[]> {
    return (await listRecords(store))
      .filter(({ life, settings }) => life === 'live' && matchesLabels(settings.labels, labels))
      .map(({ name }) => name);
  }

  async function endSweep({ startedAt, ...id }: SweepId & { startedAt: string }): Promise<SweepSummary> {
    const files = filesOf(id);
    const result = await files.conclude(sweepResultOf(await files.readFindings(), startedAt, new Date().toISOString()));
    if (!(await readSchedule(store, id.schedule))?.spec) await removeSweeps(store, id.schedule);
    return summariseSweep(result);
  }

  const activities = {
    beginSweep: (id: Parameters<typeof beginSweep>[0]) => heartbeating(() => beginSweep(id)),
    readSweepPage: ({ page, ...id }: SweepId & { page: number }) =>
      heartbeating(async () => (await filesOf(id).readNames()).slice(page * SWEEP_PAGE, (page + 1) * SWEEP_PAGE)),
    checkInstance: (request: CheckRequest) => heartbeating((signal) => checkInstance(session, request, signal)),
    saveSweepPage: ({ page, findings, ...id }: SweepId & { page: number; findings: NamedFinding[] }) =>
      heartbeating(() => filesOf(id).writeFindings(page, findings)),
    endSweep: (id: Parameters<typeof endSweep>[0]) => heartbeating(() => endSweep(id)),
  };
  return guarded(activities, ({ code }) => code === 'unavailable');
}

export type SweepActivities = ReturnType<typeof sweepActivities>;
