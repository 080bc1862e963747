import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { covers, uncovered } from '../../../src/model/fleet/covers.js';
import { type Footprint, type Mark, NOT_KNOWN, type Value } from '../../../src/model/fleet/footprint.js';

const RUNS = { seed: 14, numRuns: 300 };
/** No generated value is this one. */
const STRANGER = 'slipped-in';

const scalar = fc.constantFrom('a', 'b', 'c', 'd');
const key = fc.constantFrom('k', 'l', 'm', '__proto__');
const { known } = fc.letrec<{ known: Value }>((tie) => ({
  known: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie('known'), { maxLength: 3 }),
    fc.array(fc.tuple(key, tie('known')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));
const attributes = fc.record({ size: known, tags: known, rules: known });
const action = fc.constantFrom('create', 'update', 'replace', 'delete', 'forget', 'invoke');
const markAt = (address: string) =>
  fc
    .record({ action, before: attributes, after: attributes })
    .map(({ action, before, after }) =>
      mark(action, { address, key: address, before: action === 'create' ? null : { ...before, id: 'old' }, after }),
    );
const footprint = fc
  .tuple(fc.subarray(['x.a', 'x.b', 'x.c'], { minLength: 1 }), known)
  .chain(([addresses, output]) =>
    fc.tuple(...addresses.map(markAt)).map((marks) => ({ marks, outputs: { out: output } })),
  );

function mark(action, more: Partial<Mark> = {}): Mark {
  return {
    key: 'x.a',
    address: 'x.a',
    action,
    before: { id: 'old' },
    after: {},
    ...(action === 'replace' && { order: 'delete,create' }),
    ...more,
  };
}
const planOf = (...marks: Mark[]): Footprint => ({ marks, outputs: {} });
const mapLeaves = (value: Value, change: (leaf: Value) => Value): Value =>
  Array.isArray(value)
    ? value.map((item) => mapLeaves(item, change))
    : typeof value === 'object' && value !== null
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, change)]))
      : change(value);
const withAfter = (plan: Footprint, change: (after: Value) => Value): Footprint => ({
  ...plan,
  marks: plan.marks.map((one) => ({ ...one, after: change(one.after) })),
});
/** Changes the leaves that `picks` says, in order. */
const picking = (picks: boolean[], to: Value) => {
  let index = 0;
  return (value: Value) => mapLeaves(value, (leaf) => (picks[index++ % picks.length] ? to : leaf));
};
const picks = fc.array(fc.boolean(), { minLength: 1, maxLength: 9 });

describe('for any plan,', () => {
  test('its review covers it, and any part of it', () => {
    fc.assert(
      fc.property(footprint, fc.nat(), (plan, left) => {
        expect(uncovered(plan, plan, false)).toEqual([]);
        expect(covers(plan, { ...plan, marks: plan.marks.slice(left % 4) }, false)).toBe(true);
      }),
      RUNS,
    );
  });

  test('a review that left values unknown covers it', () => {
    fc.assert(
      fc.property(footprint, picks, (plan, chosen) => {
        expect(uncovered(withAfter(plan, picking(chosen, NOT_KNOWN)), plan, false)).toEqual([]);
      }),
      RUNS,
    );
  });

  test('a value that the review neither showed nor left unknown is refused, as is one that is no longer known', () => {
    fc.assert(
      fc.property(
        footprint,
        picks,
        fc.constantFrom<Value>(STRANGER, NOT_KNOWN),
        fc.boolean(),
        (plan, chosen, value, afterFailure) => {
          const changed = withAfter(plan, picking(chosen, value));
          const altered = changed.marks.filter(
            (one, index) =>
              !['delete', 'forget'].includes(one.action) && JSON.stringify(one) !== JSON.stringify(plan.marks[index]),
          );
          const found = uncovered(plan, changed, afterFailure).map(({ address }) => address);
          expect(found).toEqual(altered.map(({ address }) => address));
        },
      ),
      RUNS,
    );
  });

  test('a change at another address is refused, whatever the review left unknown', () => {
    fc.assert(
      fc.property(footprint, markAt('x.other'), fc.boolean(), (plan, extra, afterFailure) => {
        const open = withAfter(plan, picking([true], NOT_KNOWN));
        expect(uncovered(open, { ...plan, marks: [...plan.marks, extra] }, afterFailure)).toEqual([
          { action: extra.action, address: 'x.other' },
        ]);
      }),
      RUNS,
    );
  });

  test('another action is refused, but for the create half of a replacement', () => {
    fc.assert(
      fc.property(markAt('x.a'), action, fc.boolean(), (shown, other, afterFailure) => {
        const allowed = other === shown.action || (shown.action === 'replace' && other === 'create');
        const { before, after } = shown;
        expect(covers(planOf(shown), planOf(mark(other, { before, after })), afterFailure)).toBe(allowed);
      }),
      RUNS,
    );
  });

  test('a review that could not plan covers exactly its creates', () => {
    fc.assert(
      fc.property(footprint, (plan) => {
        expect(covers(undefined, plan, false)).toBe(plan.marks.every(({ action }) => action === 'create'));
      }),
      RUNS,
    );
  });
});

