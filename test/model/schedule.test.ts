import { expect, test } from 'vitest';
import { checkCron } from '../../src/model/cron.js';
import { noticesBetween } from '../../src/model/notices.js';
import { type HealHistory, type Interruption, listing, newRecord } from '../../src/model/record.js';
import { paceHealing } from '../../src/model/rules.js';
import { parseSchedule, type ScheduleOptions } from '../../src/model/schedule.js';
import { gapBetweenChecks } from '../../src/model/sweep.js';

test.each([
  ['', 'it needs 5 fields, and has 0'],
  ['0 0 * * * *', 'it needs 5 fields, and has 6'],
  ['* 24 * * *', '"24" does not fit the hour'],
  ['*/0 * * * *', '"*/0" does not fit the minute'],
  ['5-1 * * * *', '"5-1" does not fit the minute'],
  ['1,,2 * * * *', '"" does not fit the minute'],
  ['0 0 * * funday', '"funday" does not fit the day of the week'],
  ['0 0 30,31 feb *', 'that date never comes'],
])('the cron expression "%s" is refused', (cron, why) => {
  expect(() => checkCron(cron)).toThrow(why);
});

test.each<[ScheduleOptions, string]>([
  [{}, 'either --every'],
  [{ every: '1h', cron: '@daily' }, 'either --every'],
  [{ every: '4s' }, 'The shortest interval is 5s'],
  [{ every: 'often' }, 'not a valid interval'],
  [{ every: '1h', timeZone: 'UTC' }, 'goes with --cron'],
  [{ cron: '@daily', timeZone: 'Mars/Olympus' }, 'not a time zone'],
  [{ every: '1h', labels: { 'a b': 'c' } }, 'not a valid label key'],
  [{ every: '1h', labels: { tier: '' } }, 'not a valid value for the label tier'],
  [{ every: '1h', instance: 'a', labels: { b: 'c' } }, 'either --instance or --label'],
  [{ every: '1h', concurrency: 0 }, '--concurrency must be'],
  [{ every: '1h', spread: '2h' }, '--spread cannot be longer'],
])('the schedule %j is refused', (options, why) => {
  expect(() => parseSchedule(options)).toThrow(why);
});

test('checks are spread over half the interval, and a small fleet is not kept waiting', () => {
  const hour = 3_600_000;
  expect(gapBetweenChecks(10_000, undefined, hour)).toBe(180);
  expect(gapBetweenChecks(3, undefined, hour)).toBe(10_000);
  expect(gapBetweenChecks(3, hour, hour)).toBe(hour / 3);
  expect(gapBetweenChecks(3, undefined, -1)).toBe(0);
});

test('drift that keeps returning is healed ever more rarely, until it has stayed away', () => {
  let history: HealHistory | undefined;
  const check = (drift?: string) => {
    const paced = paceHealing(history, drift);
    history = paced.history;
    return paced.heal;
  };
  const healedAt = Array.from({ length: 270 }, (_, index) => index).filter(() => check('a'));
  expect(healedAt).toEqual([0, 1, 4, 9, 18, 35, 68, 133, 198, 263]);
  for (let clean = 0; clean < 10; clean++) check();
  expect([check('a'), check('a'), check('a'), check('b')]).toEqual([true, true, false, true]);
});

test('an interruption is told once', () => {
  const before = newRecord('acme', 'store');
  const interruption = { journal: 'j', doubt: listing('blob', ['local_file.page']) } as Interruption;
  const after = { ...before, interruption };
  expect(noticesBetween(before, after, 'now')).toMatchObject([
    { event: 'interrupted', addresses: ['local_file.page'] },
  ]);
  expect(noticesBetween(after, { ...after, revision: 9 }, 'now')).toEqual([]);
});
