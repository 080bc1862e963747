import type { RunOptions } from '../client/fleet/types.js';
import type { FleetRun, Plan, Review, RunEvent, RunReport, Tempeh } from '../index.js';
import { TempehError } from '../model/errors.js';
import { isUnderWay } from '../model/fleet/run.js';
import { withTempeh } from './connect.js';
import { renderPlan } from './render/plan.js';
import { renderReview } from './render/review.js';
import { renderReport } from './render/run.js';
import { RunLines } from './render/run-progress.js';
import { print, report, say } from './terminal.js';

/** Of more groups than this, the plans in full would bury the summary. */
const PLANS_SHOWN = 10;
const NOTHING_CHANGED = 'Stopped. Nothing was changed.';

/** A run that this command asks for, and what its user has said so far. */
export interface OwnRun {
  showsPlans: boolean;
  approved: boolean;
  declined: boolean;
}

export interface WatchFlags {
  json?: boolean;
  markdown?: boolean;
  dryRun?: boolean;
  detailedExitcode?: boolean;
  own?: OwnRun;
}

/** Shows a run as it goes and then its result, and makes Ctrl-C safe. */
export function watchingRun(
  flags: WatchFlags,
  work: (tempeh: Tempeh, watch: { onEvent: RunOptions['onEvent']; signal: AbortSignal }) => Promise<RunReport>,
): Promise<void> {
  return withTempeh(async (tempeh) => {
    const { own } = flags;
    const leave = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => leave.abort());
    const isForProgram = Boolean(flags.json || flags.markdown);
    const show = isForProgram ? say : print;
    const progress = new RunLines({ reasons: isForProgram });
    let [id, joined] = ['', false];
    const onEvent = async (event: RunEvent) => {
      if (event.type === 'started') [id, joined] = [event.id, Boolean(event.joined)];
      // Someone else may have approved it.
      if (event.type === 'wave' && own) own.approved = true;
      if (event.type === 'review') {
        if (own?.showsPlans) await showPlans(event.review, (name) => tempeh.run(id).plan(name), show);
        show(`\n${renderReview(event.review)}`);
        if (event.review.approvals?.missing && !flags.dryRun) say(`\nEach approver runs: tempeh rollout approve ${id}`);
      }
      const line = progress.describe(event);
      if (line !== undefined) say(line);
    };
    const result = await work(tempeh, { onEvent, signal: leave.signal }).catch(async (error) => {
      // Such an error may say that the run could not be called off.
      if (!leave.signal.aborted || (error instanceof TempehError && error.code === 'unavailable')) throw error;
      throw new TempehError(
        'cancelled',
        id ? await stopWatching(tempeh.run(id), joined ? undefined : own) : NOTHING_CHANGED,
      );
    });
    await report(flags, result, () => result.markdown ?? `\n${renderEnd(result, own)}`);
    if (!result.ok && !isUnderWay(result)) process.exitCode = 1;
    else if (flags.detailedExitcode && hasChanges(result.review)) process.exitCode = 2;
  });
}

const hasChanges = (review: Review | null) => Boolean(review && review.waves.length + review.restated.length > 0);

function renderEnd(result: RunReport, own: OwnRun | undefined): string {
  if (result.status === 'awaiting-approval')
    return `It awaits approval. To give that: tempeh rollout approve ${result.id}`;
  if (isUnderWay(result)) return `Started. Follow it with: tempeh rollout watch ${result.id}`;
  return renderReport(result, { declined: own?.declined });
}

async function showPlans(
  { groups }: Review,
  planOf: (name: string) => Promise<Plan | null>,
  show: (text: string) => void,
) {
  for (const [name = '', ...others] of groups.slice(0, PLANS_SHOWN).map(({ instances }) => instances)) {
    const plan = await planOf(name);
    const alike = others.length > 0 ? `, and ${others.length} more like it with their own values` : '';
    // The review that follows has every instance's warnings.
    if (plan) show(`\nThe plan of ${name}${alike}:\n\n${renderPlan({ ...plan, warnings: [] })}`);
  }
  if (groups.length > PLANS_SHOWN) show('\nFor any other plan: tempeh rollout status --plan NAME');
}

/** Cancels the command's own run if that has yet to begin applying, and says what remains. */
async function stopWatching(run: FleetRun, own: OwnRun | undefined): Promise<string> {
  if (own && (await run.status()).status === 'planning') await run.cancel();
  const now = await run.status();
  const { id, review } = now;
  if (isUnderWay(now) && now.status !== 'cancelling') {
    return `Stopped watching. The run carries on without this command.\nFollow it with \`tempeh rollout watch ${id}\`, or end it with \`tempeh rollout cancel ${id}\`.`;
  }
  if (!review || (own && !own.approved)) return NOTHING_CHANGED;
  return 'Stopped. No more instances start, and applies under way will finish. Running it again skips what is done.';
}
