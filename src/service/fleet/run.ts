import { setTimeout as sleep } from 'node:timers/promises';
import { TempehError, unlessDamaged } from '../../model/errors.js';
import type { Progress } from '../../model/fleet/run.js';
import { checkName } from '../../model/names.js';
import { checkOptions } from '../../model/options.js';
import { each } from '../../store/each.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Session } from '../session.js';
import type { Plan } from '../types.js';
import { planOf, reportOf, statusOfRun } from './report.js';
import type { RunReport, RunSummary, RunWatchOptions } from './types.js';
import { abandonIfLost, follow, signalRun } from './watch.js';

/** One `up`, `down` or `rollout`, under way or ended. */
export class FleetRun {
  readonly id: string;
  readonly #session: Session;

  /** @internal */
  constructor(session: Session, id: string) {
    this.id = checkName(id, 'run id');
    this.#session = session;
  }

  /** Every instance's outcome so far. It reads only the store. */
  status(): Promise<RunReport> {
    return reportOf(this.#session, this.#folder());
  }

  /** The plan that was put up for approval for one instance, if it had one. */
  plan(name: string): Promise<Plan | null> {
    return planOf(this.#session, this.#folder(), checkName(name));
  }

  /** Waits for the run to end. */
  async watch(options: RunWatchOptions = {}): Promise<RunReport> {
    checkOptions('watch', options);
    await follow(this.#session, this.#folder(), options);
    return this.status();
  }

  /** No more instances start. Those under way finish. */
  pause(): Promise<void> {
    return this.#control('pause', ({ paused }) => paused);
  }

  resume(): Promise<void> {
    return this.#control('resume', ({ paused }) => !paused);
  }

  /** Ends the run once the applies under way have finished. Nothing is undone. */
  cancel(): Promise<void> {
    return this.#control('cancel', ({ cancelled }) => cancelled);
  }

  #folder(): RunFolder {
    return new RunFolder(this.#session.store, this.id);
  }

  /** Returns once the store shows the change, since that is where the run looks before each instance. */
  async #control(signal: string, taken: (progress: Progress) => boolean): Promise<void> {
    const folder = this.#folder();
    const { kind } = await folder.run();
    const ended = (await folder.result()) || (await abandonIfLost(this.#session, folder));
    if (!ended) await signalRun(this.#session, this.id, signal);
    const { WORKER_WAIT_MS } = await import('../temporal.js');
    for (const deadline = Date.now() + WORKER_WAIT_MS; Date.now() < deadline; await sleep(50)) {
      const [result, progress] = await Promise.all([folder.result(), folder.progress()]);
      if (progress && taken(progress) && (!result || signal === 'cancel')) return;
      if (result) throw new TempehError('refused', `The ${kind} ${this.id} has ended already (${result.ending}).`);
    }
    const message = `No worker answered. The ${kind} ${this.id} will ${signal} once one is back. Start one with \`tempeh worker\`.`;
    throw new TempehError('unavailable', message);
  }
}

/** Oldest first. */
export async function listRuns({ store }: Session): Promise<RunSummary[]> {
  return each(await RunFolder.list(store), async ({ heading: { id, kind, by, at }, result }) => {
    const progress = result ? undefined : await unlessDamaged(new RunFolder(store, id).progress());
    return { id, kind, status: statusOfRun(progress, result), by, at };
  });
}
