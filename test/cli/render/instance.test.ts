import { expect, test } from 'vitest';
import { renderList, renderStatus } from '../../../src/cli/render/instance.js';
import type { InstanceStatus } from '../../../src/index.js';

const READY: InstanceStatus = {
  name: 'acme',
  status: 'ready',
  stateVersion: 3,
  module: './site',
  labels: {},
  outOfDate: [],
  nextStep: null,
  spec: null,
  inDoubt: [],
  doubts: [],
  drift: [],
  failingChecks: [],
  operation: null,
  pendingPlan: null,
  interruption: null,
  failure: null,
  lastGoodCheck: null,
  checkedOutBy: null,
  partial: false,
  protect: false,
  protectExcept: [],
  expiresAt: null,
  onDoubt: 'wait',
  onDrift: 'report',
  timeout: '6h',
  pool: null,
  approvals: 0,
  planPool: null,
  dependsOn: [],
};

test('an empty list tells a filter that matches nothing from a store with no instances', () => {
  expect(renderList([], true)).toBe('No instance matches.');
  expect(renderList([], false)).toBe(
    "No instances. To create one: tempeh apply NAME --module SOURCE\nTo reach a team's: tempeh login URL",
  );
});

test('the list says that its number is a state version', () => {
  expect(renderList([READY], false)).toMatch(/^NAME +STATUS +STATE VERSION +MODULE.*\nacme +ready +3 /);
});

test('a status shows a timeout that was set', async () => {
  expect(await renderStatus(READY)).not.toContain('Timeout');
  expect(await renderStatus({ ...READY, timeout: '1h' })).toMatch(/Timeout: +1h/);
});

test.each([
  ['approve', 'apply'],
  ['recover', 'recovery'],
  ['from-a-later-release', 'from-a-later-release'],
])('a status calls a running %s "%s"', async (kind, noun) => {
  const operation = { id: 'op', kind, by: 'ada', since: 'noon', waitingFor: null } as InstanceStatus['operation'];
  expect(await renderStatus({ ...READY, operation })).toContain(`  ${noun} op, by ada`);
});

test('a status puts drift under a heading', async () => {
  const status = await renderStatus({ ...READY, drift: [{ address: 'a.b', kind: 'vanished', attributes: [] }] });
  expect(status).toContain('\n\nDrift:\n  - a.b has vanished');
});

test('only an instance that is managed is said never to have been checked', async () => {
  expect(await renderStatus(READY)).toMatch(/Last good check: +never/);
  expect(await renderStatus({ ...READY, status: 'forgotten' })).not.toContain('Last good check');
});
