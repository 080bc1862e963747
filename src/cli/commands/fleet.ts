import type { Command } from 'commander';
import type { RunOptions } from '../../client/fleet/types.js';
import type { FleetRun, Plan, Review, RunEvent, RunReport, Tempeh } from '../../index.js';
import { invalid, TempehError } from '../../model/errors.js';
import type { RunKind } from '../../model/fleet/run.js';
import { withTempeh } from '../connect.js';
import { command, many, pairs, type SpecFlags, specOf, wholeNumber, withSpecFlags } from '../flags.js';
import { renderPlan } from '../render/plan.js';
import { renderQuestion, renderReview } from '../render/review.js';
import { nameRun, renderReport, renderRunStatus, renderRuns } from '../render/run.js';
import { RunLines } from '../render/run-progress.js';
import { ask, canAsk, needsConsent, print, report, say } from '../terminal.js';

/** Of more groups than this, the plans in full would bury the summary. */
const PLANS_SHOWN = 10;
const UNDER_WAY = ['planning', 'awaiting-approval', 'applying', 'paused', 'cancelling'];
const NOTHING_CHANGED = 'Stopped. Nothing was changed.';
const NEEDS_CONSENT: Record<RunKind, string> = {
  up: 'Applying the manifest',
  down: "Destroying the manifest's instances",
  rollout: 'This rollout',
};

interface Flags {
  json?: boolean;
  yes?: boolean;
  dryRun?: boolean;
  detach?: boolean;
  concurrency?: number;
}

interface RolloutFlags extends Flags, SpecFlags {
  label?: string[];
  waves?: string;
  maxFailures?: number;
  replace?: string[];
  upgrade?: boolean;
  takeOver?: boolean;
}

/** A run that this command asks for, and what its user has said so far. */
interface OwnRun {
  showsPlans: boolean;
  approved: boolean;
  declined: boolean;
}

function withRunFlags(run: Command): Command {
  return run
    .option('-y, --yes', 'go ahead without asking')
    .option('--dry-run', 'show the plans, and change nothing')
    .option('--detach', 'return once the run is approved, and leave it to the workers')
    .option('--concurrency <n>', 'how many instances are under way at once (default: 16)', wholeNumber);
}

export function addFleetCommands(program: Command): void {
  const manifests = { up: 'plan and apply every instance of a manifest', down: 'destroy every instance of a manifest' };
  for (const kind of ['up', 'down'] as const) {
    const declared = withRunFlags(
      command(program, kind, manifests[kind]).option('-f, --file <file>', 'the manifest', 'tempeh.yaml'),
    );
    if (kind === 'up')
      declared.option('--take-over', 'take over instances that another manifest or another module made');
    declared.action((flags: Flags & { file: string; takeOver?: boolean }) =>
      start(kind, flags, (tempeh, run) => tempeh[kind]({ ...run, file: flags.file, takeOver: flags.takeOver })),
    );
  }

  const rollout = command(program, 'rollout', 'apply one change to many instances, in waves')
    .option('--label <key=value>', 'select the live instances with this label', many)
    .option('--waves <totals>', 'how many instances in all are done after each wave (default: 1,10%,100%)')
    .option('--max-failures <n>', 'stop once more than this many instances have failed (default: 0)', wholeNumber);
  withRunFlags(withSpecFlags(rollout))
    .option('--replace <address>', 'replace this object in each instance', many)
    .option('--upgrade', 'move modules and providers to the newest allowed versions')
    .option('--take-over', 'give --module even to instances that run another module')
    .action((flags: RolloutFlags) =>
      start('rollout', flags, async (tempeh, run) => {
        const { waves, maxFailures, replace, upgrade, takeOver } = flags;
        const labels = pairs('--label', flags.label);
        return tempeh.rollout({
          ...(await specOf(flags)),
          ...run,
          labels,
          waves,
          maxFailures,
          replace,
          upgrade,
          takeOver,
        });
      }),
    );
  rollout.addHelpText(
    'after',
    '\nThese commands serve runs of `up` and `down` too. Without an id they take the run\nunder way, or else the latest.',
  );
  const moduleFlag = rollout.options.find(({ long }) => long === '--module');
  if (moduleFlag) moduleFlag.description = 'a new module for the instances, which keep their own inputs';

  command(rollout, 'list', 'list the runs of `up`, `down` and `rollout`').action((flags: Flags) =>
    withTempeh(async (tempeh) => {
      const runs = await tempeh.runs();
      await report(flags, runs, () => renderRuns(runs));
    }),
  );
  command(rollout, 'status [id]', "show a run's outcomes so far")
    .option('--plan <name>', 'show the plan of one instance instead')
    .action(status);
  command(rollout, 'watch [id]', 'follow a run to its end').action((id: string | undefined, flags: Flags) =>
    watching(flags, async (tempeh, watch) => (await findRun(tempeh, id)).watch(watch)),
  );
  const controls = {
    pause: ['start no more instances for now', 'is paused. Instances under way will finish'],
    resume: ['go on after a pause', 'goes on'],
    cancel: ['start no more instances, and end the run', 'is cancelled. Applies under way will finish'],
  } as const;
  for (const verb of ['pause', 'resume', 'cancel'] as const) {
    command(rollout, `${verb} [id]`, controls[verb][0]).action((id: string | undefined, flags: Flags) =>
      withTempeh(async (tempeh) => {
        const run = await findRun(tempeh, id);
        await run[verb]();
        const now = await run.status();
        await report(flags, now, () => `${nameRun(now)} ${controls[verb][1]}.`);
      }),
    );
  }
}

