import { readdirSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { heldModule, plainModule } from '../../support/modules.js';
import { kill } from '../../support/processes.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { begun, journalOf, LEASE, scene } from '../crash/scene.js';
import { onDemand, type Receiver, startReceiver } from '../drift/support.js';
import { fleetOf, outcomesOf } from '../fleet/support.js';

let world: World;
let receiver: Receiver;
beforeAll(async () => {
  receiver = await startReceiver();
  world = await startWorld({ env: { ...LEASE, ...receiver.env } });
});
afterAll(() => receiver.close());

const pathOf = (key: string, { home } = world) => join(home, 'store', key);

/** Cuts short one blob of a folder, by default its last, and returns its key. */
function damage(folder: string, index = -1, at = world): string {
  const key = `${folder}/${readdirSync(pathOf(folder, at)).sort().at(index)}`;
  truncateSync(pathOf(key, at), 20);
  return key;
}

const sweepNotices = (id: string) =>
  receiver.calls.filter(({ notice }) => notice.schedule === id).map(({ notice }) => notice);

test('one damaged record stops only its own instance, and recover restores it whole', async () => {
  const fleet = fleetOf({ bad: 'protect: true', good: '' }, '{ set: mixed }');
  await world.tempeh.up({ file: fleet.file });
  const bad = world.tempeh.instance('bad');
  const before = await bad.status();
  const key = damage('records/bad');

  const shown = {
    name: 'bad',
    status: 'damaged',
    nextStep: 'tempeh recover bad',
    damage: expect.stringContaining(key),
  };
  expect(await world.tempeh.list()).toMatchObject([shown, { name: 'good', status: 'ready' }]);
  expect(await world.tempeh.list({ needsAttention: true })).toMatchObject([shown]);
  expect(await bad.status()).toMatchObject(shown);
  expect((await world.cli(['refresh', '--label', 'set=mixed'])).all).toMatch(/bad is left out.*good has not drifted/s);
  fleet.write({ bad: '', good: 'inputs: { release: "2" }' });
  expect(outcomesOf(await world.tempeh.up({ file: fleet.file }))).toEqual({ bad: 'failed', good: 'applied' });
  await expect(world.tempeh.gc()).rejects.toThrow(key);
  await expect(world.tempeh.rotateKey()).rejects.toThrow(key);

  const sweep = await onDemand(world, 'all', {});
  await sweep();
  expect(await sweep()).toMatchObject({
    checked: ['good'],
    failed: [{ name: 'bad' }],
    error: expect.stringContaining('bad'),
  });
  await until('the webhook is told', () => sweepNotices('all').length > 0);
  expect(sweepNotices('all')).toMatchObject([{ event: 'sweep-failed' }]);

  expect((await world.cli(['recover', 'bad'])).stdout).toContain('Restored the record of bad');
  expect(await bad.status()).toEqual(before);
  await bad.refresh();
  await world.tempeh.gc();
});

test('with Temporal lost too, others still expire, and the record is rebuilt with the run that it had under way', async () => {
  const first = await startWorld({ env: LEASE, ownServer: true });
  const held = heldModule();
  await first.tempeh.instance('expiring').apply({ module: plainModule() });
  await first.tempeh.instance('lost').apply({ module: held.module, detach: true });
  await held.reached();
  await first.tempeh.instance('expiring').set({ ttl: '3s' });
  await first.worker?.kill();
  await first.server.stop();
  damage('records/lost', -1, first);
  held.release();

  const { tempeh } = await startWorld({ env: { ...LEASE, TEMPEH_HOME: first.home } });
  await until('the other has expired', async () => (await tempeh.instance('expiring').status()).status === 'destroyed');
  const lost = tempeh.instance('lost');
  await lost.recover();
  await until('its run is committed', async () => (await lost.status()).stateVersion === 1);
  expect((await lost.state.show()).resources).toHaveLength(2);
  expect([(await lost.status()).protect, held.runs().length]).toEqual([true, 1]);
});

test('a sweep whose schedule is damaged says so to the webhook and in the list', async () => {
  await world.tempeh.schedules.set('broken', { every: '3650d' });
  const key = damage('schedules/broken/revisions');
  const sweep = { taskQueue: 'tempeh', workflowId: 'broken-sweep', args: [{ schedule: 'broken' }] };
  await expect(world.temporal.workflow.execute('scheduledRefresh', sweep)).rejects.toThrow('Workflow execution failed');
  expect((await until('the webhook is told', () => sweepNotices('broken')[0])).event).toBe('sweep-failed');
  expect(await world.cli(['schedule', 'list'])).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(key) });
  await world.tempeh.schedules.remove('broken');
});

