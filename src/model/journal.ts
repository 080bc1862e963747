import type { Failure, Stop } from './messages.js';
import type { BlobId } from './spec.js';

/** A run of pieces of the previous state (`[first, count]`), or one new piece. */
export type StateDelta = ([number, number] | string)[];

/** The start or the completion of a change or an action. A replacement has one of each for both of its halves. */
export interface StepEvent {
  address: string;
  action: string;
}

/** How the engine's run ended, as its supervisor saw it. */
export interface Ending {
  /** The engine was killed or panicked, so it may have done more than it saved. */
  killed: boolean;
  providerLost?: boolean | undefined;
  /** Failed changes that may have taken effect all the same: the provider died, or was stopped by nobody's wish. */
  unanswered: string[];
  /** Creates and actions that a stop made their provider give up. They may have taken effect too. */
  cutShort?: string[] | undefined;
  /** It was asked to stop: by a person, by a signal, because the store was lost, or at the limit of a state's size. */
  stopped?: Stop | 'store' | 'signal' | 'size' | undefined;
  failure?: Failure | undefined;
  files?: BlobId | undefined;
  /** The last checkpoint's state as a whole, in case an earlier record is damaged. */
  state?: BlobId | undefined;
}

/** One slot of a journal. A supervisor's record carries all the events that it has read since its last one. */
export interface JournalRecord {
  /** `damaged` is never written. It stands for a record that cannot be read. */
  kind: 'start' | 'intent' | 'checkpoint' | 'alive' | 'end' | 'seal' | 'damaged';
  /** Tells one writer's record from another's. */
  writer: string;
  /** In `start`: the lease that its supervisor keeps to. */
  leaseMs?: number;
  /** In `start`: the `SavedPlan` that it applies. */
  plan?: BlobId;
  /** Set once, before the engine starts: whether the proxy holds every provider call until its intent is here. */
  holding?: boolean;
  started?: StepEvent[];
  completed?: StepEvent[];
  delta?: StateDelta;
  /** In a checkpoint: its number, from 1, which tells whether a damaged record before it was one too. */
  nth?: number;
  /** In a damaged record: what is wrong with it. */
  cause?: string | undefined;
  ending?: Ending;
}

/** How many polls each worker keeps open for the activities that follow a journal. */
export const SHARED_POLLS = 2;

export const isFinal = (record: JournalRecord): boolean => record.kind === 'end' || record.kind === 'seal';

/** The records that a supervisor could not write, and the slot that the first was meant for. */
export interface Unwritten {
  slot: number;
  records: JournalRecord[];
}

export const reachOf = ({ slot, records }: Unwritten): number => slot + records.length;

/** All that a supervisor is known to have recorded. What it could not write counts only where that goes further. */
export function withUnwritten(written: JournalRecord[], unwritten: Unwritten | undefined): JournalRecord[] {
  const own = written.filter(({ kind }) => kind !== 'seal').length;
  return unwritten && unwritten.slot <= own && reachOf(unwritten) > own
    ? [...written.slice(0, unwritten.slot), ...unwritten.records]
    : written;
}

/** Each object of a state has this key once. Any cut gives the same bytes back; this one makes deltas small. */
export const CUT = '"schema_version"';

/** States are cut as Latin-1 text, which maps every byte to one character and back. */
export function cutState(state: Uint8Array | undefined): string[] {
  return state ? Buffer.from(state.buffer, state.byteOffset, state.length).toString('latin1').split(CUT) : [];
}

export function joinState(pieces: string[]): Uint8Array | undefined {
  return pieces.length > 0 ? Buffer.from(pieces.join(CUT), 'latin1') : undefined;
}

export function deltaBetween(before: string[], after: string[]): StateDelta {
  let places: Map<string, number> | undefined;
  let next = 0;
  const delta: StateDelta = [];
  for (const piece of after) {
    if (before[next] !== piece) places ??= new Map(before.map((text, index) => [text, index]));
    const place = before[next] === piece ? next : places?.get(piece);
    const last = delta.at(-1);
    if (place === undefined) delta.push(piece);
    else if (Array.isArray(last) && last[0] + last[1] === place) last[1] += 1;
    else delta.push([place, 1]);
    if (place !== undefined) next = place + 1;
  }
  return delta;
}

export function applyDelta(before: string[], delta: StateDelta): string[] {
  return delta.flatMap((part) => (typeof part === 'string' ? [part] : before.slice(part[0], part[0] + part[1])));
}
