import { type Doubt, mayBeUnrecorded, readdress } from './doubt.js';
import { Secrets } from './secrets.js';

/**
 * Creates and actions that were cut off, and that nothing has settled since. They outlast a cancel, a dismissal and a
 * destroy, since none of those finds an object that no state has.
 */
export interface Unsettled {
  /** Their addresses are the user's, and not masked. */
  doubts: { doubt: Doubt; journal: string }[];
  secrets: string[];
}

export const NOTHING_UNSETTLED: Unsettled = { doubts: [], secrets: [] };

interface RunEnd {
  journal: string;
  /** What it left open itself. */
  doubts: Doubt[];
  secrets: string[];
  settles(address: string): boolean;
}

/** A journal may be read twice, and then its second reading replaces the first. */
export function unsettledAfter(earlier: Unsettled, { journal, doubts, secrets, settles }: RunEnd): Unsettled {
  const own = doubts.filter((doubt) => mayBeUnrecorded(doubt) || doubt.action === 'invoke');
  const renewed = new Set(own.map(({ address }) => address));
  const kept = earlier.doubts.filter(
    ({ doubt: { address }, journal: from }) => from !== journal && !renewed.has(address) && !settles(address),
  );
  return {
    doubts: [...kept, ...own.map((doubt) => ({ doubt, journal }))],
    secrets: [...new Set([...earlier.secrets, ...secrets])],
  };
}

export function maskDoubts(doubts: Doubt[], secrets: string[]): Doubt[] {
  const known = new Secrets(secrets);
  return doubts.map((doubt) => readdress(doubt, (address) => known.scrubKeys(address)));
}

export const shownDoubts = ({ doubts, secrets }: Unsettled): Doubt[] =>
  maskDoubts(
    doubts.map(({ doubt }) => doubt),
    secrets,
  );

export const describePlanned = ({ planned = {} }: Doubt): string =>
  Object.entries(planned)
    .map((pair) => pair.join(' = '))
    .join(', ');

/** For the reader of a plan. */
export function describeUnsettled(doubt: Doubt): string {
  const { address, action } = doubt;
  if (action === 'invoke') return `An earlier run of ${address} was cut short, and may have taken effect.`;
  const planned = describePlanned(doubt);
  return (
    `An earlier create of ${address} was cut short, so it may exist outside the state${planned && ` (${planned})`}. ` +
    'If it does, apply with --import ADDRESS=ID.'
  );
}
