import { expect, test } from 'vitest';
import type { OperationRequest } from '../../src/model/messages.js';
import { planPoolOf } from '../../src/model/pools.js';
import { type InstanceRecord, newRecord } from '../../src/model/record.js';
import { checkAllowed } from '../../src/model/rules.js';

const recordWith = (approvals?: number): InstanceRecord => ({
  ...newRecord('acme', 'store'),
  life: 'new',
  settings: { labels: {}, planPool: 'ro', approvals },
});

test("a command's own worker may apply with consent, and is refused whatever belongs in the plan pool", () => {
  const check = (request: Partial<OperationRequest>) => () =>
    checkAllowed(recordWith(), { id: 'id', by: 'ann', kind: 'apply', host: 'own', ...request });
  expect(check({ consent: true })).not.toThrow();
  expect(check({})).toThrow('planned only on `tempeh worker --pool ro`');
  expect(check({ kind: 'adopt', host: undefined, settings: { planPool: null } })).toThrow('has the plan pool ro');
});

test('with approvals, consent in advance is none, unless it is that of a time to live', () => {
  const record = recordWith(1);
  expect(planPoolOf(record, { kind: 'destroy', consent: true })).toBe('ro');
  expect(planPoolOf(record, { kind: 'recover', consent: true, doubt: 'retry' })).toBe('ro');
  expect(planPoolOf(record, { kind: 'recover' })).toBeUndefined();
  expect(planPoolOf(record, { kind: 'destroy', consent: true, unattended: true })).toBeUndefined();
});
