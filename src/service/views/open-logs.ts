import { unlessDamaged } from '../../model/errors.js';
import type { LogEntry } from '../../model/log.js';
import { LogReader } from '../../store/log.js';
import type { Store } from '../../store/store.js';
import { readPlan } from '../reading.js';

const MOST_OPEN = 16;
/** So that a log which gc has removed does not live on here. */
const IDLE_MS = 60_000;

export type Milestone = Extract<LogEntry, { type: 'progress' }>;

/** One operation's log as lines. It only grows, so a line keeps its number. */
export class OpenLog {
  readonly lines: string[] = [];
  /** By address, the latest of each action. A replacement has two. */
  readonly milestones = new Map<string, Map<string, Milestone>>();
  usedMs = Date.now();
  readonly #reader: LogReader;
  #reading: Promise<void> = Promise.resolve();

  constructor(
    private readonly store: Store,
    name: string,
    id: string,
  ) {
    this.#reader = new LogReader(store, name, id);
  }

  /** Once it has failed it always does, since entries may have been lost on the way. */
  catchUp(): Promise<void> {
    this.usedMs = Date.now();
    this.#reading = this.#reading.then(async () => {
      for (const entry of await this.#reader.read()) {
        if (entry.type === 'progress')
          this.milestones.set(entry.address, new Map(this.milestones.get(entry.address)).set(entry.action, entry));
        for (const line of (await this.#textOf(entry)).split('\n')) this.lines.push(line);
      }
    });
    return this.#reading;
  }

  async #textOf(entry: LogEntry): Promise<string> {
    if (entry.type === 'text') return entry.text;
    if (entry.type === 'plan') {
      const reading = readPlan(this.store, entry.plan).then(({ text }) => text);
      return unlessDamaged(reading, ({ message }) => message);
    }
    const { address, action, phase, seconds } = entry;
    return `${address}: ${action} ${phase}${phase === 'started' ? '' : ` after ${seconds}s`}`;
  }
}

/** The logs that people are reading, so that each window of one costs only what has been added since. */
export class OpenLogs {
  readonly #open = new Map<string, OpenLog>();

  constructor(private readonly store: Store) {}

  async read(name: string, id: string): Promise<OpenLog> {
    const key = `${name}/${id}`;
    for (const [other, { usedMs }] of this.#open) if (Date.now() - usedMs > IDLE_MS) this.#open.delete(other);
    const log = this.#open.get(key) ?? new OpenLog(this.store, name, id);
    // A map keeps its order, so the first is the one that was read longest ago.
    this.#open.delete(key);
    this.#open.set(key, log);
    if (this.#open.size > MOST_OPEN) this.#open.delete(this.#open.keys().next().value as string);
    await log.catchUp().catch((error) => {
      this.#open.delete(key);
      throw error;
    });
    return log;
  }
}
