import { unlessDamaged } from '../../model/errors.js';
import { heldPlanOf } from '../../service/fleet/undo.js';
import { each } from '../../store/each.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Driver } from './driver.js';

/**
 * A plan that protection has held back is of a release that is being taken back, so nobody should approve it now.
 * Returns the instances whose plans it has dropped.
 */
export async function dropHeldPlans(driver: Driver, runId: string): Promise<string[]> {
  const { store } = driver.session;
  const { outcomes } = new RunFolder(store, runId);
  await outcomes.load();
  const drop = async (name: string) => {
    const planId = (await heldPlanOf(store, name, outcomes.known.get(name)))?.id;
    // It is refused if a person has dealt with that plan.
    return planId && !(await driver.operate(name, 'withdraw', { kind: 'reject', planId })).error ? name : [];
  };
  return (
    await each(outcomes.known.keys(), async (name) => (await unlessDamaged(drop(name))) ?? [], driver.run.concurrency)
  ).flat();
}
