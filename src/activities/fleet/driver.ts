import { setTimeout as sleep } from 'node:timers/promises';
import { TempehError } from '../../model/errors.js';
import { linksOf } from '../../model/fleet/links.js';
import { dependantsOf } from '../../model/fleet/order.js';
import { type Halt, isFailure, isSuccess, type Run, type Step, type StepResult } from '../../model/fleet/run.js';
import type { OperationResult } from '../../model/messages.js';
import { isInScope } from '../../model/names.js';
import { needsEngine } from '../../model/operation-kinds.js';
import { ReasonedError, reasonOf } from '../../model/reasons.js';
import { OutputReader } from '../../service/fleet/outputs.js';
import { awaitResult, type Submission, submit } from '../../service/operations.js';
import type { Session } from '../../service/session.js';
import { isWithdrawn, readResult } from '../../store/operations.js';
import { readRecord } from '../../store/records.js';
import { RunFolder } from '../../store/run-folder.js';
import { ReviewGate } from './review-gate.js';

const PAUSED_LOOK_MS = 1000;

/** The command that brought the run's only worker has gone. That is no fault of the instance. */
export class Abandoned extends Error {}

/** Takes a run's steps through their instances' workflows. All that it knows is in the store, so any worker can go on. */
export class Driver {
  readonly outputs: OutputReader;
  readonly steps: Map<string, Step>;
  /** The instances whose outputs other steps read. */
  readonly #read: Set<string>;
  #failures: number;
  #abandoned = false;
  #operating = 0;

