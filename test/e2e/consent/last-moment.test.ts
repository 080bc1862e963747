import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { RunFolder } from '../../../dist/store/run-folder.js';
import { plainModule } from '../../support/modules.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { onDemand, type Receiver, startReceiver, watched } from '../drift/support.js';
import { fleetOf, outcomesOf } from '../fleet/support.js';

const gates = scratch();
const POLICY = `cat >/dev/null; gate=${gates}/$TEMPEH_INSTANCE; while [ -e $gate ]; do touch $gate.reached; sleep 0.05; done`;

let world: World;
let receiver: Receiver;
beforeAll(async () => {
  receiver = await startReceiver();
  world = await startWorld({ env: { ...receiver.env, TEMPEH_POLICY_COMMAND: POLICY } });
});
afterAll(() => receiver.close());

/** Runs `meanwhile` once `work` has made its plan for `name`, and before that plan can go ahead. */
async function whilePlanning<T>(name: string, work: () => Promise<T>, meanwhile: () => Promise<unknown>): Promise<T> {
  writeFileSync(join(gates, name), '');
  const done = work();
  done.catch(() => undefined);
  await until(`${name} is planned`, () => existsSync(join(gates, `${name}.reached`)));
  await meanwhile();
  rmSync(join(gates, name));
  return done;
}

test('a field that it is unsafe to ignore is refused, and a harmless one is not', async () => {
  const instance = world.tempeh.instance('raw');
  await instance.apply({ module: plainModule() });
  const { planId } = await instance.plan({ inputs: { value: 'two' } });
  const submit = (request: object) =>
    world.temporal.workflow.getHandle('tempeh/raw').executeUpdate('submit', { args: [{ id: 'raw', ...request }] });
  const unsafe = [
    ...['approve', 'reject', 'forget', 'refresh', 'recover', 'checkout'].map((kind) => [
      { kind, planId, preview: true },
      'preview',
    ]),
    [{ kind: 'apply', consent: true, planId }, 'planId'],
    [{ kind: 'approve', planId, input: 'a'.repeat(32) }, 'input'],
    [{ kind: 'approve', planId, oldState: true }, 'oldState'],
    [{ kind: 'destroy', consent: true, doubt: 'dismiss' }, 'doubt'],
  ] as [object, string][];
  for (const [request, field] of unsafe) {
    await expect(submit(request)).rejects.toMatchObject({ cause: { message: expect.stringContaining(`"${field}"`) } });
  }
  expect(await instance.status()).toMatchObject({ stateVersion: 1, pendingPlan: { id: planId } });

  await submit({ kind: 'approve', planId, preview: false, oldState: false, oldStateSeconds: 5, doubt: 'retry' });
  await instance.logs({ operationId: 'raw', follow: true });
  expect((await instance.outputs()).value?.value).toBe('two');
});

test('a heal does not go ahead once healing is turned off', async () => {
  const site = await watched(world, 'healing', { onDrift: 'heal' });
  const sweep = await onDemand(world, 'healing', { instance: 'healing' });
  site.remove('index');
  await whilePlanning('healing', sweep, () => site.instance.set({ onDrift: 'report' }));
  expect(site.has('index')).toBe(false);
  expect(await site.instance.status()).toMatchObject({ status: 'drifted', pendingPlan: null });
});

test('an apply does not go ahead in a pool that its instance has left', async () => {
  const instance = world.tempeh.instance('moved');
  await instance.apply({ module: plainModule() });
  const applying = whilePlanning(
    'moved',
    () => instance.apply({ inputs: { value: 'two' } }),
    () => instance.set({ pool: 'other' }),
  );
  await expect(applying).rejects.toThrow('moved to the pool other');
  expect((await instance.status()).stateVersion).toBe(1);
});

test('a destroy does not go ahead once the instance has a dependant', async () => {
  await world.tempeh.instance('base').apply({ module: plainModule() });
  await world.tempeh.instance('user').apply({ module: plainModule() });
  const depend = () =>
    world.temporal.workflow
      .getHandle('tempeh/user')
      .executeUpdate('set', { args: [{ id: 'link', settings: { dependsOn: ['base'] } }] });
  await expect(whilePlanning('base', () => world.tempeh.instance('base').destroy(), depend)).rejects.toThrow(
    'depend on it: user',
  );
});

test('a request cannot both lift protection and replace something', async () => {
  const instance = world.tempeh.instance('lifting');
  await instance.apply({ module: plainModule(), settings: { protect: true } });
  await expect(instance.apply({ replace: ['terraform_data.a'], settings: { protect: false } })).rejects.toThrow(
    'is protected',
  );
  expect(await instance.status()).toMatchObject({ status: 'awaiting-approval', protect: true, stateVersion: 1 });
});

