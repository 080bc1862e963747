import { errnoOf, TempehError, unlessDamaged } from '../../model/errors.js';
import type { Run, Step } from '../../model/fleet/run.js';
import { changesSomething } from '../../model/fleet/summary.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Session } from '../session.js';
import { abandonIfLost, follow, signalRun } from './watch.js';

/**
 * Two runs that change one instance would undo each other. One that can get no further without its command gives way,
 * as a pending plan does to a newer one. Returns the run to join, if the same request is under way.
 */
export async function makeWay(session: Session, run: Run): Promise<Run | undefined> {
  for (const { heading, result } of await RunFolder.list(session.store)) {
    if (result) continue;
    const folder = new RunFolder(session.store, heading.id);
    const found = await unlessDamaged(Promise.all([folder.run(), folder.progress()]), ({ message }) => {
      session.notice(`Warning: the run ${heading.id} cannot be read, and so cannot go on. ${message}`);
    });
    if (!found) continue;
    const [other, progress] = found;
    const isSameRequest = other.digest === run.digest;
    const shared = other.dryRun ? undefined : await contested(run, other, folder);
    if (other.dryRun || !(shared || isSameRequest)) continue;
    const abandoned = other.owner && !isAlive(other.owner.pid);
    if (await abandonIfLost(session, folder)) continue;
    const givesWay = abandoned || progress?.cancelled || !(other.consent || progress?.approved);
    if (session.bounds && !(await session.bounds.mayCancel(other))) {
      const message = `A run that reaches beyond your access is under way, and also has ${shared?.name}. Nothing was changed. Try again once it has ended.`;
      throw new TempehError('refused', message);
    }
    if (givesWay) {
      session.notice(`This replaces the unfinished run ${other.id}. Waiting for what that has begun.`);
      await signalRun(session, other.id, 'cancel');
      await follow(session, folder, {});
    } else if (isSameRequest) {
      session.notice(`The same request is under way as run ${other.id}. Following that one.`);
      return other;
    } else {
      throw new TempehError(
        'refused',
        `Run ${other.id} (\`tempeh ${other.kind}\`, by ${other.by}) is under way, and also has ${shared?.name}. Nothing was changed. ` +
          `Wait with \`tempeh rollout watch ${other.id}\`, or end it with \`tempeh rollout cancel ${other.id}\`.`,
      );
    }
  }
  return undefined;
}

/** An instance of both runs that either may change. A base that both only read is not one. */
async function contested(run: Run, other: Run, folder: RunFolder): Promise<Step | undefined> {
  const own = new Map(run.steps.map((step) => [step.name, step]));
  const shared = other.steps.filter(({ name }) => own.has(name));
  const asked = shared.find(({ name, same }) => !same || !own.get(name)?.same);
  if (asked || shared.length === 0) return asked;
  // Its plan may undo drift, or move pins.
  const plans = folder.plans(0);
  await unlessDamaged(plans.load());
  return shared.find(({ name }) => {
    const plan = plans.known.get(name);
    return plan && (changesSomething(plan) || plan.stores === 'spec');
  });
}

/** Only the embedded default has owners, and all of its commands are on this machine. */
function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) !== 'ESRCH';
  }
}
