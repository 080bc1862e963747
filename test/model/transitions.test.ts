import { expect, test } from 'vitest';
import { type InstanceRecord, newRecord, originOf, type PlanRef } from '../../src/model/record.js';
import { statusOf } from '../../src/model/status.js';
import * as to from '../../src/model/transitions.js';

const AT = '2026-01-01T00:00:00.000Z';
const state = { blob: 'b', digest: 'd', lineage: 'l', serial: 1, blank: false };
const head = { version: 3, state, why: 'apply' };
const plan = { id: 'p', changed: true, module: './m', deployment: 'spec' } as PlanRef;
const drift = { blob: 'drift', count: 1, first: ['a.b'] };
const live = (more = {}) => ({ ...newRecord('acme', 'store'), life: 'live', head, ...more }) as InstanceRecord;
const fails = (request: object, code: string, began = false) =>
  to.advance(live(), to.operationFailed({ id: 'op', ...request }, { code, message: 'no' }, began, AT));

test('a transition leaves the record that it was given as it was', () => {
  const record = live({ pending: plan, settings: { labels: {}, expiry: { at: AT, warnAt: AT } } });
  const before = structuredClone(record);
  for (const transition of [to.destroyed, to.forgotten, to.applyBegun({ ...plan, settings: { protect: true } }, 0)]) {
    expect(to.advance(record, transition)).not.toEqual(before);
    expect(record).toEqual(before);
  }
});

test('a plan is pending until a new state version overtakes it', () => {
  const waiting = to.advance(live(), to.planKept(plan));
  expect(statusOf(waiting)).toBe('awaiting-approval');
  expect(statusOf(to.advance(waiting, to.versionAdded({ ...head, version: 4 })))).toBe('ready');
});

test('a first operation that keeps nothing takes its settings with it', () => {
  const unborn = newRecord('acme', 'store');
  const tried = [to.configured({ labels: { a: 'b' } }), to.planned(plan)].reduce(to.advance, unborn);
  expect(to.advance(tried, to.operationEnded(unborn.settings))).toEqual(unborn);
});

test('a destroy keeps unsettled doubts and ends the time to live', () => {
  const record = live({ unsettled: drift, settings: { labels: {}, expiry: { at: AT, warnAt: AT } } });
  expect(to.advance(record, to.destroyed)).toEqual(live({ life: 'destroyed', unsettled: drift }));
});

test('a plan to heal ends when the drift is another', () => {
  const healing = live({ drift: { ...drift, since: AT, applied: state }, pending: { ...plan, heals: true } });
  expect(to.advance(healing, to.checked({ drift }, state, AT)).pending).toEqual(healing.pending);
  expect(to.advance(healing, to.checked({ drift: { ...drift, blob: 'other' } }, state, AT)).pending).toBeUndefined();
});

test.each([
  ['a plan', fails({ kind: 'apply' }, 'engine'), 'ready'],
  ['an apply that began', fails({ kind: 'apply' }, 'engine', true), 'failed'],
  ['an expiry that nobody saw', fails({ kind: 'destroy', unattended: true }, 'engine'), 'failed'],
  ['a refresh', fails({ kind: 'refresh' }, 'engine'), 'failed'],
  ['a refresh that its caller stopped', fails({ kind: 'refresh' }, 'cancelled'), 'ready'],
])('the failure of %s gives the right status', (_, record, status) => {
  expect(statusOf(record)).toBe(status);
});

test('the origin of a version that release 0.1.0 stored is read from its words', () => {
  expect(originOf({ why: 'destroy (crashed)' })).toEqual({ cause: 'destroy', unfinished: 'crashed' });
  expect(originOf({ why: 'adopt' })).toEqual({ cause: 'adopt' });
  expect(originOf({ why: 'other words', origin: { cause: 'apply' } })).toEqual({ cause: 'apply' });
});
