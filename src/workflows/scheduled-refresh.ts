import {
  ActivityFailure,
  condition,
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
import { inBatches, type QuickBatch } from '../model/quick-check.js';
import { type Finding, failed, type NamedFinding, type SweepSummary } from '../model/sweep.js';
import { asRejection, failureOf } from './failures.js';
import { now } from './instance.js';
import { sendNotice } from './notify-webhook.js';
import { reportsFailedSweeps, sweepsQuickly } from './patches.js';
import { NO_LIMIT } from './proxies.js';
import { batchChecker } from './quick-check.js';

/** How long a dead worker holds up a sweep. */
const HEARTBEAT = '30 seconds';

/** A sweep with longer gaps than this is spread out to spare an API, so its quick checks go only in pairs. */
const EVEN_FROM_MS = 1000;

/** They need only the store and Temporal, and without those there is nothing to do but wait. */
const { beginSweep, readSweepPage, sortSweepPage, saveSweepPage, endSweep } = proxyActivities<SweepActivities>({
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
      const sorted = sweepsQuickly()
        ? await sortSweepPage({ ...id, page })
        : { names: await readSweepPage({ ...id, page }), quick: [] };
      const findings = await checkAll(id, sorted, plan);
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

/** One full check, or a batch of quick ones. It takes `gaps` of the sweep's spread. */
type Work = { gaps: number } & ({ name: string } | QuickBatch);

/** Runs at most `concurrency` checks at once, and starts them `gapMs` apart. Any that is not clean gets a full one next. */
async function checkAll(
  id: SweepId,
  { names, quick }: Awaited<ReturnType<typeof sortSweepPage>>,
  plan: SweepPlan,
): Promise<NamedFinding[]> {
  const { concurrency, gapMs, timeoutMs } = plan;
  const findings = new Map<string, NamedFinding>();
  const batches = inBatches(quick, concurrency, gapMs < EVEN_FROM_MS ? undefined : 2);
  const batched = new Set(quick.map(({ name }) => name));
  const waiting: Work[] = [
    ...batches.map((batch) => ({ ...batch, gaps: batch.names.length })),
    ...names.flatMap((name) => (batched.has(name) ? [] : { name, gaps: 1 })),
  ];
  let [nextStart, batchesLeft] = [0, batches.length];

  const checkBatch = batchChecker();
  const perform = async (work: Work) => {
    if ('name' in work) return void findings.set(work.name, { name: work.name, ...(await check(id, work.name, plan)) });
    const { pool, names } = work;
    const clean = await checkBatch({ sweep: id.sweep, pool, names, timeoutMs });
    for (const name of clean) findings.set(name, { name, outcome: 'clean', quick: true });
    waiting.unshift(...names.flatMap((name) => (clean.includes(name) ? [] : { name, gaps: 0 })));
    batchesLeft -= 1;
  };
  const lane = async () => {
    while (waiting.length > 0 || batchesLeft > 0) {
      const work = waiting.shift();
      if (!work) await condition(() => waiting.length > 0 || batchesLeft === 0);
      else {
        const startAt = work.gaps > 0 ? Math.max(nextStart, Date.now()) : 0;
        if (work.gaps > 0) nextStart = startAt + work.gaps * gapMs;
        if (startAt > Date.now()) await sleep(startAt - Date.now());
        await perform(work);
      }
    }
  };
  await Promise.all(Array.from({ length: concurrency }, lane));
  return names.flatMap((name) => findings.get(name) ?? []);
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
