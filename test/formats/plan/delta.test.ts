import { expect, test } from 'vitest';
import { sidesOf, sideText } from '../../../src/formats/plan/delta.js';
import { hidesPart } from '../../../src/model/changes.js';
import { ValueTally } from '../../../src/model/fleet/values.js';

test('two long values that differ only in the part that is left out are not shown alike', () => {
  const [read, root] = ['Read', 'Root'].map((word) => sideText(`${'a'.repeat(2400)}${word}${'z'.repeat(2400)}`));
  expect(JSON.parse(read)).toMatch(/^a{1500}\.{3}\(digest \w{12}, 2804 characters not shown\)\.{3}z{500}$/);
  expect(read).not.toBe(root);
});

test.each(['-', '\n'])('a review shows a change in the part that is left out, between parts joined by %j', (joint) => {
  const long = (word: string) => `a${joint}`.repeat(1200) + word + `${joint}z`.repeat(1200);
  const tally = new ValueTally(0);
  for (const [name, word] of Object.entries({ a: 'List', b: 'Root', c: 'List' })) {
    const sides = sidesOf({ before: long('Get'), after: long(word) });
    expect(hidesPart(sides)).toBe(false);
    const changes = [{ address: 'x.role', action: 'update', attributes: [{ path: 'policy', ...sides }] }];
    tally.add(name, { changes, outputs: [{ name: 'policy', action: 'update', ...sides }] });
  }
  const shown = tally
    .result()
    .attributes.map(({ values }) => values.map(({ instances, excerpt }) => [instances, excerpt]));
  const expected = [
    [['b'], expect.stringMatching(/^.{20,40}Root.{20,40}$/)],
    [['a', 'c'], expect.stringMatching(/^.{20,40}List.{20,40}$/)],
  ];
  expect(shown).toEqual([expected, expected]);
});
