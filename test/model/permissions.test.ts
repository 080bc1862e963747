import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ROLES } from '../../src/model/access.js';
import { isInScope } from '../../src/model/names.js';
import { ACTIONS, decide, needOfSettings, poolsInUse, scopeOf } from '../../src/model/permissions.js';

const grants = (...all) => ({ grants: all.map((one) => ({ labels: {}, ...one })) });
const A = { team: 'a' };

test('each role may do what those below it may, and no more', () => {
  const allowed = ROLES.map((role) =>
    Object.keys(ACTIONS).filter((action) => decide(grants({ role }), { action, on: A }) === 'allowed'),
  );
  expect(allowed).toEqual([
    ['read'],
    ['read', 'plan'],
    ['read', 'plan', 'operate'],
    ['read', 'plan', 'operate', 'administer'],
  ]);
  expect(decide(grants(), { action: 'read', on: 'any' })).toBe('role');
});

test('a role from one grant is not lent to the labels or the pools of another', () => {
  const caller = grants(
    { role: 'admin', labels: { team: 'b' }, pools: ['prod'] },
    { role: 'planner', labels: A },
    { role: 'viewer', labels: A, pools: ['prod'] },
  );
  expect(decide(caller, { action: 'operate', on: A })).toBe('role');
  expect(decide(caller, { action: 'plan', on: A, pools: ['prod'] })).toBe('pool');
  expect(decide(caller, { action: 'plan', on: A, pools: ['default'] })).toBe('allowed');
  expect(decide(caller, { action: 'read', on: { team: 'c' } })).toBe('hidden');
});

test('the store as a whole takes a grant with no labels and no pools', () => {
  const verdicts = [{}, { labels: A }, { pools: ['eu'] }].map((bounds) =>
    decide(grants({ role: 'admin', ...bounds }), { action: 'administer', on: 'store' }),
  );
  expect(verdicts).toEqual(['allowed', 'role', 'role']);
});

test('the scope that goes to a workflow or a list agrees with the decision', () => {
  const labels = fc.dictionary(fc.constantFrom('team', 'env'), fc.constantFrom('a', 'b'), { noNullPrototype: true });
  const caller = fc.record({ grants: fc.array(fc.record({ role: fc.constantFrom(...ROLES), labels })) });
  const agrees = fc.property(caller, labels, fc.constantFrom(...Object.keys(ACTIONS)), (who, on, action) => {
    expect(isInScope(on, scopeOf(who, action))).toBe(decide(who, { action, on }) === 'allowed');
  });
  fc.assert(agrees, { seed: 18, numRuns: 500 });
});

const GUARDED = { labels: { team: 'a', tier: 'x' }, protect: true, approvals: 2, pool: 'prod' };

test.each([
  [{ protect: true, approvals: 2, pool: 'prod', labels: A, dependsOn: [] }, undefined],
  [{ labels: { tier: 'y' } }, 'operate'],
  [{ approvals: 3 }, 'operate'],
  [{ timeoutMs: 1000 }, 'operate'],
  [{ protect: false }, 'administer'],
  [{ approvals: 1 }, 'administer'],
  [{ ttlMs: 1000 }, 'administer'],
  [{ onDrift: 'heal' }, 'administer'],
  [{ protectExcept: ['a.b'] }, 'administer'],
  [{ pool: null }, 'administer'],
  [{ planPool: 'other' }, 'administer'],
  [{ labels: { team: null } }, 'administer'],
  [{ labels: { env: 'dev' } }, 'administer'],
])('on a guarded instance, %j takes %s', (change, action) => {
  expect(needOfSettings(GUARDED, change, new Set(['team', 'env']))?.action).toBe(action);
});

test("a new instance's labels and pools take no role, and its other settings an operator", () => {
  const needOf = (change) => needOfSettings(undefined, change, new Set(['team']))?.action;
  expect(needOf({ labels: A, pool: 'eu', planPool: 'read' })).toBeUndefined();
  expect(needOf({ protect: true, protectExcept: ['a.b'], ttlMs: 1000 })).toBe('operate');
  expect(needOf({ approvals: 1, onDrift: 'heal' })).toBe('administer');
});

test('a plan needs only the plan pool, whichever pools it would move the instance to', () => {
  const current = { labels: {}, pool: 'write', planPool: 'read' };
  expect(poolsInUse(current, { ...current, planPool: 'other' }, 'plan')).toEqual(['read']);
  expect(poolsInUse(current, current)).toEqual(['write', 'read']);
  expect(poolsInUse({ labels: {} }, { labels: {}, pool: 'eu' }, 'plan')).toEqual(['default', 'eu']);
  expect(poolsInUse(undefined, current, 'preview')).toEqual(['read']);
  expect(poolsInUse(undefined, current, 'plan')).toEqual(['write', 'read']);
});
