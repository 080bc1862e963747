import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isFinal } from '../model/journal.js';
import type { Journal } from '../store/journal.js';

/** How long a supervisor has to act on a forced stop before its journal is sealed without it. */
const KILL_GRACE_MS = 3000;

export interface FollowOptions {
  leaseMs: number;
  /** The longest pause between two looks. */
  pollMs: number;
  signal: AbortSignal;
  /** Resolves when the supervisor is known to have exited. Then there is no need to wait out the lease. */
  exited?: Promise<void> | undefined;
}

/**
 * Waits until a journal has its end, or seals it once it has been silent for a lease. Silence is timed on this
 * host's own clock, and only while the store answers, so no clocks need to agree.
 */
export async function followJournal(journal: Journal, options: FollowOptions): Promise<void> {
  const { pollMs, signal } = options;
  const writer = randomUUID();
  let gone = false;
  const exit = options.exited?.then(() => {
    gone = true;
  });
  let slot: number | undefined;
  let ownLeaseMs: number | undefined;
  let killAskedAt: number | undefined;
  const silence = new Silence();
  for (;;) {
    signal.throwIfAborted();
    const wasGone = gone;
    try {
      slot ??= Math.max(await journal.lastSlot(), 0);
      for (let record = await journal.read(slot); record; record = await journal.read(slot)) {
        if (isFinal(record)) return;
        slot += 1;
        silence.heard();
      }
      if ((await journal.requestedStop()) === 'kill') killAskedAt ??= performance.now();
      // A host with a longer lease than this one writes less often.
      if (slot > 0) ownLeaseMs ??= (await journal.read(0))?.leaseMs ?? 0;
      const lapsed = silence.outlasts(Math.max(options.leaseMs, ownLeaseMs ?? 0));
      const unheeded = killAskedAt !== undefined && performance.now() - killAskedAt > KILL_GRACE_MS;
      if ((wasGone || lapsed || unheeded) && (await journal.take(slot, { kind: 'seal', writer }))) return;
    } catch (error) {
      if ((error as { code?: string }).code !== 'unavailable') throw error;
      silence.storeFailed();
    }
    await Promise.race([sleep(pollMs), ...(exit && !wasGone ? [exit] : [])]);
  }
}

/** How long a journal has had no new record, counting only time in which its supervisor could have written one. */
class Silence {
  #since = performance.now();
  #lookedAt = this.#since;
  #outage = false;

  heard(): void {
    this.#since = performance.now();
    this.#lookedAt = this.#since;
    this.#outage = false;
  }

  storeFailed(): void {
    this.heard();
    this.#outage = true;
  }

  /** Call after each look that found nothing. */
  outlasts(leaseMs: number): boolean {
    const now = performance.now();
    // A store can hang through an outage and then answer. One that is always slow must not hold off a seal for ever.
    if (now - this.#lookedAt > leaseMs / 2 && !this.#outage) this.storeFailed();
    this.#lookedAt = now;
    // The supervisor's own write may hang for a while yet, on a connection from before the outage.
    return now - this.#since > (this.#outage ? 2 : 1) * leaseMs;
  }
}
