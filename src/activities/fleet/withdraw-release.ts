import { unlessDamaged } from '../../model/errors.js';
import { heldPlanOf } from '../../service/fleet/undo.js';
import { each } from '../../store/each.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Driver } from './driver.js';

/**
 * Ends what could still apply a release that is being taken back: the review that its run had, and each plan that
 * protection has held. Returns the instances whose plans it has dropped.
 */
export async function withdrawRelease(driver: Driver, runId: string): Promise<string[]> {
  const { store } = driver.session;
  const folder = new RunFolder(store, runId);
  const { outcomes } = folder;
  const [{ reviewed }] = await Promise.all([folder.run(), outcomes.load()]);
  if (reviewed) await new RunFolder(store, reviewed).takenBack.add(runId, true);
  const drop = async (name: string) => {
    const planId = (await heldPlanOf(store, name, outcomes.known.get(name)))?.id;
    // It is refused if a person has dealt with that plan.
    return planId && !(await driver.operate(name, 'withdraw', { kind: 'reject', planId })).error ? name : [];
  };
  return (
    await each(outcomes.known.keys(), async (name) => (await unlessDamaged(drop(name))) ?? [], driver.run.concurrency)
  ).flat();
}
