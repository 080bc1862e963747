import { TempehError } from '../model/errors.js';
import type { Asked } from '../model/fate.js';
import { newId } from './ids.js';

/** What a session has asked of workflows, so that a caller who is stopped can take it back. */
export interface OpenRequests {
  /** The caller has sent this very call before, and that attempt may have done any part of it. */
  readonly repeats: boolean;
  /** A new id. The attempts at one call get the same ones, if they ask in the same order for each `purpose`. */
  newId(purpose: string): string;
  /** Keeps a choice for later attempts. Returns the one that counts, which is the first attempt's. */
  settle<T>(purpose: string, choice: T): Promise<T>;
  /** What an earlier attempt has settled. */
  settled<T>(purpose: string): Promise<T | undefined>;
  /** Runs `work`, which sends the request, unless the caller has withdrawn. */
  track<T>(asked: Asked, work: () => Promise<T>): Promise<T>;
  /** Returns those that are open, or nothing if none was ever made. No other is sent from now on. */
  close(): Promise<Asked[] | undefined>;
}

export const stopped = (): TempehError => new TempehError('cancelled', 'Stopped.');

/** For a caller in this process, who never repeats a call. */
export class RequestsInMemory implements OpenRequests {
  readonly repeats = false;
  readonly #open = new Set<Asked>();
  #any = false;
  #closed = false;

  newId = newId;
  settle = async <T>(_: string, choice: T) => choice;
  settled = async () => undefined;

  async track<T>(asked: Asked, work: () => Promise<T>): Promise<T> {
    if (this.#closed) throw stopped();
    this.#any = true;
    this.#open.add(asked);
    return work().finally(() => this.#open.delete(asked));
  }

  async close(): Promise<Asked[] | undefined> {
    this.#closed = true;
    return this.#any ? [...this.#open] : undefined;
  }
}