describe('an update', () => {
  const update = (before: Value, after: Value) =>
    planOf(mark('update', { before: { v: before }, after: { v: after } }));

  test.each([
    ['reaches the reviewed value from another', update('a', 'b'), update('c', 'b'), true],
    [
      'leaves alone what has changed since',
      update({ k: 'a', l: 'a' }, { k: 'b', l: 'a' }),
      update({ k: 'a', l: 'c' }, { k: 'b', l: 'c' }),
      true,
    ],
    [
      'would undo a fix made since',
      update({ k: 'a', l: 'a' }, { k: 'b', l: 'a' }),
      update({ k: 'a', l: 'c' }, { k: 'b', l: 'a' }),
      false,
    ],
    ['would drop a key added since', update({ k: 'a' }, { k: 'b' }), update({ k: 'a', l: 'c' }, { k: 'b' }), false],
    ['would drop a rule added since', update(['a'], ['a', 'b']), update(['a', 'c'], ['a', 'b']), false],
    [
      'would bring back a rule removed since',
      update(['a', 'c'], ['a', 'b', 'c']),
      update(['a'], ['a', 'b', 'c']),
      false,
    ],
    ['finishes a list that it had begun', update(['a'], ['a', 'b', 'c']), update(['a', 'b'], ['a', 'b', 'c']), true],
    ["has a set's new member in its sorted place", update(['b'], ['b', NOT_KNOWN]), update(['b'], ['a', 'b']), true],
    ['reorders a known list', update([], ['a', 'b']), update([], ['b', 'a']), false],
    ['has one more member than was unknown', update([], ['b', NOT_KNOWN]), update([], ['a', 'b', 'c']), false],
    [
      'fits unknown members only one way round',
      update(
        [],
        [
          { k: NOT_KNOWN, l: NOT_KNOWN },
          { k: 'a', l: NOT_KNOWN },
        ],
      ),
      update(
        [],
        [
          { k: 'a', l: 'c' },
          { k: 'b', l: 'c' },
        ],
      ),
      true,
    ],
  ])('that %s', (_, reviewed, plan, covered) => expect(covers(reviewed, plan, false)).toBe(covered));

  test('stands in for a replacement only where unknown values forced that', () => {
    expect(
      [true, undefined].map((uncertain) =>
        covers(planOf(mark('replace', { uncertain })), planOf(mark('update')), false),
      ),
    ).toEqual([true, false]);
  });
});

describe('what a failed attempt leaves', () => {
  const tainted = planOf(mark('replace', { tainted: true, before: { id: 'new' } }));

  test('is covered: a tainted object, but only after such an attempt', () => {
    for (const reviewed of [planOf(mark('create')), planOf(mark('replace')), undefined])
      expect([true, false].map((afterFailure) => covers(reviewed, tainted, afterFailure))).toEqual([true, false]);
    expect(covers(planOf(mark('update')), tainted, true)).toBe(false);
  });

  test('is covered: an object that every attempt replaces', () => {
    const replaced = (id: string, uncertain?: true) => planOf(mark('replace', { uncertain, before: { id } }));
    expect(
      [true, false].map((afterFailure) => covers(replaced('old', true), replaced('new', true), afterFailure)),
    ).toEqual([true, false]);
    expect(covers(replaced('old', true), replaced('new'), true)).toBe(false);
  });

  test('is covered: the old half of a replacement that creates first, and no other deposed object', () => {
    const reviewed = planOf(mark('replace', { order: 'create,delete' }));
    const deposed = (id: string) => planOf(mark('delete', { deposed: true, before: { id } }));
    expect([covers(reviewed, deposed('old'), true), covers(reviewed, deposed('other'), true)]).toEqual([true, false]);
  });
});

test.each([
  ['deleting another object than was shown', mark('delete'), mark('delete', { before: { id: 'other' } })],
  ['replacing another object than was shown', mark('replace'), mark('replace', { before: { id: 'other' } })],
  ['a replacement in the other order', mark('replace', { order: 'create,delete' }), mark('replace')],
  ['an import of another id', mark('import', { importing: 'a' }), mark('import', { importing: 'b' })],
  ['an import where a create was shown', mark('create'), mark('import', { importing: 'a' })],
  ['a move from elsewhere', mark('move', { from: 'a' }), mark('move', { from: 'b' })],
])('%s is refused', (_, shown, planned) => {
  expect([covers(planOf(shown), planOf(shown), false), covers(planOf(shown), planOf(planned), false)]).toEqual([
    true,
    false,
  ]);
});

test('an action runs no more often than was shown, and an output has the value that was', () => {
  const invoke = mark('invoke');
  expect(uncovered(planOf(invoke), planOf(invoke, invoke), false)).toEqual([{ action: 'invoke', address: 'x.a' }]);
  const outputs = (url: Value) => ({ marks: [], outputs: { url } });
  expect(uncovered(outputs('a'), outputs('b'), false)).toEqual([{ action: 'update', address: 'output.url' }]);
  expect(covers(outputs(NOT_KNOWN), outputs('b'), false)).toBe(true);
});