  private constructor(
    readonly session: Session,
    readonly folder: RunFolder,
    readonly run: Run,
    readonly review: ReviewGate | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.outputs = new OutputReader(session.store, async (name) => {
      const record = await readRecord(session.store, name);
      // A server lets a run read its own rows unchecked, and someone else may have taken such a name since.
      return record && this.steps.has(name) && !isInScope(record.settings.labels, run.within) ? undefined : record;
    });
    this.steps = new Map(run.steps.map((step) => [step.name, step]));
    this.#read = new Set(run.steps.flatMap(({ templates }) => linksOf(templates).map(({ instance }) => instance)));
    this.#failures = [...this.steps.keys()].filter((name) =>
      isFailure(this.outcomeOf(name) ?? { outcome: 'unchanged' }),
    ).length;
  }

  static async open(session: Session, id: string, signal: AbortSignal): Promise<Driver> {
    const folder = new RunFolder(session.store, id);
    const [run] = await Promise.all([folder.run(), folder.outcomes.load(), folder.revisions.load()]);
    const review = run.reviewed ? await ReviewGate.open(session.store, run.reviewed, Boolean(run.verify)) : undefined;
    return new Driver(session, folder, run, review, signal);
  }

  /** A driver for a part of this run, which has steps and outcomes of its own. */
  async within(folder: RunFolder, part: Run): Promise<Driver> {
    await folder.outcomes.load();
    return new Driver(this.session, folder, part, undefined, this.signal);
  }

  isRead(name: string): boolean {
    return this.#read.has(name);
  }

  outcomeOf(name: string): StepResult | undefined {
    return this.folder.revisions.known.get(name) ?? this.folder.outcomes.known.get(name);
  }

  async conclude(name: string, outcome: StepResult): Promise<void> {
    if (isFailure(await this.folder.outcomes.add(name, outcome))) this.#failures += 1;
  }

  /** Gives an instance that has succeeded or is waiting the outcome that `work` finds, if it finds one. */
  async revise(name: string, work: () => Promise<StepResult | undefined>): Promise<void> {
    const outcome = await work().catch((error) => this.#outcomeOfError(error));
    if (outcome && isFailure(await this.folder.revisions.add(name, outcome))) this.#failures += 1;
  }

  /** What a step needs, and what is needed by those of them that turned out to have nothing to do. */
  upstreamOf({ needs }: Step): string[] {
    const reached = new Set(needs.filter((need) => this.steps.has(need)));
    for (const name of reached) {
      if (this.outcomeOf(name)?.outcome !== 'unchanged') continue;
      for (const need of this.steps.get(name)?.needs ?? []) if (this.steps.has(need)) reached.add(need);
    }
    return [...reached];
  }

  /** Concludes a step that needs one which did not succeed, and says whether it did. */
  async block(step: Step): Promise<boolean> {
    const { name } = step;
    const cause = this.upstreamOf(step).find((need) => !isSuccess(this.outcomeOf(need) ?? { outcome: 'unchanged' }));
    if (!cause) return false;
    const reason =
      {
        down: `${cause} depends on it, and remains.`,
        undo: `${cause} depends on it, and was not rolled back.`,
      }[this.run.kind as string] ??
      `It depends on ${cause}, which ${this.outcomeOf(cause)?.outcome === 'unhealthy' ? 'is unhealthy' : 'was not applied'}.`;
    await this.conclude(name, { outcome: 'blocked', reason });
    return true;
  }

  /** Why no more instances may start, if none may. Failures never halt planning, which should show them all. */
  async halt(applying: boolean): Promise<Halt | undefined> {
    const [progress, result] = await Promise.all([this.folder.progress(), this.folder.result()]);
    // Whoever gave the run its result has told someone that it is over.
    if (result) return 'abandoned';
    if (progress?.cancelled) return 'cancelled';
    if (this.#abandoned) return 'abandoned';
    if (applying && this.#failures > (this.run.maxFailures ?? Infinity)) return 'stopped';
    return progress?.paused ? 'paused' : undefined;
  }

  /** As `halt`, but sits a pause out while others are under way, so that a resume need not wait for a long apply. */
  async haltBeforeStart(applying: boolean): Promise<Halt | undefined> {
    for (;;) {
      const halt = await this.halt(applying);
      if (halt !== 'paused' || this.#operating === 0) return halt;
      await sleep(PAUSED_LOOK_MS, null, { signal: this.signal });
    }
  }

  /**
   * Runs `work` for each step once those that it needs among `steps` are done, several at a time. `work` returns
   * false to leave its step undone, and with it all that need it. An error that is the instance's own fails only it.
   */
  async each(steps: Step[], work: (step: Step) => Promise<boolean>): Promise<void> {
    const dependants = dependantsOf(steps);
    const unmet = new Map(steps.map(({ name, needs }) => [name, needs.filter((need) => dependants.has(need)).length]));
    const ready = steps.filter(({ name }) => unmet.get(name) === 0);
    const running = new Set<Promise<void>>();
    const take = async (step: Step) => {
      if (!this.outcomeOf(step.name) && !(await this.#attempt(step, work))) return;
      for (const dependant of dependants.get(step.name) ?? []) {
        unmet.set(dependant.name, (unmet.get(dependant.name) ?? 0) - 1);
        if (unmet.get(dependant.name) === 0) ready.push(dependant);
      }
    };
    for (let next = 0; next < ready.length || running.size > 0; ) {
      this.signal.throwIfAborted();
      if (next < ready.length && running.size < this.run.concurrency) {
        const taken: Promise<void> = take(ready[next++] as Step).then(() => void running.delete(taken));
        // The race below reports it.
        taken.catch(() => undefined);
        running.add(taken);
      } else await Promise.race(running);
    }
  }

  async #attempt(step: Step, work: (step: Step) => Promise<boolean>): Promise<boolean> {
    try {
      return await work(step);
    } catch (error) {
      const outcome = this.#outcomeOfError(error);
      if (outcome) await this.conclude(step.name, outcome);
      return outcome !== undefined;
    }
  }

  /** Throws an error that is not the instance's own. */
  #outcomeOfError(error: unknown): StepResult | undefined {
    if (error instanceof Abandoned) {
      this.#abandoned = true;
      return undefined;
    }
    if (!(error instanceof TempehError) || error.code === 'unavailable' || error.code === 'key') throw error;
    return { outcome: 'failed', reason: error.message };
  }

  /** Runs an operation, or follows the one that an earlier attempt submitted under the same `label`. */
  async operate(name: string, label: string, submission: Submission): Promise<OperationResult> {
    const { store } = this.session;
    const host = needsEngine(submission.kind) ? this.run.owner?.host : undefined;
    for (let again = 0; ; again += 1) {
      const id = [this.run.id, this.folder.part, label, again].filter(Boolean).join('.');
      const result = (await readResult(store, name, id)) ?? (await this.#submit(name, { ...submission, id, host }));
      // An attempt that could not reach Temporal withdrew this id.
      if (result.error?.code === 'cancelled' && (await isWithdrawn(store, name, id))) continue;
      if (host && reasonOf(result.error) === 'worker-lost') throw new Abandoned();
      return result;
    }
  }

  async #submit(name: string, submission: Submission): Promise<OperationResult> {
    const { session, signal, run } = this;
    const record = await readRecord(session.store, name);
    // A run that has ended must still be able to drop its own plan.
    const id = await submit(session, name, record, {
      ...submission,
      by: run.by,
      within: run.within,
      run: needsEngine(submission.kind) ? run.id : undefined,
    }).catch((error) => {
      // A pool with no worker holds up its own instances, not the fleet.
      const noPool = error instanceof ReasonedError && error.reason === 'no-pool-worker';
      throw noPool ? new TempehError('refused', error.message) : error;
    });
    this.#operating += 1;
    return awaitResult(session, name, id, { signal }).finally(() => {
      this.#operating -= 1;
    });
  }
}

export function failed({ id, error }: OperationResult): StepResult {
  return { outcome: 'failed', reason: error?.message, detail: error?.detail, operationId: id };
}
