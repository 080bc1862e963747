import { type Command, Option } from 'commander';
import type { RunOptions } from '../../client/fleet/types.js';
import type { Review, RunReport, Tempeh } from '../../index.js';
import { invalid } from '../../model/errors.js';
import type { PaceOptions } from '../../model/fleet/pace.js';
import type { RunKind } from '../../model/fleet/run.js';
import { isUnderWay } from '../../model/fleet/run.js';
import {
  auditedCommand,
  type CredentialFlags,
  credentialsOf,
  many,
  pairs,
  type SpecFlags,
  specOf,
  wholeNumber,
  withCredentialFlags,
  withSpecFlags,
} from '../flags.js';
import { renderQuestion } from '../render/review.js';
import { ask, canAsk, needsConsent, say } from '../terminal.js';
import { type OwnRun, type WatchFlags, watchingRun } from '../watch-run.js';
import { addSteeringCommands } from './steer.js';

const NEEDS_CONSENT: Record<RunKind, string> = {
  up: 'Applying the manifest',
  down: "Destroying the manifest's instances",
  rollout: 'This rollout',
  undo: 'Undoing the run',
};

interface RunFlags extends WatchFlags {
  yes?: boolean;
  reason?: string;
  dryRun?: boolean;
  detach?: boolean;
  awaitApproval?: boolean;
  concurrency?: number;
}

interface ChangeFlags extends RunFlags, PaceOptions {
  label?: string[];
  upgrade?: boolean;
  takeOver?: boolean;
}

type UpFlags = ChangeFlags & { file: string; changed?: boolean; saveAs?: string; reviewed?: string };

const FILE = ['-f, --file <file>', 'the manifest', 'tempeh.yaml'] as const;
const UPGRADE = ['--upgrade', 'move modules and providers to the newest allowed versions'] as const;

function withRunFlags(run: Command): Command {
  return run
    .option('-y, --yes', 'go ahead without asking')
    .addOption(new Option('--await-approval', 'do not ask, and wait for `tempeh rollout approve`').conflicts('yes'))
    .option('--dry-run', 'show the plans, and change nothing')
    .option('--markdown', "print the result as a pull request's comment")
    .option('--detailed-exitcode', 'with --dry-run, exit 2 if there are changes')
    .option('--detach', 'return once the run is approved, and leave it to the workers')
    .option('--concurrency <n>', 'how many instances are under way at once (default: 16)', wholeNumber);
}

function withPaceFlags(run: Command, defaults: { waves: string; maxFailures: string }): Command {
  const onFailure = new Option('--on-failure <action>', 'what a run does when it stops (default: stop)');
  return run
    .option('--waves <totals>', `how many instances in all are done after each wave (default: ${defaults.waves})`)
    .option(
      '--max-failures <n>',
      `stop once more than this many instances have failed (default: ${defaults.maxFailures})`,
      wholeNumber,
    )
    .option('--verify', 'count an instance as failed if one of its check blocks newly fails')
    .option('--bake <duration>', 'wait this long after each wave, and check it again; implies --verify')
    .addOption(onFailure.choices(['stop', 'rollback']));
}

const changeOf = ({ waves, maxFailures, verify, bake, onFailure, upgrade, takeOver, label }: ChangeFlags) => ({
  ...{ waves, maxFailures, verify, bake, onFailure, upgrade, takeOver },
  labels: pairs('--label', label),
});

