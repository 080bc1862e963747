import { needsApprovals } from '../../model/approvals.js';
import { actionOf } from '../../model/audit.js';
import { unlessDamaged } from '../../model/errors.js';
import { beyond, describeEffects } from '../../model/fleet/groups.js';
import { judgeHealth } from '../../model/fleet/health.js';
import { describeKept, objectionToRollingBack } from '../../model/fleet/rollback.js';
import type { Step, StepPlan, StepResult } from '../../model/fleet/run.js';
import { judgePlan, type Verdict } from '../../model/fleet/summary.js';
import { MOST_APPROVERS, type OperationResult } from '../../model/messages.js';
import { reasonOf } from '../../model/reasons.js';
import { audited } from '../../service/audit/record.js';
import { sendUpdate } from '../../service/operations.js';
import { readChecks } from '../../store/checks.js';
import { readRecord } from '../../store/records.js';
import { beyondShown } from './as-shown.js';
import { describePlan } from './describe-plan.js';
import { type Driver, failed } from './driver.js';
import { failingNow } from './health.js';
import { kindOf, turnAway } from './step-guards.js';
import { inputOf } from './step-input.js';

/** How often a plan may be overtaken by someone else's operation between being made and being approved. */
const MOST_PLANS = 3;
const AWAITS_PERSON = 'Its rollback awaits a person, because';

/** Takes one instance's turn. Returns the outcome, or a plan that needs another approval, or nothing if the run halted. */
export async function applyStep(driver: Driver, step: Step, round: number): Promise<StepResult | StepPlan | undefined> {
  const { folder, run, session } = driver;
  const { store } = session;
  const { name, settings } = step;
  const shownIn = (await folder.plans(round).get(name)) ? round : 0;
  const approved = (await folder.plans(shownIn).get(name)) as StepPlan;

  for (let attempt = 1; ; attempt += 1) {
    const label = `${round}.${attempt}`;
    const record = await readRecord(store, name);
    if (driver.review || step.undo) {
      const { away } = await once(driver, `starts/${label}`, name, async () => ({
        away: await turnAway(driver, step, record),
      }));
      if (away) return away;
    }
    const input = await inputOf(driver, step, record);
    const moved =
      step.needs.some((need) => driver.outcomeOf(need)?.outcome === 'applied') ||
      approved.input !== (await store.putJsonBlob(input));
    // Only a plan can carry approvals.
    const needsPlan = approved.stores === 'spec' || (approved.stores && needsApprovals(record));
    if (!moved && approved.effects.length === 0 && !needsPlan) {
      if (approved.stores && settings) {
        const { id, kind, by, reason } = run;
        const facts = {
          action: actionOf(kind),
          instance: name,
          run: id,
          by,
          reason,
          approvedBy: await folder.approvers(),
        };
        await audited(session, facts, (id) =>
          sendUpdate(session, name, 'set', { id, settings }, undefined, { record }),
        );
      }
      const failingChecks = (await unlessDamaged(readChecks(store, record?.failingChecks))) ?? [];
      return { outcome: 'unchanged', ...(failingChecks.length > 0 && { failingChecks }) };
    }

    // A plan that changes nothing cannot be left pending, and would move the pins at once.
    const early =
      approved.effects.length === 0 && approved.plan && objectionToUndoing(driver, step, approved, approved);
    if (early)
      return {
        outcome: 'awaiting-approval',
        reason: `${AWAITS_PERSON} ${early}. Run \`tempeh rollout undo ${run.undoes}\`.`,
      };

    const failedBefore = run.verify && (await once(driver, 'baselines', name, () => failingNow(driver, record)));
    const done = (result: OperationResult) =>
      outcomeOf(driver, step, result, failedBefore ? { round, failedBefore } : undefined);

    // Without consent, this saves a plan that changes something and goes through with one that does not.
    const planned = await driver.operate(name, `${label}.plan`, { kind: kindOf(driver, step), input, settings });
    if (planned.outcome !== 'awaiting-approval' || !planned.plan) return done(planned);
    const planId = planned.plan.id;
    const fresh = await describePlan(store, step, record, planned.plan);
    const drop = () => driver.operate(name, `${label}.reject`, { kind: 'reject', planId });
    const awaitPerson = (why: string | undefined, { id }: OperationResult): StepResult => ({
      outcome: 'awaiting-approval',
      reason: `${why}. Review it with \`tempeh status ${name}\`, then run \`tempeh approve ${name} ${planId}\`.`,
      operationId: id,
    });

    const verdict = await once(driver, `verdicts/${label}`, name, () => judge(driver, step, approved, fresh, moved));
    if (verdict !== 'apply') {
      await drop();
      if (verdict === 'halt') return undefined;
      if (verdict === 'ask') return fresh;
      return verdict === 'refuse' ? { outcome: 'plan-changed', reason: whatDiffers(approved, fresh) } : verdict;
    }
    const objection = objectionToUndoing(driver, step, approved, fresh);
    if (objection) return awaitPerson(`${AWAITS_PERSON} ${objection}`, planned);

    // They count only where the round said that this instance needs them, since only then is its plan held to that round's.
    const approvedBy = approved.approvals ? (await folder.approversOf(shownIn)).slice(0, MOST_APPROVERS) : undefined;
    const result = await driver.operate(name, `${label}.apply`, { kind: 'approve', planId, consent: true, approvedBy });
    if (result.outcome === 'awaiting-approval') return awaitPerson(result.reason, result);
    if (reasonOf(result.error) === 'stale-plan' && attempt < MOST_PLANS) continue;
    if (result.error && (await readRecord(store, name))?.pending?.id === planId) await drop();
    return done(result);
  }
}

