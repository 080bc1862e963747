import { READABLE_BYTES, tooLarge } from '../formats/state/file.js';
import { readStateHeader, withSerial } from '../formats/state/header.js';
import { editState, listObjects } from '../formats/state/objects.js';
import type { PlannedStep } from '../model/changes.js';
import { type Evidence, type Judgement, judgeDoubt } from '../model/doubt.js';
import { applyDelta, CUT, cutState, type JournalRecord, joinState, type StateDelta } from '../model/journal.js';

export interface Replay {
  base: Uint8Array | undefined;
  steps: PlannedStep[];
  records: JournalRecord[];
  destroyProvisioners: boolean;
  /** The state that its ending names, for a journal with a damaged record. */
  last?: Uint8Array | undefined;
}

export interface Reached extends Judgement {
  state: Uint8Array | undefined;
  /** The engine saved something. Otherwise `state` is the one that it started from. */
  saved: boolean;
  present: Evidence['present'];
  /** Why some of the journal could not be used, if so. */
  fault: string | undefined;
}

/** The state that a journal reached, made safe to plan from, and what it leaves in doubt. */
export function replayJournal(replay: Replay): Reached {
  const { deltas, pieces, oversized } = usableCheckpoints(replay);
  const fault = oversized ?? replay.records.find(({ kind }) => kind === 'damaged')?.cause;
  const last = replay.last && replay.last.length <= READABLE_BYTES ? replay.last : undefined;
  const state = last ?? joinState(pieces);

  const evidence = evidenceOf(replay, deltas, state);
  const judgement = judgeDoubt(fault ? { ...replay, records: despiteFault(replay, Boolean(last)) } : replay, evidence);
  const { remove, taint } = judgement;
  const reached = { ...judgement, state, saved: Boolean(last) || deltas.length > 0, fault, present: evidence.present };
  if (!state || remove.length + taint.length === 0) return reached;
  return { ...reached, state: editState(state, { remove, taint, serial: readStateHeader(state).serial + 1 }) };
}

/** Each checkpoint builds on the one before, so none after a lost one can be used. */
function usableCheckpoints({ base, records }: Replay) {
  const deltas: StateDelta[] = [];
  let pieces = cutState(base);
  let damaged = false;
  for (const { kind, delta, nth } of records) {
    damaged ||= kind === 'damaged';
    if (!delta) continue;
    if (damaged && nth !== deltas.length + 1) break;
    const next = applyDelta(pieces, delta);
    const size = next.reduce((sum, { length }) => sum + length + CUT.length, 0);
    if (size > READABLE_BYTES) return { deltas, pieces, oversized: tooLarge(size) };
    deltas.push(delta);
    pieces = next;
  }
  return { deltas, pieces };
}

/** What records with a gap still prove: that all is done if the run succeeded, and otherwise that anything may have begun. */
function despiteFault({ records, steps }: Replay, hasLastState: boolean): JournalRecord[] {
  const { ending } = records.at(-1) ?? {};
  if (hasLastState && ending && !ending.failure && !ending.killed) {
    return [{ kind: 'end', writer: '', completed: steps, ending }];
  }
  return [{ kind: 'alive', writer: '', holding: false, completed: records.flatMap(({ completed = [] }) => completed) }];
}

/** The same content under a serial above `serial`, so that it may follow a state committed from the same journal. */
export function above(state: Uint8Array, serial: number): Uint8Array {
  return readStateHeader(state).serial > serial ? state : withSerial(state, serial + 1);
}

const keyOf = (address: string, deposed?: string) => `${deposed ?? ''} ${address}`;

function objectsOf(state: Uint8Array | undefined): Map<string, string | undefined> {
  return new Map((state ? listObjects(state) : []).map(({ address, deposed, id }) => [keyOf(address, deposed), id]));
}

/** Nothing is parsed until it is asked for: an apply that ended well asks little. */
function evidenceOf({ base, steps }: Replay, deltas: StateDelta[], state: Uint8Array | undefined): Evidence {
  const first = lazy(() => objectsOf(base));
  const last = lazy(() => objectsOf(state));
  const movedFrom = new Map(steps.map((step) => [step.address, step.previousAddress]));
  /**
   * A replacement may give its new object the old one's id. Then only a save with neither, or with both, shows it.
   * A save with the old one deposed and no new one shows nothing: if the create fails, the old one is put back.
   */
  const renewed = lazy(() => {
    const keys = new Set<string>();
    let pieces = cutState(base);
    for (const delta of deltas) {
      pieces = applyDelta(pieces, delta);
      const objects = listObjects(joinState(pieces) as Uint8Array);
      const current = new Set(objects.flatMap(({ address, deposed }) => (deposed ? [] : keyOf(address))));
      const newlyDeposed = objects.filter(({ address, deposed }) => deposed && !first().has(keyOf(address, deposed)));
      const deposedKeys = new Set(newlyDeposed.map(({ address }) => keyOf(address)));
      for (const key of first().keys()) if (current.has(key) === deposedKeys.has(key)) keys.add(key);
    }
    return keys;
  });
  return {
    present: (address, deposed) => last().has(keyOf(address, deposed)),
    isNew(address) {
      const [key, old] = [keyOf(address), keyOf(movedFrom.get(address) ?? address)];
      return !first().has(old) || first().get(old) !== last().get(key) || (key === old && renewed().has(key));
    },
  };
}

function lazy<T>(make: () => T): () => T {
  let value: T | undefined;
  return () => {
    value ??= make();
    return value;
  };
}
