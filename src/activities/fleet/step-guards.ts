import { linksOf } from '../../model/fleet/links.js';
import { describeKept } from '../../model/fleet/rollback.js';
import type { Step, StepResult, Undo } from '../../model/fleet/run.js';
import type { OperationKind } from '../../model/operation-kinds.js';
import type { InstanceRecord } from '../../model/record.js';
import { hasDependants } from '../../model/rules.js';
import { sameRelease } from '../../service/rollback.js';
import { liveDependants, readRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import type { Driver } from './driver.js';

const UNCHANGED: StepResult = { outcome: 'unchanged' };

/** A `down` destroys, and so does the undoing of an instance that a run created. */
export function kindOf({ run }: Driver, { undo }: Step): Extract<OperationKind, 'apply' | 'destroy'> {
  return run.kind === 'down' || (undo && 'from' in undo && !undo.to) ? 'destroy' : 'apply';
}

/** The outcome of a step that is not to be planned, if it is not. It is asked before the preview, and again at its turn. */
export async function turnAway(
  driver: Driver,
  step: Step,
  record: InstanceRecord | undefined,
  moving = false,
): Promise<StepResult | undefined> {
  const { store } = driver.session;
  if (step.undo) return refuseUndo(store, step.undo, record);
  return (await driver.review?.turnAway(step, record, driver.outputs, moving)) ?? refuseWithoutUpstream(driver, step);
}

async function refuseUndo(
  store: Store,
  undo: Undo,
  record: InstanceRecord | undefined,
): Promise<StepResult | undefined> {
  if ('unknown' in undo) return { outcome: 'failed', reason: undo.unknown };
  const leftAlone = (what: string): StepResult => ({
    outcome: 'plan-changed',
    reason: `It has been ${what} since the run, and is left alone.`,
  });
  const current = record?.deployment;
  // What is gone cannot be hurt by its upstream going back.
  if (record?.life === 'destroyed' && undo.to) return { ...leftAlone('destroyed'), ...UNCHANGED };
  if (record?.life !== 'live' || !current) return undo.to ? leftAlone(record?.life ?? 'removed') : UNCHANGED;
  // A rollback that failed has stored its spec too.
  if (undo.to && (await sameRelease(store, current, undo.to.deployment)))
    return record.failure || record.interruption ? undefined : { ...UNCHANGED, reason: describeKept(undo) };
  return (await sameRelease(store, current, undo.from)) ? undefined : leftAlone('given another spec');
}

/** A run takes for granted only an upstream that has been applied. */
async function refuseWithoutUpstream({ session, steps }: Driver, step: Step): Promise<StepResult | undefined> {
  const upstream = [...(step.settings?.dependsOn ?? []), ...linksOf(step.templates).map(({ instance }) => instance)];
  for (const name of new Set(upstream.filter((one) => !steps.has(one)))) {
    if ((await readRecord(session.store, name))?.life === 'live') continue;
    return {
      outcome: 'failed',
      reason: `It depends on ${name}, which has not been applied and is not part of this run.`,
    };
  }
  return undefined;
}

/** The instance's workflow would refuse too, but only after its dependants in the run had been destroyed. */
export async function refuseOtherDependants({ session, steps }: Driver, name: string): Promise<void> {
  const others = (await liveDependants(session.store, name)).filter((dependant) => !steps.has(dependant));
  if (others.length > 0) throw hasDependants(name, others);
}
