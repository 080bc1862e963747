import { expect, test } from 'vitest';
import { reasonOf } from '../../src/model/reasons.js';

test('a failure has its reason whatever its words', () => {
  expect(reasonOf({ code: 'refused', message: 'Other words.', reason: 'stale-plan' })).toBe('stale-plan');
  expect(reasonOf({ code: 'engine', message: 'The worker was lost, says a provider.' })).toBeUndefined();
});

test('a failure that release 0.1.0 stored has the reason that its words give', () => {
  const lost = 'Its worker was lost, and no other took over. Run the command again.';
  expect(reasonOf({ code: 'unavailable', message: lost })).toBe('worker-lost');
  expect(reasonOf({ code: 'refused', message: 'Plan a of b does not await approval: it was applied.' })).toBe(
    'stale-plan',
  );
});
