import { invalid } from '../../model/errors.js';
import { checkName } from '../../model/names.js';
import type { ReasonOption } from '../../model/options.js';
import type { RunRequest } from '../../service/backend.js';
import type { Review, RunReport } from '../../service/fleet/types.js';
import type { Plan } from '../../service/types.js';
import type { Connection } from '../connection.js';
import { follow } from '../follow.js';
import { ModuleCopies } from '../modules.js';
import { readInput } from '../spec.js';
import type { RunOptions, RunWatchOptions, UndoOptions } from './types.js';

/** One `up`, `down`, `rollout` or `undo`, under way or ended. */
export class FleetRun {
  readonly id: string;
  readonly #to: Connection;

  /** @internal */
  constructor(connection: Connection, id: string) {
    this.id = checkName(id, 'run id');
    this.#to = connection;
  }

  /** Every instance's outcome so far. It reads only the store. */
  async status(options: { markdown?: boolean | undefined } = {}): Promise<RunReport> {
    return withMarkdown(await this.#to.backend.runReport(this.id), options);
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

  /** Approves the round that awaits approval, and returns its review. */
  async approve(options: ReasonOption = {}): Promise<Review> {
    this.#to.checkOptions('run.approve', options);
    return this.#to.backend.because(options.reason).approveRun(this.id);
  }

  /** Starts a run that returns each instance that this one changed to its earlier spec and pins, dependants first. */
  async undo(options: UndoOptions = {}): Promise<RunReport> {
    this.#to.checkOptions('undo', options);
    const undoes = { id: this.id, input: await readInput(new ModuleCopies(this.#to.backend), options) };
    return startRun(this.#to, { kind: 'undo', undoes, steps: [], files: {}, orphans: [], waves: [] }, options);
  }

  /** No more instances start. Those under way finish. */
  async pause(options: ReasonOption = {}): Promise<void> {
    this.#to.checkOptions('pause', options);
    return this.#to.backend.because(options.reason).controlRun(this.id, 'pause');
  }

  async resume(options: ReasonOption = {}): Promise<void> {
    this.#to.checkOptions('resume', options);
    return this.#to.backend.because(options.reason).controlRun(this.id, 'resume');
  }

  /** Ends the run once the applies under way have finished. Nothing is undone. */
  async cancel(options: ReasonOption = {}): Promise<void> {
    this.#to.checkOptions('run.cancel', options);
    return this.#to.backend.because(options.reason).controlRun(this.id, 'cancel');
  }
}

/** Starts a run, or joins the same one if it is under way, and follows it. */
export async function startRun(
  connection: Connection,
  request: RunRequest,
  options: RunOptions & { saveAs?: string | undefined },
): Promise<RunReport> {
  const backend = connection.backend.because(options.reason);
  const { concurrency, dryRun, detach, saveAs, awaitApproval, confirm, onEvent, signal } = options;
  if (confirm && awaitApproval) throw invalid('A run takes either confirm or awaitApproval.');
  const consent = !confirm && !awaitApproval;
  const call = { request, concurrency, dryRun, detach, saveAs, awaitApproval, consent, events: Boolean(onEvent) };
  const report = await follow(backend.startRun(call, signal), async (event) => {
    if (event.type !== 'asks') return onEvent?.(event);
    const { id, round, review } = event;
    const answered = new AbortController();
    const here = (async () =>
      Boolean(await confirm?.(review, (name) => backend.runPlan(id, checkName(name)), answered.signal)))();
    const agreed = await Promise.race([here, backend.awaitAnswer(id, round, answered.signal)]).finally(() =>
      answered.abort(),
    );
    if (agreed !== undefined) await backend.answerRun(id, round, agreed);
  });
  return withMarkdown(report, options);
}

async function withMarkdown(report: RunReport, { markdown }: Pick<RunOptions, 'markdown'>): Promise<RunReport> {
  return markdown ? { ...report, markdown: (await import('./markdown.js')).renderMarkdown(report) } : report;
}
