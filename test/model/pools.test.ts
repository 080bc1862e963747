import { expect, test } from 'vitest';
import type { OperationRequest } from '../../src/model/messages.js';
import { poolsInUse, settingsAfter } from '../../src/model/permissions.js';
import { planPoolOf, poolOf } from '../../src/model/pools.js';
import { type InstanceRecord, newRecord } from '../../src/model/record.js';
import { checkAllowed } from '../../src/model/rules.js';

const recordWith = (approvals?: number): InstanceRecord => ({
  ...newRecord('acme', 'store'),
  life: 'new',
  settings: { labels: {}, planPool: 'ro', approvals },
});

test("a command's own worker may refresh, and is refused whatever belongs in the plan pool", () => {
  const check = (request: Partial<OperationRequest>) => () =>
    checkAllowed(recordWith(), { id: 'id', by: 'ann', kind: 'apply', host: 'own', ...request });
  expect(check({ kind: 'refresh' })).not.toThrow();
  expect(check({ consent: true })).toThrow('planned only on `tempeh worker --pool ro`');
  expect(check({ kind: 'adopt', host: undefined, settings: { planPool: null } })).toThrow('has the plan pool ro');
});

test('a recovery that decides something is planned in the plan pool, and what nobody watches is not', () => {
  const record = recordWith(1);
  expect(planPoolOf(record, { kind: 'destroy' })).toBe('ro');
  expect(planPoolOf(record, { kind: 'recover', doubt: 'retry' })).toBe('ro');
  expect(planPoolOf(recordWith(), { kind: 'recover', input: 'blob' })).toBe('ro');
  expect(planPoolOf(record, { kind: 'recover' })).toBeUndefined();
  expect(planPoolOf(record, { kind: 'destroy', unattended: true })).toBeUndefined();
});

test('a grant is asked for every pool in which a request runs, whatever is stored and whatever it names', () => {
  const pairs = <T>(pools: T[], planPools: T[]) =>
    pools.flatMap((pool) => planPools.map((planPool) => ({ pool, planPool })));
  const stored = pairs([undefined, 'rw'], [undefined, 'ro']).map((pools) => ({ labels: {}, ...pools }));
  for (const current of [undefined, ...stored]) {
    const record = current && { ...recordWith(), settings: current };
    for (const settings of pairs([undefined, null, 'rw2'], [undefined, null, 'ro2'])) {
      const after = settingsAfter(current, settings);
      const plans = planPoolOf(record, { kind: 'plan', settings }) ?? poolOf(record, { kind: 'plan', settings });
      const applies = poolOf(record, { kind: 'apply', settings });
      for (const only of ['plan', 'preview', undefined] as const)
        expect(poolsInUse(current, after, only)).toContain(plans ?? 'default');
      expect(poolsInUse(current, after)).toContain(applies ?? 'default');
    }
  }
});
