import { setTimeout as sleep } from 'node:timers/promises';
import { TempehError, unlessDamaged } from '../../model/errors.js';
import type { RunProgress } from '../../model/fleet/run.js';
import { each } from '../../store/each.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import type { RunControl } from '../backend.js';
import type { Session } from '../session.js';
import { statusOfRun } from './report.js';
import type { RunSummary } from './types.js';
import { abandonIfLost, signalRun } from './watch.js';

const TAKEN: Record<RunControl, (progress: RunProgress) => boolean> = {
  pause: ({ paused }) => paused,
  resume: ({ paused }) => !paused,
  cancel: ({ cancelled }) => cancelled,
};

/** Returns once the store shows the change, since that is where the run looks before each instance. */
export async function controlRun(session: Session, id: string, action: RunControl): Promise<void> {
  const folder = new RunFolder(session.store, id);
  // It throws for an id that is no run's.
  await folder.run();
  const ended = (await folder.result()) || (await abandonIfLost(session, folder));
  if (!ended) await signalRun(session, id, action);
  const { WORKER_WAIT_MS } = await import('../temporal.js');
  for (const deadline = Date.now() + WORKER_WAIT_MS; Date.now() < deadline; await sleep(50)) {
    const [result, progress] = await Promise.all([folder.result(), folder.progress()]);
    if (progress && TAKEN[action](progress) && (!result || action === 'cancel')) return;
    if (result) throw new TempehError('refused', `Run ${id} has ended already (${result.ending}).`);
  }
  const message = `No worker answered. Run ${id} will ${action} once one is back. Start one with \`tempeh worker\`.`;
  throw new TempehError('unavailable', message);
}

/** Oldest first. */
export async function listRuns(store: Store): Promise<RunSummary[]> {
  return each(await RunFolder.list(store), async ({ heading: { id, kind, by, at }, result }) => {
    const progress = result ? undefined : await unlessDamaged(new RunFolder(store, id).progress());
    return { id, kind, status: statusOfRun(progress, result), by, at };
  });
}
