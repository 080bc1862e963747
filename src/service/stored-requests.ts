import { invalid } from '../model/errors.js';
import type { Asked, Withdrawn } from '../model/fate.js';
import { each } from '../store/each.js';
import { readResult } from '../store/operations.js';
import type { Receipt } from '../store/receipts.js';
import type { Store } from '../store/store.js';
import { leaveRun } from './fleet/start.js';
import { newId } from './ids.js';
import { type OpenRequests, stopped } from './open-requests.js';
import type { Session } from './session.js';
import { withdrawAll } from './withdrawal.js';

interface Call {
  /** A digest of all that was asked. */
  fingerprint: string;
  id: string;
}

/** For a server's caller, who may repeat a call at another server, or withdraw it there. */
export class StoredRequests implements OpenRequests {
  readonly #uses = new Map<string, number>();

  private constructor(
    private readonly store: Store,
    private readonly receipt: Receipt,
    private readonly firstId: string,
    readonly repeats: boolean,
  ) {}

  /** Throws if the key has served another call. */
  static async open(store: Store, receipt: Receipt, fingerprint: string): Promise<StoredRequests> {
    const { value, first } = await receipt.add<Call>('call', { fingerprint, id: newId() });
    if (value.fingerprint !== fingerprint)
      throw invalid('This Idempotency-Key has been used for another request. Give each request a new one.');
    return new StoredRequests(store, receipt, value.id, !first);
  }

  /** Only for withdrawing. The call may have yet to arrive. */
  static of(store: Store, receipt: Receipt): StoredRequests {
    return new StoredRequests(store, receipt, newId(), true);
  }

  newId(purpose: string): string {
    const use = (this.#uses.get(purpose) ?? 0) + 1;
    this.#uses.set(purpose, use);
    return `${this.firstId.split('-')[0]}-${this.receipt.digest([this.firstId, purpose, use]).slice(0, 10)}`;
  }

  async settle<T>(purpose: string, choice: T): Promise<T> {
    return this.#unlessClosed((await this.receipt.add(`settled/${purpose}`, choice)).value);
  }

  settled<T>(purpose: string): Promise<T | undefined> {
    return this.receipt.get<T>(`settled/${purpose}`);
  }

  async track<T>(asked: Asked, work: () => Promise<T>): Promise<T> {
    await this.#unlessClosed(await this.receipt.add(`open/${this.receipt.digest([asked.name, asked.id])}`, asked));
    return work();
  }

  async close(): Promise<Asked[] | undefined> {
    await this.receipt.add('closed', true);
    const made = await this.receipt.allIn<Asked>('open');
    const open = await each(made, async (asked) => ((await readResult(this.store, asked.name, asked.id)) ? [] : asked));
    return made.length > 0 ? open.flat() : undefined;
  }

  /** Each side writes before it reads, so a withdrawal either sees a request or keeps it from being sent. */
  async #unlessClosed<T>(written: T): Promise<T> {
    if (await this.receipt.get('closed')) throw stopped();
    return written;
  }
}

/** Takes back all that a call has asked for and that has yet to take effect, whichever server has the call. */
export async function withdrawCall(caller: Session, receipt: Receipt): Promise<Withdrawn[] | undefined> {
  const session = { ...caller, requests: StoredRequests.of(caller.store, receipt) };
  const withdrawn = await withdrawAll(session);
  await leaveRun(session);
  return withdrawn;
}
