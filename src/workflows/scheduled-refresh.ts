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
interface Progress {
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
  progress?: Progress;
}): Promise<SweepSummary | undefined> {
  if (!isName(start?.schedule)) {
    throw asRejection(new TempehError('invalid-input', 'Start scheduledRefresh with {"schedule": ID}.'));
  }
  const { schedule, revision } = start;
  const progress = start.progress ?? (await begin(schedule, revision));
  if (!progress) return undefined;
  const { sweep, startedAt, plan, page } = progress;
  const id = { schedule, sweep };

  if (page < plan.pages) {
    setCurrentDetails(`Checking page ${page + 1} of ${plan.pages}.`);
    const findings = await checkAll(id, await readSweepPage({ ...id, page }), plan);
    await saveSweepPage({ ...id, page, findings });
  }
  if (page + 1 >= plan.pages) return endSweep({ ...id, startedAt });
  return continueAsNew<typeof scheduledRefresh>({ schedule, progress: { ...progress, page: page + 1 } });
}

async function begin(schedule: string, revision: number | undefined): Promise<Progress | undefined> {
  const startedAt = now();
  // It sorts by time, to the millisecond, which is how the store tells the last sweep.
  const sweep = `${startedAt.replace(/\D/g, '')}-${workflowInfo().runId.slice(-10)}`;
  const plan = await beginSweep({ schedule, sweep, revision });
  return plan && { format: 1, sweep, startedAt, plan, page: 0 };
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
