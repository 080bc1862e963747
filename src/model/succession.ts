import type { BlobId } from './spec.js';

/** An encrypted state, with all that succession needs to know of it. */
export interface StateRef {
  blob: BlobId;
  /** A keyed digest of the content, whatever its formatting. */
  digest: string;
  lineage: string;
  serial: number;
  /** It has no resources, data sources or outputs. */
  blank: boolean;
}

export type Verdict = { kind: 'accept'; forced: boolean } | { kind: 'same' } | { kind: 'refuse'; reason: string };

export interface Offer {
  /** `null` says that there is no state. */
  state: StateRef | null;
  force?: boolean | undefined;
  /** Its operation has had an answer already. */
  second?: boolean;
}

/** Decides whether an offered state may follow the current one. Every state enters and is committed through this. */
export function judgeSuccession(current: StateRef | null, offer: Offer): Verdict {
  if ((current?.digest ?? null) === (offer.state?.digest ?? null)) return { kind: 'same' };
  // A caller that has destroyed everything keeps no state, and starts again from none.
  if (offer.state === null && current?.blank) return { kind: 'same' };
  const reason = objection(current, offer);
  if (reason === undefined) return { kind: 'accept', forced: false };
  return offer.force ? { kind: 'accept', forced: true } : { kind: 'refuse', reason };
}

function objection(current: StateRef | null, { state, second }: Offer): string | undefined {
  if (second) return 'its operation already has an answer';
  if (current === null) return undefined;
  if (state === null) return `it says that there is no state, but the store has one at serial ${current.serial}`;
  if (state.lineage !== current.lineage) {
    return `it is a foreign state: its lineage is ${state.lineage}, and the stored one is ${current.lineage}`;
  }
  if (state.serial < current.serial) {
    return `it is older: its serial is ${state.serial}, and the stored one is ${current.serial}`;
  }
  if (state.serial === current.serial) return `it has the stored serial, ${current.serial}, but other content`;
  return undefined;
}