test('a run that ends with a damaged journal keeps its whole state, and waits for a person', async () => {
  const { instance, holdAt, expectAppliedOnce } = await scene(world, 'ended');
  const run = await holdAt('POST c');
  const journal = await journalOf(world, 'ended');
  const slot = (await journal.readAll()).findIndex(({ delta }) => delta);
  const key = damage(`instances/ended/journals/${journal.id}/slots`, slot);
  run.release();
  expect(await run.ended).toMatchObject({ code: 'interrupted', message: expect.stringContaining(key) });
  expect(await instance.status()).toMatchObject({ status: 'interrupted', inDoubt: [] });
  await instance.recover();
  await expectAppliedOnce();
});

test.each([
  ['intent', ['restapi_object.c']],
  ['checkpoint', ['restapi_object.a', 'restapi_object.b', 'restapi_object.c']],
])('a lost run whose first %s is damaged keeps what it can, and names the rest', async (kind, inDoubt) => {
  const name = `lost-${kind}`;
  const { instance, spec, holdAt } = await scene(world, name);
  const run = await holdAt('POST c', () => instance.apply({ ...spec, settings: { onDoubt: 'retry' } }));
  await begun(world, name, 'restapi_object.c');
  const journal = await journalOf(world, name);
  damage(
    `instances/${name}/journals/${journal.id}/slots`,
    (await journal.readAll()).findIndex((record) => record.kind === kind),
  );
  await kill(...run.all);
  expect(await run.ended).toMatchObject({ code: 'interrupted' });
  expect((await instance.status()).inDoubt).toEqual(inDoubt);
});

test('a run whose plan has gone from the store is interrupted, and can be dismissed but not retried', async () => {
  const { instance, spec, holdAt } = await scene(world, 'planless');
  const { planId } = await instance.plan(spec);
  const run = await holdAt('POST c', () => instance.approve(planId));
  rmSync(pathOf(`blobs/${readdirSync(pathOf('blobs')).find((id) => id.startsWith(planId))}`));
  run.release();
  expect(await run.ended).toMatchObject({ code: 'interrupted', message: expect.stringContaining(planId) });
  expect(await instance.status()).toMatchObject({ status: 'interrupted', inDoubt: ['all of its plan'] });
  await expect(instance.recover({ retry: true })).rejects.toThrow(planId);
  await instance.recover({ dismiss: true });
  await instance.forget();
});

test('status works when the pending plan has gone from the store', async () => {
  const instance = world.tempeh.instance('pending');
  const { planId } = await instance.plan({ module: plainModule() });
  rmSync(pathOf(`blobs/${readdirSync(pathOf('blobs')).find((id) => id.startsWith(planId))}`));
  expect(await world.cli(['status', 'pending'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(`Damage: .*${planId}.* is missing`),
  });
  await instance.reject(planId);
});

test('an apply whose state outgrows the limit is stopped, and keeps that state', async () => {
  const module = folderWith({
    'main.tf': `resource "terraform_data" "seed" {}
      resource "terraform_data" "big" {
        count            = 7
        triggers_replace = join("", [for i in range(1000) : format("%20000s", terraform_data.seed.id)])
      }
      resource "time_sleep" "never" {
        create_duration = "1h"
        depends_on      = [terraform_data.big]
      }`,
  });
  const own = await startWorld({ env: { TEMPEH_LEASE_SECONDS: '120' } });
  const instance = own.tempeh.instance('large');
  await expect(instance.apply({ module })).rejects.toThrow(/was stopped\. The state is too large: 134 MiB/);
  expect(await own.tempeh.list({ needsAttention: true })).toMatchObject([{ name: 'large', status: 'failed' }]);
  expect((await instance.state.pull()).length).toBeGreaterThan(140_000_000);
  await instance.forget();
}, 400_000);
