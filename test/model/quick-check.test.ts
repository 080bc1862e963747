import { expect, test } from 'vitest';
import {
  afterFullCheck,
  afterQuickCheck,
  inBatches,
  keyOfBasis,
  mayCheckQuickly,
  type QuickStanding,
} from '../../src/model/quick-check.js';
import { type InstanceRecord, newRecord } from '../../src/model/record.js';

const DAY = 24 * 3_600_000;
const head = { version: 3, state: { digest: 'state' } };
const record = { ...newRecord('a', ''), life: 'live', deployment: 'spec', head } as InstanceRecord;
const basis = keyOfBasis({ version: 3, state: 'state', deployment: 'spec' });
const full = (before?: QuickStanding, now = 0, clean = true) =>
  afterFullCheck(before, { basis, pool: 'default', clean, obstacle: undefined }, now);

test('a recording serves for 24 checks or a week', () => {
  let [standing, checks] = [full(), 0];
  for (; mayCheckQuickly(record, standing, 0); checks += 1) standing = afterQuickCheck(standing, true, '');
  expect([checks, mayCheckQuickly(record, full(), 7 * DAY - 1), mayCheckQuickly(record, full(), 7 * DAY)]).toEqual([
    24,
    true,
    false,
  ]);
});

test.each([
  { head: { ...head, version: 4 } },
  { head: { ...head, files: 'written' } },
  { deployment: 'another' },
  { settings: { pool: 'another' } },
  { drift: {} },
  { check: { error: 'It failed.' } },
  { failingChecks: {} },
  { heals: {} },
  { running: {} },
  { checkout: {} },
  { interruption: {} },
  { life: 'destroyed' },
])('it does not serve a record with %j', (change) => {
  expect(mayCheckQuickly({ ...record, ...change } as InstanceRecord, full(), 0)).toBe(false);
});

test('three false alarms in a row rest an instance for a day, and real drift is none', () => {
  const alarm = (standing: QuickStanding, now = 0) => full(afterQuickCheck(standing, false, ''), now);
  const resting = alarm(alarm(alarm(full())));
  expect(mayCheckQuickly(record, alarm(alarm(full())), 0)).toBe(true);
  expect(full(resting, DAY - 1).obstacle).toMatch(/replies differ each time/);
  expect(mayCheckQuickly(record, full(resting, DAY), DAY)).toBe(true);
  expect(alarm(full(resting, DAY), DAY).obstacle).toBeDefined();

  const drifted = full(afterQuickCheck(alarm(alarm(full())), false, ''), 0, false);
  expect([mayCheckQuickly(record, drifted, 0), full(drifted).falseAlarms]).toEqual([false, 0]);
});

test('a batch has one pool, and a few instances are spread over the lanes', () => {
  const instances = [...'abcde'].map((name) => ({ name, pool: name === 'b' ? 'own' : 'default' }));
  expect(inBatches(instances, 4)).toEqual([
    { pool: 'default', names: ['a', 'c'] },
    { pool: 'default', names: ['d', 'e'] },
    { pool: 'own', names: ['b'] },
  ]);
});
