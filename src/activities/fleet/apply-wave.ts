import { unlessDamaged } from '../../model/errors.js';
import { beyond, describeEffects } from '../../model/fleet/groups.js';
import {
  type Halt,
  isSuccess,
  type Step,
  type StepPlan,
  type StepResult,
  type Summary,
} from '../../model/fleet/run.js';
import { judgePlan, stepsOfWave, summarise, type Verdict } from '../../model/fleet/summary.js';
import type { OperationResult } from '../../model/messages.js';
import { reasonOf } from '../../model/reasons.js';
import { newId } from '../../service/ids.js';
import { sendUpdate } from '../../service/operations.js';
import { each } from '../../store/each.js';
import { readRecord } from '../../store/records.js';
import { type Driver, failed } from './driver.js';
import { describePlan } from './plan-fleet.js';
import { inputOf } from './step-input.js';

/** How often a plan may be overtaken by someone else's operation between being made and being approved. */
const MOST_PLANS = 3;

export interface WaveApplied {
  halt?: Halt | undefined;
  /** Some plans await the next round's approval. */
  asks?: boolean;
  complete?: boolean;
}

/** Applies one wave. An instance that has begun is followed to its end, whatever halts the others. */
export async function applyWave(driver: Driver, round: number, wave: number): Promise<WaveApplied> {
  const { folder, run } = driver;
  const begun = folder.documents<true>(`begun/${round}`);
  const held = folder.plans(round + 1);
  const [summary] = await Promise.all([folder.summaries.get('0'), begun.load(), held.load()]);
  let halt: Halt | undefined;
  if (round === 0 && wave === 0 && !(await driver.halt(true))) {
    await each(
      run.steps.filter(({ name }) => !begun.known.has(name)),
      ({ name }) => unlessDamaged(dropEarlierPlan(driver, name)),
      run.concurrency,
    );
  }
  await driver.each(stepsOfWave(run, summary as Summary, wave), async (step) => {
    const { name } = step;
    if (held.known.has(name)) return false;
    if (!begun.known.has(name)) {
      if (await driver.block(step)) return true;
      halt ??= await driver.haltBeforeStart(true);
      if (halt) return false;
      await begun.add(name, true);
    }
    const end = await applyStep(driver, step, round);
    if (end && 'outcome' in end) await driver.conclude(name, end);
    else if (end) await held.add(name, end);
    return Boolean(driver.outcomeOf(name));
  });
  const complete = run.steps.every(({ name }) => isSuccess(driver.outcomeOf(name) ?? { outcome: 'blocked' }));
  if (complete) return { complete };
  halt = (await driver.halt(true)) ?? halt;
  if (halt || held.known.size === 0) return { halt };
  await folder.summaries.add(String(round + 1), summarise(run, held.known));
  return { asks: true };
}

/**
 * An approved run asks an instance to be something else than an earlier plan would make it. That holds even where the
 * run then finds nothing to change, or fails.
 */
async function dropEarlierPlan(driver: Driver, name: string): Promise<void> {
  const pending = (await readRecord(driver.session.store, name))?.pending;
  if (pending && !pending.resumes) await driver.operate(name, 'supersede', { kind: 'reject', planId: pending.id });
}

/** Returns the outcome, or a plan that needs another approval, or nothing if the run halted first. */
async function applyStep(driver: Driver, step: Step, round: number): Promise<StepResult | StepPlan | undefined> {
  const { folder, run, session } = driver;
  const { store } = session;
  const { name, settings } = step;
  const approved = ((await folder.plans(round).get(name)) ?? (await folder.plans(0).get(name))) as StepPlan;
  const done = async (result: OperationResult): Promise<StepResult | undefined> => {
    if (result.error?.code === 'cancelled' && (await folder.isOver())) return undefined;
    if (result.error) return failed(result);
    const outcome = run.kind === 'down' ? 'destroyed' : result.plan?.changed ? 'applied' : 'unchanged';
    return { outcome, operationId: result.id };
  };

  for (let attempt = 1; ; attempt += 1) {
    const label = `${round}.${attempt}`;
    const record = await readRecord(store, name);
    const input = await inputOf(driver, step, record);
    const moved =
      step.needs.some((need) => driver.outcomeOf(need)?.outcome === 'applied') ||
      approved.input !== (await store.putJsonBlob(input));
    if (!moved && approved.effects.length === 0 && approved.stores !== 'spec') {
      if (approved.stores && settings) await sendUpdate(session, name, 'set', { id: newId(), settings });
      return { outcome: 'unchanged' };
    }

    // Without consent, this saves a plan that changes something and goes through with one that does not.
    const kind = run.kind === 'down' ? 'destroy' : 'apply';
    const planned = await driver.operate(name, `${label}.plan`, { kind, input, settings });
    if (planned.outcome !== 'awaiting-approval' || !planned.plan) return done(planned);
    const planId = planned.plan.id;
    const fresh = await describePlan(store, step, record, planned.plan);
    const drop = () => driver.operate(name, `${label}.reject`, { kind: 'reject', planId });

    // Stored, so that an attempt which follows this one does not leave an apply that it began unrecorded.
    const halted = ((await driver.halt(true)) ?? 'paused') !== 'paused';
    const verdict = await folder
      .documents<Verdict | 'halt'>(`verdicts/${label}`)
      .add(name, halted ? 'halt' : judgePlan(run, approved, fresh.effects, moved));
    if (verdict !== 'apply') {
      await drop();
      if (verdict === 'halt') return undefined;
      return verdict === 'ask' ? fresh : { outcome: 'plan-changed', reason: whatDiffers(approved, fresh) };
    }

    const result = await driver.operate(name, `${label}.apply`, { kind: 'approve', planId, consent: true });
    if (result.outcome === 'awaiting-approval') {
      const reason = `${result.reason}. Review it with \`tempeh status ${name}\`, then run \`tempeh approve ${name} ${planId}\`.`;
      return { outcome: 'awaiting-approval', reason, operationId: result.id };
    }
    if (reasonOf(result.error) === 'stale-plan' && attempt < MOST_PLANS) continue;
    if (result.error && (await readRecord(store, name))?.pending?.id === planId) await drop();
    return done(result);
  }
}

function whatDiffers(approved: StepPlan, fresh: StepPlan): string {
  const more = beyond(fresh.effects, approved.effects);
  const difference =
    more.length > 0
      ? `would now ${describeEffects(more)}`
      : `would no longer ${describeEffects(beyond(approved.effects, fresh.effects))}`;
  return `Its plan has changed since the approval: it ${difference}. Nothing was applied. Run the command again to review it.`;
}
