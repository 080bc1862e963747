import { expect, test } from 'vitest';
import { gapBetweenChecks } from '../../src/model/sweep.js';

test('checks are spread over half the interval, and a small fleet is not kept waiting', () => {
  const hour = 3_600_000;
  expect(gapBetweenChecks(10_000, undefined, hour)).toBe(180);
  expect(gapBetweenChecks(3, undefined, hour)).toBe(10_000);
  expect(gapBetweenChecks(3, hour, hour)).toBe(hour / 3);
  expect(gapBetweenChecks(3, undefined, -1)).toBe(0);
});
