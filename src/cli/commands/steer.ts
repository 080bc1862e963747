import type { Command } from 'commander';
import type { RunReport, Tempeh } from '../../index.js';
import { describeMissing } from '../../model/approvals.js';
import { invalid, TempehError } from '../../model/errors.js';
import { isUnderWay } from '../../model/fleet/run.js';
import { withTempeh } from '../connect.js';
import { auditedCommand, command } from '../flags.js';
import { renderPlan } from '../render/plan.js';
import { renderReview } from '../render/review.js';
import { nameRun, renderRunStatus, renderRuns } from '../render/run.js';
import { ask, canAsk, report, say } from '../terminal.js';
import { watchingRun } from '../watch-run.js';

interface Flags {
  json?: boolean;
  reason?: string;
}

const CONTROLS = {
  pause: ['start no more instances for now', 'is paused. Instances under way will finish'],
  resume: ['go on after a pause', 'goes on'],
  cancel: ['start no more instances, and end the run', 'is cancelled. Applies under way will finish'],
} as const;

/** The commands that look at a fleet run, or steer one that is under way. */
export function addSteeringCommands(rollout: Command): void {
  command(rollout, 'list', 'list the runs of `up`, `down` and `rollout`').action((flags: Flags) =>
    withTempeh(async (tempeh) => {
      const runs = await tempeh.runs();
      await report(flags, runs, () => renderRuns(runs));
    }),
  );
  command(rollout, 'status [id]', "show a run's outcomes so far")
    .option('--plan <name>', 'show the plan of one instance instead')
    .option('--markdown', "print it as a pull request's comment")
    .action(status);
  command(rollout, 'watch [id]', 'follow a run to its end').action((id: string | undefined, flags: Flags) =>
    watchingRun(flags, async (tempeh, watch) => (await findRun(tempeh, id)).watch(watch)),
  );
  auditedCommand(rollout, 'approve [id]', 'approve a run that awaits approval').action(
    (id: string | undefined, flags: Flags) =>
      withTempeh(async (tempeh) => {
        const run = await findRun(tempeh, id);
        if (id === undefined && canAsk()) await confirmFound(await run.status());
        const review = await run.approve({ reason: flags.reason });
        const now = await run.status();
        const standing = review.approvals?.missing
          ? `still waits, and needs ${describeMissing(review.approvals)}.`
          : `is approved. Follow it with: tempeh rollout watch ${now.id}`;
        await report(flags, now, () => `${renderReview(review)}\n\n${nameRun(now)} ${standing}`);
      }),
  );
  for (const verb of ['pause', 'resume', 'cancel'] as const) {
    auditedCommand(rollout, `${verb} [id]`, CONTROLS[verb][0]).action((id: string | undefined, flags: Flags) =>
      withTempeh(async (tempeh) => {
        const run = await findRun(tempeh, id);
        await run[verb]({ reason: flags.reason });
        const now = await run.status();
        await report(flags, now, () => `${nameRun(now)} ${CONTROLS[verb][1]}.`);
      }),
    );
  }
}

/** The run under way may not be the one that its approver has read. */
async function confirmFound(found: RunReport): Promise<void> {
  const review = found.pendingReview ?? found.review;
  if (found.status !== 'awaiting-approval' || !review) return;
  say(`${nameRun(found)}, by ${found.by}:\n\n${renderReview(review)}`);
  if (!(await ask('Approve it?'))) throw new TempehError('cancelled', 'It was not approved, and still waits.');
}

/** Without an id: the one run that is under way, or else the latest. */
async function findRun(tempeh: Tempeh, id: string | undefined) {
  if (id !== undefined) return tempeh.run(id);
  const runs = await tempeh.runs();
  const open = runs.filter(isUnderWay);
  if (open.length > 1)
    throw invalid(`Several runs are under way. Name one of ${open.map((run) => run.id).join(', ')}.`);
  const found = open[0] ?? runs.at(-1);
  if (!found) throw invalid('There are no runs yet. `tempeh up`, `down` and `rollout` each start one.');
  return tempeh.run(found.id);
}

function status(id: string | undefined, flags: Flags & { plan?: string; markdown?: boolean }): Promise<void> {
  return withTempeh(async (tempeh) => {
    const run = await findRun(tempeh, id);
    const now = await run.status({ markdown: flags.markdown });
    if (flags.plan === undefined) return report(flags, now, () => now.markdown ?? renderRunStatus(now));
    const plan = await run.plan(flags.plan);
    if (!plan) throw invalid(`${nameRun(now)} has no plan for ${flags.plan}.`);
    await report(flags, plan, () => renderPlan(plan));
  });
}
