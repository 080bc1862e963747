import { invalid, unlessDamaged } from '../model/errors.js';
import { checkName } from '../model/names.js';
import { type Notice, sweepNotice } from '../model/notices.js';
import {
  gapBetweenChecks,
  type NamedFinding,
  SWEEP_PAGE,
  type SweepSummary,
  summariseSweep,
  sweepResultOf,
} from '../model/sweep.js';
import { quickCandidates } from '../service/quick-candidates.js';
import { selectInstances } from '../service/select.js';
import type { Session } from '../service/session.js';
import { describeSchedule, syncSchedule } from '../service/temporal-schedules.js';
import { each } from '../store/each.js';
import { readRecord } from '../store/records.js';
import { readLastSweep, readSchedule, removeSweeps, SweepFiles } from '../store/schedules.js';
import { type CheckRequest, checkInstance, type SweepId } from './check-instance.js';
import { guarded, heartbeating } from './guard.js';

export type { SweepId };

/** How a sweep goes about its instances, whose names are in the store. */
export interface SweepPlan {
  pages: number;
  concurrency: number;
  gapMs: number;
  timeoutMs: number;
}

/** The activities of `scheduledRefresh`, for the shared queue. Each can be repeated. */
export function sweepActivities(session: Session, webhook: boolean) {
  const { store } = session;
  const filesOf = ({ schedule, sweep }: SweepId) => new SweepFiles(store, schedule, sweep);

  /** Returns nothing for a schedule that has been removed. */
  async function beginSweep(id: SweepId & { revision?: number | undefined }): Promise<SweepPlan | undefined> {
    const stored = await readSchedule(store, checkName(id.schedule, 'schedule id'));
    if (!stored) throw invalid(`The store has no schedule ${id.schedule}. Create it with \`tempeh schedule set\`.`);
    const temporal = await session.link.temporal();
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
    const { records, damaged } = await selectInstances(store, { labels, live: true });
    // Any damaged one may be this schedule's, and its check fails with the cause.
    return [...records, ...damaged].map(({ name }) => name).sort();
  }

  /** `error` is what cut the sweep short. A fault is told to the webhook once, however many sweeps meet it. */
  async function endSweep({
    startedAt,
    error,
    ...id
  }: SweepId & { startedAt: string; error?: string }): Promise<SweepSummary & { notice?: Notice }> {
    const files = filesOf(id);
    const findings = await unlessDamaged(files.readFindings(), () => []);
    const found = sweepResultOf(findings, startedAt, new Date().toISOString());
    const fault = error ?? (await unreadableAmong(found.failed));
    const told = (await readLastSweep(store, id.schedule))?.error;
    const result = await files.conclude({ ...found, ...(fault && { error: fault }) });
    if (!(await unlessDamaged(readSchedule(store, id.schedule), () => ({ spec: true })))?.spec)
      await removeSweeps(store, id.schedule);
    const notice = webhook && fault && fault !== told ? sweepNotice(id, result.endedAt) : undefined;
    return { ...summariseSweep(result), notice };
  }

  /** An instance's own workflow tells of its other failures. */
  async function unreadableAmong(failed: { name: string }[]): Promise<string | undefined> {
    const names = await each(failed, ({ name }) =>
      unlessDamaged(
        readRecord(store, name).then(() => []),
        () => [name],
      ),
    );
    const damaged = names.flat();
    return damaged.length > 0
      ? `These instances have a damaged record, and were not checked: ${damaged.slice(0, 20).join(', ')}.`
      : undefined;
  }

  async function readPage({ page, ...id }: SweepId & { page: number }): Promise<string[]> {
    return (await filesOf(id).readNames()).slice(page * SWEEP_PAGE, (page + 1) * SWEEP_PAGE);
  }

  /** A page's instances, and those of them that can be checked quickly. */
  async function sortPage(id: SweepId & { page: number }) {
    const names = await readPage(id);
    return { names, quick: await quickCandidates(session, names) };
  }

  const activities = {
    beginSweep: (id: Parameters<typeof beginSweep>[0]) => heartbeating(() => beginSweep(id)),
    readSweepPage: (id: Parameters<typeof readPage>[0]) => heartbeating(() => readPage(id)),
    sortSweepPage: (id: Parameters<typeof sortPage>[0]) => heartbeating(() => sortPage(id)),
    checkInstance: (request: CheckRequest) => heartbeating((signal) => checkInstance(session, request, signal)),
    saveSweepPage: ({ page, findings, ...id }: SweepId & { page: number; findings: NamedFinding[] }) =>
      heartbeating(() => filesOf(id).writeFindings(page, findings)),
    endSweep: (id: Parameters<typeof endSweep>[0]) => heartbeating(() => endSweep(id)),
  };
  return guarded(activities, ({ code }) => code === 'unavailable');
}

export type SweepActivities = ReturnType<typeof sweepActivities>;