/** Stores what `decide` finds, since an attempt that follows this one may see the instance changed by this very turn. */
async function once<T>({ folder }: Driver, what: string, name: string, decide: () => Promise<T>): Promise<T> {
  const decisions = folder.documents<T>(what);
  return (await decisions.get(name)) ?? decisions.add(name, await decide());
}

async function judge(
  driver: Driver,
  step: Step,
  approved: StepPlan,
  fresh: StepPlan,
  moved: boolean,
): Promise<Verdict | 'halt' | StepResult> {
  if (((await driver.halt(true)) ?? 'paused') !== 'paused') return 'halt';
  const verdict = approved.approvals
    ? await judgeAsShown(driver, step, approved, fresh)
    : judgePlan(driver.run, approved, fresh.effects, moved);
  if (!driver.review && !step.undo) return verdict;
  // Someone else's operation may have slipped in between the start of its turn and its plan.
  const record = await readRecord(driver.session.store, step.name);
  const refusal = driver.review
    ? await driver.review.refusePlan(step.name, record, fresh.plan as string)
    : await turnAway(driver, step, record);
  return refusal ?? verdict;
}

/** Where others must approve, neither `--yes` nor a plan that only creates excuses what they have not seen. */
async function judgeAsShown({ run, session }: Driver, step: Step, approved: StepPlan, fresh: StepPlan) {
  const excess = await beyondShown(session.store, step, approved, fresh);
  if (!excess) return 'apply';
  if (run.kind === 'up' && (approved.waitsFor || approved.provisional)) return 'ask';
  const reason = `${excess} Nothing was applied. Run the command again to have it approved.`;
  return { outcome: 'plan-changed', reason } satisfies StepResult;
}

/** `approved` was made before the turn, so its differences are those from the spec that the run left. */
function objectionToUndoing({ run }: Driver, { undo }: Step, approved: StepPlan, fresh: StepPlan): string | undefined {
  if (!undo) return undefined;
  if (!('added' in undo)) return fresh.effects.length > 0 ? 'the run created it, and it would be destroyed' : undefined;
  if (!run.unattended) return undefined;
  if (undo.further)
    return `its spec from before the run was never applied in full, so it would go back to state version ${undo.to.version}`;
  return objectionToRollingBack(
    fresh.effects,
    [...(approved.differences ?? []), ...(fresh.differences ?? [])],
    undo.added,
  );
}

async function outcomeOf(driver: Driver, { undo }: Step, result: OperationResult, verifying: StepResult['baking']) {
  const { run, folder, session } = driver;
  if (result.error?.code === 'cancelled' && (await folder.isOver())) return undefined;
  if (result.error) return failed(result);
  const operationId = result.id;
  if (run.kind === 'down') return { outcome: 'destroyed', operationId } satisfies StepResult;

  const failingChecks = await readChecks(session.store, result.failingChecks);
  const ended: StepResult = {
    outcome: run.kind === 'undo' ? 'rolled-back' : result.plan?.changed ? 'applied' : 'unchanged',
    operationId,
    reason: describeKept(undo),
    ...(failingChecks.length > 0 && { failingChecks }),
    ...(run.bakeMs && (result.plan?.changed || result.changed) && { baking: verifying }),
  };
  return verifying ? judgeHealth(ended, failingChecks, verifying.failedBefore, 'after its apply') : ended;
}

function whatDiffers(approved: StepPlan, fresh: StepPlan): string {
  const more = beyond(fresh.effects, approved.effects);
  const difference =
    more.length > 0
      ? `would now ${describeEffects(more)}`
      : `would no longer ${describeEffects(beyond(approved.effects, fresh.effects))}`;
  return `Its plan has changed since the approval: it ${difference}. Nothing was applied. Run the command again to review it.`;
}
