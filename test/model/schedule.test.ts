import { expect, test } from 'vitest';
import { parseSchedule, type ScheduleOptions } from '../../src/model/schedule.js';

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
