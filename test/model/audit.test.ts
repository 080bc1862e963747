import { expect, test } from 'vitest';
import { type AuditNote, checkReason, entryOf, parseSince, withoutKeys } from '../../src/model/audit.js';

const NOW = Date.parse('2026-03-10T12:00:00Z');

test.each([
  ['1d12h', '2026-03-09T00:00:00.000Z'],
  ['2026-01-31', '2026-01-31T00:00:00.000Z'],
  ['2026-01-31 09:30', '2026-01-31T09:30:00.000Z'],
  ['2026-01-31T00:30:00+02:00', '2026-01-30T22:30:00.000Z'],
])('--since %s is %s', (since, time) => {
  expect(parseSince(since, NOW).toISOString()).toBe(time);
});

test.each(['', '30', 'yesterday', '2026-02-30', '2026-13-01', '2026-01-31T25:00'])(
  '--since "%s" is refused',
  (since) => {
    expect(() => parseSince(since, NOW)).toThrow('is no valid --since');
  },
);

test('an empty reason is none, and an endless one is refused', () => {
  expect(checkReason(' \n')).toBeUndefined();
  expect(() => checkReason('x'.repeat(2001))).toThrow('up to 2000 characters');
});

test("the workflow's word on the end counts over that of a caller who gave up", () => {
  const asked: AuditNote = { id: 'a', from: 'caller', at: '1', by: 'ann', action: 'rollback', reason: 'why' };
  const gaveUp: AuditNote = { ...asked, at: '2', outcome: 'accepted', result: 'failed', message: 'No worker.' };
  const ended: AuditNote = {
    id: 'a',
    from: 'workflow',
    at: '3',
    by: 'ann',
    action: 'apply',
    outcome: 'accepted',
    result: 'succeeded',
  };
  expect(entryOf([asked])).toMatchObject({ outcome: 'accepted', result: null });
  expect(entryOf([asked, gaveUp, ended])).toMatchObject({
    at: '1',
    action: 'rollback',
    reason: 'why',
    result: 'succeeded',
    message: null,
  });
});

test.each([
  ['a.b[3] to c["x]\\"y"].d["z"]', 'a.b[3] to c[...].d[...]'],
  ['a.b[unquoted]', 'a.b[...]'],
  ['a.b["cut off', 'a.b[...]'],
])('the keys of %s are left out', (typed, noted) => {
  expect(withoutKeys(typed)).toBe(noted);
});
