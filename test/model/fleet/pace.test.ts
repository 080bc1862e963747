import { expect, test } from 'vitest';
import { paceOf } from '../../../src/model/fleet/pace.js';

test('with nothing asked there is one wave and no limit, and any care stops at the first failure', () => {
  expect(paceOf({}, {})).toEqual({ waves: [] });
  for (const given of [{ waves: [1] }, { verify: true }, { bake: '1m' }, { onFailure: 'stop' }])
    expect(paceOf(given, {}).maxFailures).toBe(0);
});

test('a flag wins over the manifest, and a bake verifies', () => {
  const manifest = { waves: '1,100%', bake: '10m', maxFailures: 2, onFailure: 'rollback' } as const;
  expect(paceOf({ maxFailures: 0 }, manifest)).toEqual({
    waves: [{ count: 1 }, { percent: 100 }],
    maxFailures: 0,
    verify: true,
    bakeMs: 600_000,
    onFailure: 'rollback',
  });
  expect(paceOf({ verify: false, onFailure: 'stop' }, manifest)).toEqual({
    waves: [{ count: 1 }, { percent: 100 }],
    maxFailures: 2,
  });
});

test.each([
  [{ bake: '10' }, 'bake time'],
  [{ bake: '1m', verify: false }, 'cannot go with --no-verify'],
  [{ maxFailures: -1 }, 'whole number'],
  [{ onFailure: 'undo' }, 'Use stop or rollback'],
])('%j is refused', (given, message) => expect(() => paceOf(given, {})).toThrow(message));
