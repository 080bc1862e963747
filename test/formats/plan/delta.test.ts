import { expect, test } from 'vitest';
import { sideText } from '../../../src/formats/plan/delta.js';

test('two long values that differ only in the part that is left out are not shown alike', () => {
  const [read, root] = ['Read', 'Root'].map((word) => sideText(`${'a'.repeat(2400)}${word}${'z'.repeat(2400)}`));
  expect(JSON.parse(read)).toMatch(/^a{1500}\.{3}\(digest \w{12}, 2804 characters not shown\)\.{3}z{500}$/);
  expect(read).not.toBe(root);
});
