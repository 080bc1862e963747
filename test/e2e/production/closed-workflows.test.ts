import { rmSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { localTarget } from '../../../dist/client/temporal-target.js';
import { Temporal } from '../../../dist/service/temporal.js';
import { heldModule, plainModule } from '../../support/modules.js';
import { startWorld, until, type World } from '../../support/world.js';
import { LEASE } from '../crash/scene.js';
import { fleetOf, outcomesOf } from '../fleet/support.js';

let world: World;
beforeAll(async () => {
  world = await startWorld({ env: LEASE, ownServer: { partitions: 4 } });
});

const becomes = (name: string, status: string) =>
  until(`${name} is ${status}`, async () => (await world.tempeh.instance(name).status()).status === status);

test.each(['terminate', 'cancel'] as const)('an apply and a time to live outlast a %s in Temporal', async (verb) => {
  const held = heldModule();
  await world.tempeh.instance(`${verb}-ttl`).apply({ module: plainModule() });
  await world.tempeh.instance(`${verb}-apply`).apply({ module: held.module, detach: true });
  await held.reached();
  await world.tempeh.instance(`${verb}-ttl`).set({ ttl: '3s' });
  for (const name of ['ttl', 'apply']) await world.temporal.workflow.getHandle(`tempeh/${verb}-${name}`)[verb]();
  held.release();
  await becomes(`${verb}-apply`, 'ready');
  await becomes(`${verb}-ttl`, 'destroyed');
  expect(held.runs()).toHaveLength(1);
});

test('a caller whose apply was terminated still gets its result', async () => {
  const held = heldModule();
  const applying = world.tempeh.instance('watched').apply({ module: held.module });
  await held.reached();
  await world.temporal.workflow.getHandle('tempeh/watched').terminate();
  held.release();
  expect((await applying).stateVersion).toBe(1);
});

test('a run that was terminated goes on from where it was, with nobody watching', async () => {
  const fleet = fleetOf({ first: '', second: 'dependsOn: [first]' });
  const hold = fleet.hold('first');
  const { id } = await world.tempeh.up({ file: fleet.file, detach: true });
  await until('the first is applying', () => fleet.ledger().length > 0);
  await world.temporal.workflow.getHandle(`tempeh-rollout/${id}`).terminate();
  rmSync(hold);
  const run = world.tempeh.run(id);
  await until('it has succeeded', async () => (await run.status()).status === 'succeeded');
  expect([outcomesOf(await run.status()), fleet.ledger()]).toEqual([
    { first: 'applied', second: 'applied' },
    ['first@1', 'second@1'],
  ]);
});

test('as many long labels as the limit allows do not end the workflow', async () => {
  const labels = Object.fromEntries(Array.from({ length: 32 }, (_, n) => [String(n).padEnd(63, 'k'), 'é'.repeat(63)]));
  const instance = world.tempeh.instance('labelled');
  await instance.apply({ module: plainModule(), settings: { labels } });
  const { runId } = await world.temporal.workflow.getHandle('tempeh/labelled').describe();
  await instance.destroy();
  expect((await world.temporal.workflow.getHandle('tempeh/labelled', runId).describe()).status.name).not.toBe(
    'TERMINATED',
  );
  expect(await world.tempeh.list({ labels })).toMatchObject([{ name: 'labelled', status: 'destroyed' }]);
});

test('workers are seen on whichever partition they poll', async () => {
  const temporal = await Temporal.connect(localTarget(world.server.address));
  const pools = ['a', 'b', 'c', 'd'];
  for (const pool of pools) await world.startWorker({ TEMPEH_METRICS_ADDRESS: 'off' }, ['--pool', pool]);
  const seen = async () => (await temporal.workers()).map(({ pool }) => pool);
  // A poll that has found nothing moves to another partition after a minute, which would hide the fault.
  await until('all are seen', async () => (await seen()).length === pools.length + 1, 15_000);
  expect((await seen()).sort()).toEqual([...pools, 'default']);
  await temporal.close();
});
