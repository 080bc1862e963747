import { checkName } from '../../model/names.js';
import type { RunRequest } from '../../service/backend.js';
import type { RunReport } from '../../service/fleet/types.js';
import type { Plan } from '../../service/types.js';
import type { Connection } from '../connection.js';
import { follow } from '../follow.js';
import type { RunOptions, RunWatchOptions } from './types.js';

/** One `up`, `down` or `rollout`, under way or ended. */
export class FleetRun {
  readonly id: string;
  readonly #to: Connection;

  /** @internal */
  constructor(connection: Connection, id: string) {
    this.id = checkName(id, 'run id');
    this.#to = connection;
  }

  /** Every instance's outcome so far. It reads only the store. */
  status(): Promise<RunReport> {
    return this.#to.backend.runReport(this.id);
  }

  /** The plan that was put up for approval for one instance, if it had one. */
  plan(name: string): Promise<Plan | null> {
    return this.#to.backend.runPlan(this.id, checkName(name));
  }

  /** Waits for the run to end. */
  async watch(options: RunWatchOptions = {}): Promise<RunReport> {
    this.#to.checkOptions('watch', options);
    const { onEvent, signal } = options;
    return follow(this.#to.backend.watchRun(this.id, { events: Boolean(onEvent) }, signal), onEvent);
  }

  /** No more instances start. Those under way finish. */
  pause(): Promise<void> {
    return this.#to.backend.controlRun(this.id, 'pause');
  }

  resume(): Promise<void> {
    return this.#to.backend.controlRun(this.id, 'resume');
  }

  /** Ends the run once the applies under way have finished. Nothing is undone. */
  cancel(): Promise<void> {
    return this.#to.backend.controlRun(this.id, 'cancel');
  }
}

/** Starts a run, or joins the same one if it is under way, and follows it. */
export function startRun({ backend }: Connection, request: RunRequest, options: RunOptions): Promise<RunReport> {
  const { concurrency, dryRun, detach, confirm, onEvent, signal } = options;
  const call = { request, concurrency, dryRun, detach, consent: !confirm, events: Boolean(onEvent) };
  return follow(backend.startRun(call, signal), async (event) => {
    if (event.type !== 'asks') return onEvent?.(event);
    const { id, round, review } = event;
    const agreed = await confirm?.(review, (name) => backend.runPlan(id, checkName(name)));
    await backend.answerRun(id, round, Boolean(agreed));
  });
}
