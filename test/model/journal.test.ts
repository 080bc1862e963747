import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  applyDelta,
  cutState,
  deltaBetween,
  type JournalRecord,
  joinState,
  withUnwritten,
} from '../../src/model/journal.js';

const SEEDED = { seed: 4, numRuns: 500 };

/** Any bytes at all, with the cut and repeated pieces made common. */
const state = fc
  .array(fc.oneof(fc.constantFrom('"schema_version"', '"schema_', 'é', 'x'), fc.uint8Array({ maxLength: 4 })))
  .map((parts) => Buffer.concat(parts.map((part) => Buffer.from(part))));

test('a series of deltas gives every state back byte for byte, after a trip through JSON', () => {
  const property = fc.property(fc.option(state, { nil: undefined }), fc.array(state), (base, states) => {
    let replayed = cutState(base);
    for (const [index, next] of states.entries()) {
      const delta = deltaBetween(cutState(states[index - 1] ?? base), cutState(next));
      replayed = applyDelta(replayed, JSON.parse(Buffer.from(JSON.stringify(delta)).toString()));
      expect(next.equals(joinState(replayed) as Uint8Array)).toBe(true);
    }
  });
  fc.assert(property, SEEDED);
});

test('a delta holds what changed, however large the state and wherever the change', () => {
  const stateOf = (ids: number[]) =>
    cutState(
      Buffer.from(JSON.stringify({ serial: ids.length, instances: ids.map((id) => ({ schema_version: 0, id })) })),
    );
  const ids = Array.from({ length: 2000 }, (_, id) => id);
  const property = fc.property(fc.nat(1999), fc.boolean(), (place, removing) => {
    const next = removing ? ids.toSpliced(place, 1) : ids.toSpliced(place, 0, -1);
    expect(JSON.stringify(deltaBetween(stateOf(ids), stateOf(next))).length).toBeLessThan(150);
  });
  fc.assert(property, { ...SEEDED, numRuns: 50 });
});

test('what was put aside extends a sealed journal, and never shortens it', () => {
  const property = fc.property(fc.nat(8), fc.nat(8), fc.nat(8), (written, slot, count) => {
    const all = Array.from({ length: 16 }, (_, n): JournalRecord => ({ kind: 'alive', writer: `${n}` }));
    const aside = { slot: Math.min(slot, written), records: all.slice(Math.min(slot, written)).slice(0, count) };
    const merged = withUnwritten([...all.slice(0, written), { kind: 'seal', writer: 'worker' }], aside);
    expect(merged.filter(({ kind }) => kind !== 'seal')).toEqual(all.slice(0, Math.max(written, aside.slot + count)));
  });
  fc.assert(property, SEEDED);
});
