import { expect, test } from 'vitest';
import { checkCron } from '../../src/model/cron.js';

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
