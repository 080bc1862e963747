import { readStateHeader, withSerial } from '../formats/state/header.js';
import { editState, listObjects } from '../formats/state/objects.js';
import type { PlannedStep } from '../model/changes.js';
import { type Evidence, type Judgement, judgeDoubt } from '../model/doubt.js';
import { applyDelta, cutState, type JournalRecord, joinState } from '../model/journal.js';

export interface Replay {
  base: Uint8Array | undefined;
  steps: PlannedStep[];
  records: JournalRecord[];
  destroyProvisioners: boolean;
}

/** The state that a journal reached, made safe to plan from, and what it leaves in doubt. */
export function replayJournal(replay: Replay): Judgement & { state: Uint8Array | undefined } {
  const { base, records } = replay;
  let pieces = cutState(base);
  for (const { delta } of records) if (delta) pieces = applyDelta(pieces, delta);
  const state = joinState(pieces);

  const judgement = judgeDoubt(replay, evidenceOf(replay, state));
  const { remove, taint } = judgement;
  if (!state || remove.length + taint.length === 0) return { ...judgement, state };
  return { ...judgement, state: editState(state, { remove, taint, serial: readStateHeader(state).serial + 1 }) };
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
function evidenceOf({ base, records, steps }: Replay, state: Uint8Array | undefined): Evidence {
  const first = lazy(() => objectsOf(base));
  const last = lazy(() => objectsOf(state));
  const movedFrom = new Map(steps.map((step) => [step.address, step.previousAddress]));
  /** A replacement may give its new object the old one's id. Then only the gap between the two shows it. */
  const everAbsent = lazy(() => {
    const absent = new Set<string>();
    let pieces = cutState(base);
    for (const { delta } of records) {
      if (!delta) continue;
      pieces = applyDelta(pieces, delta);
      const objects = objectsOf(joinState(pieces));
      for (const key of first().keys()) if (!objects.has(key)) absent.add(key);
    }
    return absent;
  });
  return {
    present: (address, deposed) => last().has(keyOf(address, deposed)),
    isNew(address) {
      const [key, old] = [keyOf(address), keyOf(movedFrom.get(address) ?? address)];
      return !first().has(old) || first().get(old) !== last().get(key) || (key === old && everAbsent().has(key));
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
