import {
  ActivityFailure,
  continueAsNew,
  isCancellation,
  proxyActivities,
  setCurrentDetails,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { SweepActivities, SweepId, SweepPlan } from '../activities/sweep.js';
import { TempehError } from '../model/errors.js';
import { isName } from '../model/names.js';
import { type Finding, failed, type NamedFinding, type SweepSummary } from '../model/sweep.js';
import { asRejection, failureOf } from './failures.js';
import { now } from './instance.js';
import { sendNotice } from './notify-webhook.js';
import { reportsFailedSweeps } from './patches.js';
import { NO_LIMIT } from './proxies.js';

/** How long a dead worker holds up a sweep. */
const HEARTBEAT = '30 seconds';

/** They need only the store and Temporal, and without those there is nothing to do but wait. */
const { beginSweep, readSweepPage, saveSweepPage, endSweep } = proxyActivities<SweepActivities>({
  startToCloseTimeout: NO_LIMIT,
  heartbeatTimeout: HEARTBEAT,
  retry: { initialInterval: '1 second', maximumInterval: '30 seconds' },
});

/** What one run hands to the next. */
interface Position {
  format: 1;
  sweep: string;
  startedAt: string;
  plan: SweepPlan;
  page: number;
}

/**
 * One sweep of a schedule: it has each of the schedule's instances checked for drift. A run takes one page
 * of them, so its history does not grow with the fleet. It returns nothing if the schedule has been removed.
 */
export async function scheduledRefresh(start: {
  schedule: string;
  revision?: number;
  progress?: Position;
}): Promise<SweepSummary | undefined> {
  if (!isName(start?.schedule)) {
    throw asRejection(new TempehError('invalid-input', 'Start scheduledRefresh with {"schedule": ID}.'));
  }
  const { schedule, revision } = start;
  const startedAt = start.progress?.startedAt ?? now();
  // It sorts by time, to the millisecond, which is how the store tells the last sweep.
  const sweep = start.progress?.sweep ?? `${startedAt.replace(/\D/g, '')}-${workflowInfo().runId.slice(-10)}`;
  const id = { schedule, sweep };
  const page = start.progress?.page ?? 0;

  let plan: SweepPlan | undefined;
  try {
    plan = start.progress?.plan ?? (await beginSweep({ ...id, revision }));
    if (plan && page < plan.pages) {
      setCurrentDetails(`Checking page ${page + 1} of ${plan.pages}.`);
      const findings = await checkAll(id, await readSweepPage({ ...id, page }), plan);
      await saveSweepPage({ ...id, page, findings });
    }
  } catch (error) {
    if (!isCancellation(error) && reportsFailedSweeps())
      await end({ ...id, startedAt, error: failureOf(error).message });
    throw error;
  }
  if (!plan) return undefined;
  if (page + 1 >= plan.pages) return end({ ...id, startedAt });
  return continueAsNew<typeof scheduledRefresh>({
    schedule,
    progress: { format: 1, sweep, startedAt, plan, page: page + 1 },
  });
}

async function end(request: Parameters<typeof endSweep>[0]): Promise<SweepSummary> {
  const { notice, ...summary } = await endSweep(request);
  if (notice) await sendNotice(notice);
  return summary;
}

/** Runs at most `concurrency` checks at once, and starts them at least `gapMs` apart. */
async function checkAll(id: SweepId, names: string[], plan: SweepPlan): Promise<NamedFinding[]> {
  const findings: NamedFinding[] = [];
  const waiting = names.entries();
  let nextStart = 0;
  const lane = async () => {
    for (const [index, name] of waiting) {
      const startAt = Math.max(nextStart, Date.now());
      nextStart = startAt + plan.gapMs;
      if (startAt > Date.now()) await sleep(startAt - Date.now());
      findings[index] = { name, ...(await check(id, name, plan)) };
    }
  };
  await Promise.all(Array.from({ length: plan.concurrency }, lane));
  return findings;
}

/** Whatever happens to one instance, the sweep goes on. */
async function check(id: SweepId, name: string, { timeoutMs }: SweepPlan): Promise<Finding> {
  const { checkInstance } = proxyActivities<SweepActivities>({
    summary: name,
    // The activity keeps to the timeout by itself, and needs a little longer to stop the check.
    startToCloseTimeout: timeoutMs + 120_000,
    heartbeatTimeout: HEARTBEAT,
    retry: { initialInterval: '1 second', maximumAttempts: 4 },
  });
  try {
    return await checkInstance({ ...id, name, timeoutMs });
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    return failed(failureOf(error).message);
  }
}
