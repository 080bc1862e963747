import { expect, test } from 'vitest';
import { noticesBetween } from '../../src/model/notices.js';
import { type Interruption, listing, newRecord } from '../../src/model/record.js';

test('an interruption is told once', () => {
  const before = newRecord('acme', 'store');
  const interruption = { journal: 'j', doubt: listing('blob', ['local_file.page']) } as Interruption;
  const after = { ...before, interruption };
  expect(noticesBetween(before, after, 'now')).toMatchObject([
    { event: 'interrupted', addresses: ['local_file.page'] },
  ]);
  expect(noticesBetween(after, { ...after, revision: 9 }, 'now')).toEqual([]);
});
