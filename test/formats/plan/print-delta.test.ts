import { expect, test } from 'vitest';
import { deltaOf } from '../../../src/formats/plan/delta.js';
import { DeltaPrinter } from '../../../src/formats/plan/print-delta.js';

const print = (before, after) => new DeltaPrinter({ value: (value) => value }).member('v = ', deltaOf(before, after));
const long = (word: string, padding = 5000) => `${'a'.repeat(padding)}${word}${'z'.repeat(padding)}`;

test.each([5000, 500_000])('shows a change between %i characters on each side', (padding) => {
  const same = `...(${padding - 100} unchanged characters)...`;
  expect(print(long('Get', padding), long('*', padding))).toEqual([
    `~ v = "${same}${long('Get', 100)}${same}" -> "${same}${long('*', 100)}${same}"`,
  ]);
});

test.each([
  ['a new string', undefined, long('Root')],
  ['a string that changes at its ends too', `1${long('Read')}1`, `2${long('Root')}2`],
  ['a line of a new document', undefined, `one\n${long('Root')}\n`],
  ['a line of a document', `one\n${long('Read')}\n`, `one\n${long('Root')}\n`],
  ['a string in new JSON', undefined, JSON.stringify([long('Root')])],
  ['a string in JSON', JSON.stringify([long('Read')]), JSON.stringify([long('Root')])],
])('shows the middle of %s', (_, before, after) => {
  expect(print(before, after).join('\n')).toContain('aRootz');
});

test('shortens what goes, and says so where a new line is past the limit', () => {
  expect(print(long('Read'), undefined)[0]).toContain('(8004 characters not shown)');
  expect(print(undefined, long('Root', 50_000))[0]).toContain('(36004 characters not shown)');
});
