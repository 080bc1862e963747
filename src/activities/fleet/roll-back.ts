import type { Halt, Run, Step } from '../../model/fleet/run.js';
import { undoStepsOf } from '../../service/fleet/undo.js';
import { applyWave } from './apply-wave.js';
import type { Driver } from './driver.js';
import { planFleet } from './plan-fleet.js';
import { withdrawRelease } from './withdraw-release.js';

export interface RolledBack {
  halt?: Halt | undefined;
  /** The run had changed something, and all of that is undone. */
  complete?: boolean | undefined;
}

/** Undoes a run that has stopped. It is an `undo` within that run: all of it is previewed, and then applied. */
export async function rollBack(forward: Driver): Promise<RolledBack> {
  const { folder, run, session } = forward;
  const { store } = session;
  const reason = 'Its plan was held for approval, and was dropped when the run rolled back.';
  for (const name of await withdrawRelease(forward, run.id))
    await forward.revise(name, async () => ({ outcome: 'blocked', reason }));

  const stored = folder.rollback().documents<Step[]>('steps');
  const findSteps = async () => {
    const input = await store.putJsonBlob({});
    return stored.add(
      'all',
      (await undoStepsOf(store, run)).map((step) => ({ ...step, input })),
    );
  };
  const steps = (await stored.get('all')) ?? (await findSteps());
  const { format, id, by, at, digest, concurrency, owner } = run;
  const undo: Run = {
    ...{ format, id, by, at, digest, concurrency, owner, steps },
    ...{ kind: 'undo', undoes: id, unattended: true, consent: true, dryRun: false },
    ...{ archives: [], orphans: [], waves: [] },
  };
  const driver = await forward.within(folder.rollback(), undo);
  const planned = await planFleet(driver);
  const { halt, complete } = planned.halt ? { ...planned, complete: false } : await applyWave(driver, 0, 0);
  const wentBack = ({ name }: Step) => driver.outcomeOf(name)?.outcome === 'rolled-back';
  // One that had nothing to undo but what a rollback keeps is still as the run left it.
  const stays = ({ undo }: Step) => undo && 'added' in undo && undo.keeps.length > 0;
  return { halt, complete: complete && steps.some(wentBack) && steps.every((step) => wentBack(step) || !stays(step)) };
}
