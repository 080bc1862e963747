import { TempehError } from '../model/errors.js';
import type { Asked } from '../model/fate.js';

/** The requests of one session that have no answer yet, so that a command which is stopped can take them back. */
export class OpenRequests {
  /** Some request has been made, answered or not. */
  any = false;
  readonly #open = new Set<Asked>();
  #closed = false;

  async track<T>(asked: Asked, work: () => Promise<T>): Promise<T> {
    if (this.#closed) throw new TempehError('cancelled', 'Stopped.');
    this.any = true;
    this.#open.add(asked);
    return work().finally(() => this.#open.delete(asked));
  }

  /** Returns those that are open. No other is sent from now on. */
  close(): Asked[] {
    this.#closed = true;
    return [...this.#open];
  }
}