test('up tells the webhook only of a plan that protection holds, and an up that reverts the change ends that plan', async () => {
  const rows = (release: number) => ({
    held: `protect: true, inputs: { release: "${release}" }`,
    free: `inputs: { release: "${release}" }`,
  });
  const fleet = fleetOf(rows(1));
  await world.tempeh.up({ file: fleet.file });
  fleet.write(rows(2));
  expect(outcomesOf(await world.tempeh.up({ file: fleet.file }))).toEqual({
    held: 'awaiting-approval',
    free: 'applied',
  });
  const held = world.tempeh.instance('held');
  const planId = (await held.status()).pendingPlan?.id as string;

  fleet.write(rows(1));
  await world.tempeh.up({ file: fleet.file, dryRun: true });
  expect((await held.status()).pendingPlan?.id).toBe(planId);
  expect(outcomesOf(await world.tempeh.up({ file: fleet.file }))).toEqual({ held: 'unchanged', free: 'applied' });
  await expect(held.approve(planId)).rejects.toThrow('does not await approval');
  expect(fleet.ledger().filter((line) => line.startsWith('held'))).toEqual(['held@1']);
  expect(await receiver.notices('held', 1)).toMatchObject([{ event: 'awaiting-approval', planId }]);
  expect(await receiver.notices('free', 0)).toEqual([]);
});

test('a run that was marked abandoned applies nothing', async () => {
  const fleet = fleetOf({ abandoned: '' });
  const store = await openStore(readSettings(world.env));
  let id = '';
  const onEvent = (event: { type: string; id?: string }) => {
    id ||= event.id ?? '';
  };
  const report = await whilePlanning(
    'abandoned',
    () => world.tempeh.up({ file: fleet.file, onEvent }),
    () => new RunFolder(store, id).end('abandoned'),
  );
  expect(await world.temporal.workflow.getHandle(`tempeh-rollout/${id}`).result()).toBe('abandoned');
  expect([report.status, fleet.ledger()]).toEqual(['abandoned', []]);
});

test('a rollout gives its module to an instance of another one only with takeOver', async () => {
  const dir = folderWith({
    'network/main.tf': 'resource "terraform_data" "vpc" {}',
    'tenant/main.tf': 'resource "terraform_data" "app" {}\nresource "terraform_data" "kept" {}',
    'namesake/tenant/main.tf': 'resource "terraform_data" "database" {}',
  });
  const labels = { env: 'mixed' };
  for (const name of ['network', 'tenant'])
    await world.tempeh.instance(name).apply({ module: join(dir, name), settings: { labels } });
  await world.tempeh.instance('same-name').apply({ module: join(dir, 'namesake/tenant'), settings: { labels } });
  const next = 'resource "terraform_data" "renamed" {}\nresource "terraform_data" "kept" {}';
  const module = join(folderWith({ 'tenant/main.tf': next }), 'tenant');

  const refused = await world.tempeh.rollout({ labels, module });
  expect(outcomesOf(refused)).toEqual({ network: 'failed', 'same-name': 'failed', tenant: 'not-run' });
  expect(refused.instances[1]?.reason).toMatch(/runs another module.*delete terraform_data\.database/);
  expect(refused.instances[0]?.reason).toMatch(/runs another module.*delete terraform_data\.vpc.*--take-over/);
  const taken = await world.cli(['rollout', '--label', 'env=mixed', '--module', module, '--take-over', '--yes']);
  expect(taken.stdout, taken.all).toContain('3 applied');
});

test('two folders called terraform are not one module, though they share an address', async () => {
  const helper = 'resource "terraform_data" "suffix" {}\n';
  const dir = folderWith({
    'db/terraform/main.tf': `${helper}resource "terraform_data" "db" {}`,
    'web/terraform/main.tf': `${helper}resource "terraform_data" "web" {}`,
  });
  const labels = { env: 'generic' };
  await world.tempeh.instance('generic').apply({ module: join(dir, 'db/terraform'), settings: { labels } });
  const { instances } = await world.tempeh.rollout({ labels, module: join(dir, 'web/terraform') });
  expect(instances).toMatchObject([{ outcome: 'failed', reason: expect.stringContaining('runs another module') }]);
});

test('forget refuses an option that would have held it back', async () => {
  const instance = world.tempeh.instance('remembered');
  await instance.apply({ module: plainModule() });
  await expect(instance.forget({ confirm: () => false })).rejects.toThrow('forget() has no option "confirm"');
  expect((await instance.status()).status).toBe('ready');
});

test('a run does not ask again for an operation that a person cancelled', async () => {
  const fleet = fleetOf({ stopped: '' });
  let cancelled: Promise<unknown> | undefined;
  const confirm = async () => {
    // The preview is over, so the plan that is held is the one to be applied.
    cancelled = whilePlanning(
      'stopped',
      async () => undefined,
      () => world.tempeh.instance('stopped').cancel(),
    );
    return true;
  };
  const report = await world.tempeh.up({ file: fleet.file, confirm });
  await cancelled;
  expect([outcomesOf(report), fleet.ledger()]).toEqual([{ stopped: 'failed' }, []]);
});

test('a request that is stopped leaves none of its settings, even on a new instance', async () => {
  const instance = world.tempeh.instance('unapplied');
  await instance.plan({ module: plainModule(), settings: { labels: { kept: 'yes' } } });
  const apply = () =>
    instance.apply({ module: plainModule(), settings: { ttl: '1h', labels: { kept: 'no', added: 'yes' } } });
  await expect(whilePlanning('unapplied', apply, () => instance.cancel())).rejects.toMatchObject({ code: 'cancelled' });
  const { expiresAt, labels } = await instance.status();
  expect([expiresAt, labels]).toEqual([null, { kept: 'yes' }]);
});
