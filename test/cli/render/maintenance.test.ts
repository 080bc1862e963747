import { expect, test } from 'vitest';
import { renderGc } from '../../../src/cli/render/maintenance.js';

test('gc says what it keeps, and how to empty the trash', () => {
  const none = { count: 0, bytes: 0 };
  const removed = { operations: none, journals: none, fleetRuns: none, cacheEntries: none, blobs: none };
  const trashed = { count: 2, bytes: 2048 };
  expect(renderGc({ dryRun: false, retention: '30d', removed, trashed, restored: none }).split('\n')).toEqual([
    'Trashed  unused blobs  2  2 KiB',
    'Every state version is kept, and so is everything from the last 30d. ' +
      'To empty the trash, run `tempeh gc` again a day or more later.',
  ]);
});
