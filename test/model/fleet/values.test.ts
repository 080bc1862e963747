import { expect, test } from 'vitest';
import { UNKNOWN } from '../../../src/model/changes.js';
import { describeValues, ValueTally } from '../../../src/model/fleet/values.js';

function tallyOf(count: number, valuesOf: (index: number) => Record<string, string>) {
  const tally = new ValueTally(0);
  for (let index = 0; index < count; index += 1) {
    const attributes = Object.entries(valuesOf(index)).map(([path, after]) => ({ path, after }));
    tally.add(`t${index}`, { changes: [{ address: 'x.db', action: 'update', reason: null, attributes }], outputs: [] });
  }
  return tally.result();
}

test('the attribute in which one instance stands out comes first, with its rare value named', () => {
  const { attributes } = tallyOf(49, (index) => ({
    tier: '"a"',
    id: UNKNOWN,
    name: `"n${index}"`,
    size: index === 30 ? '"XL"' : '"large"',
  }));
  expect(attributes.map((one) => describeValues(one, 3))).toEqual([
    't30 sets size = "XL"; 48 set size = "large"',
    't0 sets name = "n0"; t1 sets name = "n1"; t48 sets name = "n48"; and 46 more values',
    '49 set tier = "a"',
  ]);
});

test('what is cut from a large group is counted', () => {
  const { attributes, omitted } = tallyOf(1000, (index) => ({
    name: String(index),
    ...(index === 0 && Object.fromEntries(Array.from({ length: 400 }, (_, key) => [`tags.k${key}`, '1']))),
  }));
  expect([attributes.length, omitted]).toEqual([300, 101]);
  expect([attributes[0].values.length, attributes[0].omitted]).toEqual([23, 977]);
});

test('of a long value, the part that changes is shown', () => {
  const policy = (action: string) => `${'a'.repeat(500)}${action}${'z'.repeat(500)}`;
  const tally = new ValueTally(0);
  const attributes = [{ path: 'policy', before: policy('Get'), after: policy('*') }];
  tally.add('acme', { changes: [{ address: 'x.role', action: 'update', reason: null, attributes }], outputs: [] });
  expect(describeValues(tally.result().attributes[0], 3)).toBe(
    `acme sets policy = ...${'a'.repeat(30)}*${'z'.repeat(30)}...`,
  );
});

test('of new long values that begin alike, the part in which they differ is shown', () => {
  const policy = (action: string) => `${'a'.repeat(500)}${action}${'z'.repeat(500)}`;
  const { attributes } = tallyOf(5, (index) => ({ policy: policy(index === 2 ? '*' : 'Get') }));
  expect(attributes[0].values.map(({ count, excerpt }) => [count, excerpt])).toEqual([
    [1, `...${'a'.repeat(30)}*${'z'.repeat(30)}...`],
    [4, `...${'a'.repeat(30)}Get${'z'.repeat(30)}...`],
  ]);
});
