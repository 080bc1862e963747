import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { cutState, deltaBetween, type JournalRecord, type StepEvent, type Unwritten } from '../model/journal.js';
import type { Journal } from '../store/journal.js';

/** How many leases the engine waits for a store that does not answer, before it is stopped. */
const PATIENCE_LEASES = 4;

/** While saves follow each other this closely, an intent waits as long for the next one to carry it. */
const CARRY_MS = 25;

export type Cutoff = 'sealed' | 'store';

interface Hooks {
  /** No further change may start. */
  onCutoff(why: Cutoff): void;
  /** Keeps what the journal lacks somewhere else. */
  keepUnwritten(unwritten: Unwritten): Promise<void>;
}

/** A supervisor's side of its journal: records in order, each retried until it is durable or the journal is sealed. */
export class JournalWriter {
  cutoff: Cutoff | undefined;
  sealed = false;
  readonly #writer = randomUUID();
  readonly #queue: JournalRecord[] = [];
  readonly #waiters = new Set<() => void>();
  #slot = 0;
  #checkpoints = 0;
  #pieces: string[];
  #started: StepEvent[] = [];
  #completed: StepEvent[] = [];
  #writtenAt = performance.now();
  #checkpointAt = -Infinity;
  /** Changes that have started, and whose completion has not been seen. */
  #open = 0;
  #failingSince: number | undefined;
  #keeping = Promise.resolve();

  constructor(
    private readonly journal: Journal,
    base: Uint8Array | undefined,
    private readonly leaseMs: number,
    private readonly hooks: Hooks,
  ) {
    this.#pieces = cutState(base);
  }

  started(event: StepEvent): void {
    this.#started.push(event);
    this.#open += 1;
  }

  completed(event: StepEvent): void {
    this.#completed.push(event);
    this.#open -= 1;
  }

  /** Resolves once every change started so far is named in the journal. Rejects if no change may start. */
  async intend(): Promise<void> {
    const own = this.#started;
    await this.#awaitCarrier();
    const isUnnamed = own === this.#started && own.length > 0;
    // After a long pause the journal may have been sealed, and only a write can tell.
    const stale = performance.now() - this.#writtenAt > this.leaseMs / 2;
    if (!this.cutoff) await (isUnnamed || stale ? this.append({ kind: 'intent' }) : this.#settled());
    if (this.cutoff) throw new Error('It cannot be recorded in the journal.');
  }

  checkpoint(state: Uint8Array): Promise<void> {
    const pieces = cutState(state);
    const delta = deltaBetween(this.#pieces, pieces);
    this.#pieces = pieces;
    this.#checkpoints += 1;
    this.#checkpointAt = performance.now();
    return this.append({ kind: 'checkpoint', delta, nth: this.#checkpoints });
  }

  /** Call often. It shows that the supervisor lives, and notices a store that has stopped answering. */
  tick(): void {
    const now = performance.now();
    if (this.#failingSince !== undefined && now - this.#failingSince > PATIENCE_LEASES * this.leaseMs)
      this.#cutOff('store');
    if (this.#queue.length === 0 && now - this.#writtenAt > this.leaseMs / 4) void this.append({ kind: 'alive' });
  }

  /** Resolves once the record is durable or, after a cut-off, once it is kept elsewhere. */
  async append(fields: Omit<JournalRecord, 'writer'>): Promise<void> {
    const record = { ...fields, writer: this.#writer, started: this.#started, completed: this.#completed };
    [this.#started, this.#completed] = [[], []];
    const tail = this.#queue.at(-1);
    if (this.#queue.length > 1 && tail && fields.kind === 'intent') {
      tail.started?.push(...record.started);
      tail.completed?.push(...record.completed);
    } else if (this.#queue.push(record) === 1) void this.#drain();
    this.#wake();
    await this.#settled();
    if (this.cutoff && this.#queue.length > 0) await this.#keepUnwritten();
  }

  /** Waits, however long, until the journal has everything or is sealed. */
  async flushed(): Promise<void> {
    await this.#until(() => this.#queue.length === 0 || this.sealed);
  }

  unwritten(): Unwritten {
    return { slot: this.#slot, records: this.#queue };
  }

  /** Any record names the changes started so far. So in a stream of saves, an intent needs no write of its own. */
  async #awaitCarrier(): Promise<void> {
    const started = this.#started;
    const isBusy = performance.now() - this.#checkpointAt < 2 * CARRY_MS && this.#open > started.length;
    if (started.length > 0 && isBusy)
      await Promise.race([this.#until(() => this.#started !== started), sleep(CARRY_MS)]);
  }

  #settled(): Promise<void> {
    const goal = this.#slot + this.#queue.length;
    return this.#until(() => this.#slot >= goal || this.cutoff !== undefined);
  }

  #keepUnwritten(): Promise<void> {
    this.#keeping = this.#keeping.then(() => this.hooks.keepUnwritten(this.unwritten()));
    return this.#keeping;
  }

  async #drain(): Promise<void> {
    for (let record = this.#queue[0]; record && !this.sealed; record = this.#queue[0]) {
      this.#failingSince ??= performance.now();
      const taken = await this.journal.take(this.#slot, record).catch(() => undefined);
      if (taken === undefined) {
        await sleep(Math.min(this.leaseMs / 8, 1000));
        continue;
      }
      this.#failingSince = undefined;
      if (taken) {
        this.#queue.shift();
        this.#slot += 1;
        this.#writtenAt = performance.now();
      } else {
        this.sealed = true;
        this.#cutOff('sealed');
      }
      this.#wake();
    }
  }

  #cutOff(why: Cutoff): void {
    if (this.cutoff) return;
    this.cutoff = why;
    this.hooks.onCutoff(why);
    this.#wake();
  }

  async #until(holds: () => boolean): Promise<void> {
    while (!holds()) await new Promise<void>((resolve) => this.#waiters.add(resolve));
  }

  #wake(): void {
    for (const resolve of this.#waiters) resolve();
    this.#waiters.clear();
  }
}
