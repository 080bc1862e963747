import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, TempehError, unlessDamaged } from '../model/errors.js';
import { abandonIfLost } from '../service/fleet/watch.js';
import { selectInstances } from '../service/select.js';
import type { Session } from '../service/session.js';
import { syncSchedule } from '../service/temporal-schedules.js';
import { each } from '../store/each.js';
import { RunFolder } from '../store/run-folder.js';
import { listScheduleIds } from '../store/schedules.js';
import { ClosedWorkflows, needsWorkflow } from './closed-workflows.js';
import type { Log } from './runtime.js';

/** A fleet run is stored before its workflow is started. */
const STARTING_MS = 60_000;

/** Starts the workflows that must run with nobody asking, in case Temporal is new. */
export async function resumeInstances(session: Session): Promise<void> {
  const temporal = await session.link.temporal();
  const active = (await selectInstances(session.store)).records.filter(needsWorkflow);
  await each(active, ({ name }) => temporal.resume(name));
}

/** Makes Temporal's Schedules agree with the store: a new Temporal lacks them, and an old copy has removed ones. */
async function resumeSchedules(session: Session, log: Log): Promise<void> {
  for (const schedule of await listScheduleIds(session.store)) {
    await syncSchedule(await session.link.temporal(), session.store, schedule).catch((error) => {
      if (error instanceof TempehError && error.code === 'unavailable') throw error;
      log('warn', 'A schedule could not be restored from the store', { schedule, cause: messageOf(error) });
    });
  }
}

/** Nobody is watching a run that Temporal has lost, so it does not go on by itself. Asking again finishes it. */
async function abandonLostRuns(session: Session, log: Log): Promise<void> {
  for (const { heading, result } of await RunFolder.list(session.store)) {
    const folder = new RunFolder(session.store, heading.id);
    if (result || (Date.now() - Date.parse(heading.at) < STARTING_MS && !(await unlessDamaged(folder.progress()))))
      continue;
    if (await unlessDamaged(abandonIfLost(session, folder)))
      log('warn', 'Temporal has lost a fleet run', { run: heading.id });
  }
}

/**
 * Gives Temporal what the store has, now and whenever the namespace turns out to be a new one, and takes up the workflows
 * that someone has ended there, until `signal` aborts. `prepare` readies a namespace that has replaced the first.
 */
export async function keepResumed(session: Session, log: Log, prepare: () => Promise<void>, signal: AbortSignal) {
  let [prepared, resumed, trouble] = ['', '', ''];
  const closed = new ClosedWorkflows(session, log);
  while (!signal.aborted) {
    try {
      const id = await (await session.link.temporal()).namespaceId();
      if (prepared && id !== prepared) {
        log('warn', 'The Temporal namespace is a new one. Resuming from the store');
        await prepare();
      }
      prepared = id;
      if (id !== resumed) {
        const steps = [resumeInstances(session), resumeSchedules(session, log), abandonLostRuns(session, log)];
        await Promise.allSettled(steps);
        await Promise.all(steps);
      }
      resumed = id;
      await closed.takeUp();
      trouble = '';
    } catch (error) {
      if (messageOf(error) !== trouble) log('warn', 'Resuming from the store has to wait', { cause: messageOf(error) });
      trouble = messageOf(error);
    }
    await sleep(session.settings.leaseMs / 2, null, { signal }).catch(() => undefined);
  }
}
