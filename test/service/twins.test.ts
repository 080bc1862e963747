import { expect, test } from 'vitest';
import { twinsOf } from '../../src/service/adopt.js';

test('a scoped caller learns that a hidden instance has the same lineage, and not how many do', () => {
  const live = Object.entries({ ours: 'a', first: 'b', second: 'b' }).map(([name, team]) => ({
    name,
    settings: { labels: { team } },
    head: { state: { lineage: 'same' } },
  }));
  expect(twinsOf({}, live, 'new', 'same')).toEqual(['ours', 'first', 'second']);
  expect(twinsOf({ bounds: { visible: [{ team: 'a' }] } }, live, 'new', 'same')).toEqual([
    'ours',
    'an instance that you may not see',
  ]);
});
