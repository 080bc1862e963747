import { unlessDamaged } from '../model/errors.js';
import { isFinal, type JournalRecord, type Unwritten } from '../model/journal.js';
import type { Stop } from '../model/messages.js';
import { each } from './each.js';
import { keys, lastSegment, numbered } from './layout.js';
import type { Store } from './store.js';

const damagedRecord = (cause: string): JournalRecord => ({ kind: 'damaged', writer: '', cause });

/**
 * The record of one supervised run: numbered slots, each written at most once. Whoever takes a slot owns it,
 * so a worker fences a silent supervisor by taking the next one.
 */
export class Journal {
  readonly #folder: string;
  readonly #slots: string;

  constructor(
    private readonly store: Store,
    instance: string,
    readonly id: string,
  ) {
    this.#folder = keys.journal(instance, id);
    this.#slots = `${this.#folder}slots/`;
  }

  /** True if the slot holds this writer's record, also where an earlier try had succeeded unseen. */
  async take(slot: number, record: JournalRecord): Promise<boolean> {
    if (await this.store.createJson(numbered(this.#slots, slot), record)) return true;
    return (await this.read(slot))?.writer === record.writer;
  }

  read(slot: number): Promise<JournalRecord | undefined> {
    return unlessDamaged(this.store.getJson<JournalRecord>(numbered(this.#slots, slot)), ({ message }) =>
      damagedRecord(message),
    );
  }

  /** The last slot taken, or -1. */
  async lastSlot(): Promise<number> {
    return Number(lastSegment((await this.store.list(this.#slots)).at(-1)?.key ?? '-1'));
  }

  /** Every record up to the end or the seal. One that is missing before the last counts as damaged. */
  async readAll(): Promise<JournalRecord[]> {
    const slots = Array.from({ length: (await this.lastSlot()) + 1 }, (_, slot) => slot);
    const missing = (slot: number) => damagedRecord(`The store's blob ${numbered(this.#slots, slot)} is missing.`);
    const records = await each(slots, async (slot) => (await this.read(slot)) ?? missing(slot));
    return records.slice(0, records.findIndex(isFinal) + 1 || undefined);
  }

  /** Asks the supervisor to stop, wherever it runs and whether or not its worker lives. */
  async requestStop(how: Stop): Promise<void> {
    await this.store.createJson(this.#folder + how, {});
  }

  async requestedStop(): Promise<Stop | undefined> {
    const [kill, stop] = await Promise.all(
      ['kill', 'stop'].map((how) => unlessDamaged(this.store.get(this.#folder + how), () => true)),
    );
    return kill ? 'kill' : stop ? 'stop' : undefined;
  }

  async putUnwritten(unwritten: Unwritten): Promise<void> {
    await this.store.putJson(`${this.#folder}aside`, unwritten);
  }

  readUnwritten(): Promise<Unwritten | undefined> {
    return unlessDamaged(this.store.getJson<Unwritten>(`${this.#folder}aside`));
  }
}