/** Without an id: the one run that is under way, or else the latest. */
async function findRun(tempeh: Tempeh, id: string | undefined) {
  if (id !== undefined) return tempeh.run(id);
  const runs = await tempeh.runs();
  const open = runs.filter((run) => UNDER_WAY.includes(run.status));
  if (open.length > 1)
    throw invalid(`Several runs are under way. Name one of ${open.map((run) => run.id).join(', ')}.`);
  const found = open[0] ?? runs.at(-1);
  if (!found) throw invalid('There are no runs yet. `tempeh up`, `down` and `rollout` each start one.');
  return tempeh.run(found.id);
}

function status(id: string | undefined, flags: Flags & { plan?: string }): Promise<void> {
  return withTempeh(async (tempeh) => {
    const run = await findRun(tempeh, id);
    const now = await run.status();
    if (flags.plan === undefined) {
      return report(flags, now, () => renderRunStatus(now));
    }
    const plan = await run.plan(flags.plan);
    if (!plan) throw invalid(`${nameRun(now)} has no plan for ${flags.plan}.`);
    await report(flags, plan, () => renderPlan(plan));
  });
}

function start(kind: RunKind, flags: Flags, begin: (tempeh: Tempeh, options: RunOptions) => Promise<RunReport>) {
  const { yes, dryRun, detach, concurrency } = flags;
  const own: OwnRun = { showsPlans: Boolean(dryRun || !yes), approved: Boolean(yes && !dryRun), declined: false };
  const confirm = async (review: Review) => {
    if (!canAsk()) throw needsConsent(NEEDS_CONSENT[kind]);
    own.declined = !(await ask(renderQuestion(kind, review)));
    own.approved ||= !own.declined;
    return !own.declined;
  };
  return watching({ ...flags, own }, (tempeh, watch) =>
    begin(tempeh, {
      ...watch,
      dryRun,
      detach,
      concurrency,
      confirm: yes ? undefined : (review) => Promise.race([confirm(review), aborted(watch.signal)]),
    }),
  );
}

function aborted(signal: AbortSignal): Promise<never> {
  return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
}

/** Shows a run as it goes and then its result, and makes Ctrl-C safe. */
function watching(
  flags: Flags & { own?: OwnRun },
  work: (tempeh: Tempeh, watch: { onEvent: RunOptions['onEvent']; signal: AbortSignal }) => Promise<RunReport>,
): Promise<void> {
  return withTempeh(async (tempeh) => {
    const leave = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => leave.abort());
    const show = flags.json ? say : print;
    const progress = new RunLines({ reasons: Boolean(flags.json) });
    let id = '';
    let joined = false;
    const onEvent = async (event: RunEvent) => {
      if (event.type === 'started') [id, joined] = [event.id, Boolean(event.joined)];
      if (event.type === 'review') {
        if (flags.own?.showsPlans) await showPlans(event.review, (name) => tempeh.run(id).plan(name), show);
        show(`\n${renderReview(event.review)}`);
      }
      const line = progress.describe(event);
      if (line !== undefined) say(line);
    };
    const result = await work(tempeh, { onEvent, signal: leave.signal }).catch(async (error) => {
      // Such an error may say that the run could not be called off.
      if (!leave.signal.aborted || (error instanceof TempehError && error.code === 'unavailable')) throw error;
      const remains = id ? await stopWatching(tempeh.run(id), joined ? undefined : flags.own) : NOTHING_CHANGED;
      throw new TempehError('cancelled', remains);
    });
    const goesOn = UNDER_WAY.includes(result.status);
    await report(flags, result, () =>
      goesOn
        ? `\nStarted. Follow it with: tempeh rollout watch ${result.id}`
        : `\n${renderReport(result, { declined: flags.own?.declined })}`,
    );
    if (!result.ok && !goesOn) process.exitCode = 1;
  });
}

async function showPlans(
  { groups }: Review,
  planOf: (name: string) => Promise<Plan | null>,
  show: (text: string) => void,
) {
  for (const [name = '', ...others] of groups.slice(0, PLANS_SHOWN).map(({ instances }) => instances)) {
    const plan = await planOf(name);
    const alike = others.length > 0 ? `, and ${others.length} more like it with their own values` : '';
    if (plan) show(`\nThe plan of ${name}${alike}:\n\n${renderPlan(plan)}`);
  }
  if (groups.length > PLANS_SHOWN) show('\nFor any other plan: tempeh rollout status --plan NAME');
}

/** Cancels the command's own run if that has yet to begin applying, and says what remains. */
async function stopWatching(run: FleetRun, own: OwnRun | undefined): Promise<string> {
  if (own && (await run.status()).status === 'planning') await run.cancel();
  const { id, status, review } = await run.status();
  if (UNDER_WAY.includes(status) && status !== 'cancelling') {
    return `Stopped watching. The run carries on without this command.\nFollow it with \`tempeh rollout watch ${id}\`, or end it with \`tempeh rollout cancel ${id}\`.`;
  }
  if (!review || (own && !own.approved)) return NOTHING_CHANGED;
  return 'Stopped. No more instances start, and applies under way will finish. Running it again skips what is done.';
}
