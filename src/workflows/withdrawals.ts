import type { Fate } from '../model/messages.js';

/** More than a queue holds. */
const FATES_KEPT = 100;

/**
 * Which requests were withdrawn by signal, and which took effect first. The store settles that as a rule, but a caller
 * that cannot write to it must still be able to take a request back.
 */
export class Withdrawals {
  constructor(public fates: [id: string, fate: Fate][] = []) {}

  fateOf(id: string): Fate | undefined {
    return this.fates.find(([known]) => known === id)?.[1];
  }

  /** The first word on a request stands. Returns whether that is `fate`. */
  settle(id: string, fate: Fate): boolean {
    if (!this.fateOf(id)) this.fates = [...this.fates.slice(1 - FATES_KEPT), [id, fate]];
    return this.fateOf(id) === fate;
  }
}