export function addFleetCommands(program: Command): void {
  const up = auditedCommand(program, 'up [names...]', "plan and apply a manifest's instances").option(...FILE);
  withRunFlags(up)
    .option('--label <key=value>', 'take only the instances with this label', many)
    .option('--changed', 'take only the rows that differ from what is stored, or whose last apply failed')
    .option('--save-as <key>', 'with --dry-run, keep it as a review under this key')
    .option('--reviewed <key|id>', 'apply what that review covers, and nothing else, without asking');
  withPaceFlags(up, { waves: 'one wave', maxFailures: 'no limit, or 0 with --waves, --verify or --on-failure' })
    .option('--no-verify', "leave out the manifest's verify and bake")
    .option(...UPGRADE)
    .option('--take-over', 'take over instances that another manifest or another module made')
    .action((names: string[], flags: UpFlags) => {
      const { file, changed, saveAs, reviewed } = flags;
      const scope = { file, changed, saveAs, reviewed, names: names.length > 0 ? names : undefined };
      const yes = flags.yes || (reviewed !== undefined && !flags.awaitApproval);
      return start('up', { ...flags, yes }, (tempeh, run) => tempeh.up({ ...run, ...changeOf(flags), ...scope }));
    });

  withRunFlags(auditedCommand(program, 'down', 'destroy every instance of a manifest').option(...FILE)).action(
    (flags: RunFlags & { file: string }) =>
      start('down', flags, (tempeh, run) => tempeh.down({ ...run, file: flags.file })),
  );

  const rollout = auditedCommand(program, 'rollout', 'apply one change to many instances, in waves');
  rollout.option('--label <key=value>', 'select the live instances with this label', many);
  withRunFlags(withSpecFlags(withPaceFlags(rollout, { waves: '1,10%,100%', maxFailures: '0' })))
    .option('--replace <address>', 'replace this object in each instance', many)
    .option(...UPGRADE)
    .option('--take-over', 'give --module even to instances that run another module')
    .action((flags: ChangeFlags & SpecFlags & { replace?: string[] }) =>
      start('rollout', flags, async (tempeh, run) =>
        tempeh.rollout({ ...(await specOf(flags)), ...run, ...changeOf(flags), replace: flags.replace }),
      ),
    );
  rollout.addHelpText(
    'after',
    '\nThese commands serve runs of `up` and `down` too. Without an id they take the run\nunder way, or else the latest.',
  );
  const moduleFlag = rollout.options.find(({ long }) => long === '--module');
  if (moduleFlag) moduleFlag.description = 'a new module for the instances, which keep their own inputs';

  addSteeringCommands(rollout);
  const undo = auditedCommand(rollout, 'undo [id]', 'return the instances that a run changed to their earlier specs');
  withCredentialFlags(withRunFlags(undo)).action((id: string | undefined, flags: RunFlags & CredentialFlags) =>
    start('undo', flags, async (tempeh, run) =>
      tempeh.run(id ?? (await latestChange(tempeh))).undo({ ...(await credentialsOf(flags)), ...run }),
    ),
  );
}

/** Dry runs, such as other people's reviews, come in between. */
async function latestChange(tempeh: Tempeh): Promise<string> {
  const runs = (await tempeh.runs()).filter(({ kind, dryRun }) => kind !== 'undo' && !dryRun);
  const found = runs.findLast(isUnderWay) ?? runs.at(-1);
  if (!found) throw invalid('There is no run to undo. To roll back one instance: tempeh rollback NAME');
  say(`Undoing the \`${found.kind}\` run ${found.id}, by ${found.by}.`);
  return found.id;
}

function start(kind: RunKind, flags: RunFlags, begin: (tempeh: Tempeh, options: RunOptions) => Promise<RunReport>) {
  const { yes, dryRun, detach, concurrency, awaitApproval, markdown, reason } = flags;
  if (flags.detailedExitcode && !dryRun)
    throw invalid('--detailed-exitcode tells what a dry run found. Add --dry-run.');
  const own: OwnRun = { showsPlans: Boolean(dryRun || !yes), approved: Boolean(yes && !dryRun), declined: false };
  const confirm = async (review: Review, answered: AbortSignal) => {
    if (!canAsk()) throw needsConsent(NEEDS_CONSENT[kind]);
    const agreed = await ask(renderQuestion(kind, review), answered);
    own.declined = !agreed;
    own.approved ||= agreed;
    return agreed;
  };
  return watchingRun({ ...flags, own }, (tempeh, watch) =>
    begin(tempeh, {
      ...watch,
      ...{ dryRun, detach, concurrency, awaitApproval, markdown, reason },
      confirm:
        yes || awaitApproval
          ? undefined
          : (review, _, answered) => Promise.race([confirm(review, answered), aborted(watch.signal)]),
    }),
  );
}

function aborted(signal: AbortSignal): Promise<never> {
  return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
}
