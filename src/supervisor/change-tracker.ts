import { REFUSED } from '../engine/proxy/gate.js';
import type { EngineExit } from '../engine/run.js';
import { type EngineEvent, milestoneOf } from '../model/events.js';

const PROVIDER_LOST = /Plugin did not respond|Plugin error|Request cancelled|rpc error|plugin exited/;

interface Failed {
  type: string;
  /** It was a create or an action, and failed after the engine had been told to stop. */
  cutShort: boolean;
}

export interface ExitAssessment {
  /** The engine had no chance to save all that it did. */
  killed: boolean;
  providerLost: boolean;
  /** Failed changes whose provider may have died before it answered. */
  unanswered: string[];
  /** Creates and actions that a stop made their provider give up. They may have taken effect all the same. */
  cutShort: string[];
}

/** Follows the engine's events, to say at the end how far its exit can be taken at its word. */
export class ChangeTracker {
  /** The engine said that it had been sent a signal, by whomever. */
  interrupted = false;
  readonly #open = new Set<string>();
  readonly #failed = new Map<string, Failed>();
  #stopping = false;
  #aborted = false;

  stopping(): void {
    this.#stopping = true;
  }

  /** For a change that may have reached a provider with no event to say so. */
  suspect(address: string): void {
    this.#open.add(address);
  }

  see(event: EngineEvent): void {
    const { type, hook, '@message': message = '' } = event;
    if (type === 'log') {
      this.interrupted ||= /^\s*Interrupt received/.test(message);
      this.#aborted ||= /^\s*Two interrupts received/.test(message);
    }
    const milestone = milestoneOf(event);
    if (!milestone || milestone.action === 'read') return;
    const { phase, address, action } = milestone;
    const stopping = this.#stopping || this.interrupted;
    if (phase !== 'started') this.#open.delete(address);
    // An engine that is stopping may announce a change and then drop it.
    else if (!stopping) this.#open.add(address);
    // An action's diagnostic has no address, but its event has the reason.
    if (phase !== 'failed' || hook?.error?.includes(REFUSED)) return;
    this.#failed.set(address, {
      type: milestone.type,
      cutShort: stopping && action !== 'update' && action !== 'delete',
    });
  }

  judge(exit: EngineExit, proxied: boolean): ExitAssessment {
    const { diagnostics } = exit;
    const refused = new Set(
      diagnostics.filter(({ detail }) => detail?.includes(REFUSED)).map(({ address }) => address),
    );
    const failed = [...this.#failed].filter(([address]) => !refused.has(address));
    const lost = !proxied && diagnostics.some(({ summary }) => PROVIDER_LOST.test(summary));
    // A change that never ended has no diagnostic, and no save that could hold it.
    const open = exit.code === 0 ? [] : [...this.#open];
    return {
      // A second signal makes it exit at once, with the code of an ordinary failure.
      killed: exit.killed || this.#aborted,
      providerLost: lost || exit.providerLost,
      unanswered: [
        ...failed.filter(([, { type }]) => lost || exit.unanswered.includes(type)).map(([at]) => at),
        ...open,
      ],
      cutShort: failed.filter(([, { cutShort }]) => cutShort).map(([address]) => address),
    };
  }
}
