import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { folderWith, startWorld, type World } from '../../support/world.js';
import { outcomesOf } from '../fleet/support.js';
import { reasonOf, repoOf, TENANT } from './support.js';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
const failing = (name: string) => [{ address: 'check.healthy', messages: [`The app of ${name} answers 500.`] }];

test.each(['tofu', 'terraform'])(
  'under %s a failing check shows in the plan, the run, status and the list',
  async (engine) => {
    const name = `sick-${engine}`;
    const repo = repoOf(world, name, { [name]: { engine, labels: { is: name }, inputs: { size: 'bad' } } });
    const instance = world.tempeh.instance(name);
    const run = await repo.cli(['up', '--yes']);
    expect(run.exitCode, run.all).toBe(0);
    expect(run.stdout).toContain(`${name}: failing checks\n    check.healthy: The app of ${name} answers 500.`);
    expect(await instance.status()).toMatchObject({ status: 'ready', failingChecks: failing(name) });
    expect(await world.tempeh.list({ needsAttention: true, labels: { is: name } })).toHaveLength(1);

    const { warnings } = await instance.plan({ inputs: { extra: true } });
    expect(warnings).toMatchObject([{ summary: 'Check block assertion failed', detail: failing(name)[0].messages[0] }]);
    expect((await instance.status()).pendingPlan?.warnings).toEqual(warnings);
    await instance.apply({ inputs: { size: 'small' } });
    expect(await instance.status()).toMatchObject({ failingChecks: [], nextStep: null });

    // Neither a refresh nor an apply has anything to change here.
    repo.put(`sick-${name}`);
    await instance.refresh();
    expect((await instance.status()).failingChecks).toEqual(failing(name));
    repo.remove(`sick-${name}`);
    await instance.apply();
    expect((await instance.status()).failingChecks).toEqual([]);
  },
);

test('an unhealthy canary stops the run, and a check that failed before does not', async () => {
  const names = ['h1', 'h2', 'h3'];
  const repo = repoOf(world, 'canary', Object.fromEntries(names.map((name) => [name, { labels: { of: 'canary' } }])));
  // What was recorded of both is out of date by the time of the run.
  repo.put('sick-h2');
  await repo.up();
  repo.remove('sick-h2');
  repo.put('sick-h1');
  const stopped = await world.tempeh.rollout({
    labels: { of: 'canary' },
    inputs: { size: 'bad' },
    waves: [1, 2],
    verify: true,
  });
  expect([stopped.status, outcomesOf(stopped)]).toEqual(['stopped', { h1: 'applied', h2: 'unhealthy', h3: 'not-run' }]);
  expect(reasonOf(stopped, 'h2')).toBe('A check fails after its apply.\ncheck.healthy: The app of h2 answers 500.');

  // h1 is changed after the run, so only h2 goes back.
  await world.tempeh.instance('h1').apply({ inputs: { size: 'fixed' } });
  await repo.up({ dryRun: true, names: ['h3'] });
  const undo = await world.cli(['rollout', 'undo', '--yes', '--json']);
  const report = JSON.parse(undo.stdout);
  expect([undo.exitCode, report.undoes, outcomesOf(report)], undo.all).toEqual([
    1,
    stopped.id,
    { h1: 'plan-changed', h2: 'rolled-back' },
  ]);
  expect(reasonOf(report, 'h1')).toBe('It has been given another spec since the run, and is left alone.');
  expect(await Promise.all(names.map(repo.sizeOf))).toEqual(['fixed', 'small', 'small']);
  await expect(world.tempeh.run(report.id).undo()).rejects.toThrow('Only `up` and `rollout` can be undone');
});

test('a merge that is run again stops at the instance that it made unhealthy, until that is mended', async () => {
  const repo = repoOf(world, 'retried', { u1: {}, u2: {} });
  await repo.review('pr');
  repo.put('sick-u1');
  const merge = async () => outcomesOf(await repo.up({ reviewed: 'pr', waves: [1], verify: true }));
  expect(await merge()).toEqual({ u1: 'unhealthy', u2: 'not-run' });
  expect(await merge()).toEqual({ u1: 'unhealthy', u2: 'not-run' });
  repo.remove('sick-u1');
  await world.tempeh.instance('u1').refresh();
  expect(await merge()).toEqual({ u1: 'unchanged', u2: 'applied' });
});

test.each(['tofu', 'terraform'])(
  'under %s a check whose data source cannot be read fails, and the refresh does not',
  async (engine) => {
    const dir = folderWith({ health: 'ok' });
    const module = folderWith({
      'main.tf': `resource "local_file" "page" {
        filename = "${dir}/page"
        content  = "page"
      }
      check "app" {
        data "local_file" "health" { filename = "${dir}/health" }
        assert {
          condition     = data.local_file.health.content == "ok"
          error_message = "It is not ok."
        }
      }`,
    });
    const instance = world.tempeh.instance(`down-${engine}`);
    await instance.apply({ module, engine });
    rmSync(join(dir, 'health'));
    await instance.refresh();
    expect(await instance.status()).toMatchObject({
      status: 'ready',
      failingChecks: [{ address: 'check.app', messages: [expect.stringContaining('no such file')] }],
    });
    rmSync(join(dir, 'page'));
    expect((await instance.refresh()).drift).toMatchObject([{ address: 'local_file.page', kind: 'vanished' }]);
    expect(await instance.status()).toMatchObject({ status: 'drifted', failingChecks: [{ address: 'check.app' }] });
  },
);

test('a run that stops rolls back what it changed, dependants first, and deletes what it added', async () => {
  const linked = { inputs: { size: { $output: 'b-base.note' } } };
  const repo = repoOf(world, 'back', {
    'b-base': { module: './base' },
    b1: linked,
    b2: { ...linked, protect: true },
    b3: linked,
  });
  await repo.up();
  const extra = '\nresource "random_id" "new" { byte_length = 4 }';
  folderWith({ 'tenant/main.tf': TENANT + extra }, repo.root);
  repo.write({ 'b-base': { inputs: { note: 'bad' } }, b2: { inputs: { net: 'new' } } });
  const order: string[] = [];
  const onEvent = (event) => void (event.outcome === 'rolled-back' && order.push(event.name));
  const report = await repo.up({ verify: true, onFailure: 'rollback', maxFailures: 1, onEvent });

  expect([report.status, report.ok]).toEqual(['rolled-back', false]);
  expect(outcomesOf(report)).toMatchObject({ 'b-base': 'rolled-back', b1: 'rolled-back', b3: 'rolled-back' });
  expect(reasonOf(report, 'b1')).toMatch(/^Its outcome was unhealthy\. A check fails/);
  expect(order.at(-1)).toBe('b-base');
  const { resources } = await world.tempeh.instance('b1').state.show();
  expect([await repo.sizeOf('b1'), resources.map(({ address }) => address)]).toEqual([
    'one',
    ['terraform_data.app', 'terraform_data.db'],
  ]);
  // The plan that protection held was of the bad release.
  expect((await world.tempeh.instance('b2').status()).pendingPlan).toBeNull();
  repo.write();
  folderWith({ 'tenant/main.tf': TENANT }, repo.root);
  expect((await repo.up({ dryRun: true, changed: true })).instances).toEqual([]);
});

test('a replacement and a new instance await a person, and undo finishes the replacement', async () => {
  const repo = repoOf(world, 'person', { p1: {} });
  await repo.up();
  repo.write({ p1: { inputs: { net: 'new' } }, p2: { inputs: { size: 'bad' } } });
  const report = await repo.up({ waves: [1], verify: true, onFailure: 'rollback' });
  expect([report.status, outcomesOf(report)]).toEqual([
    'stopped',
    { p1: 'awaiting-approval', p2: 'awaiting-approval' },
  ]);
  expect(reasonOf(report, 'p1')).toContain('awaits a person, because it would replace terraform_data.db');
  expect(reasonOf(report, 'p2')).toContain('the run created it');
  expect(report.reason).toContain(`tempeh rollout undo ${report.id}`);
  expect(repo.ledger()).toEqual(['p1', 'p1', 'p2']);

  expect(outcomesOf(await world.tempeh.run(report.id).undo())).toEqual({ p1: 'rolled-back', p2: 'awaiting-approval' });
  const created = world.tempeh.instance('p2');
  await created.approve((await created.pendingPlan()).planId);
  expect((await created.status()).status).toBe('destroyed');
  expect(outcomesOf(await world.tempeh.run(report.id).undo())).toEqual({ p1: 'unchanged', p2: 'unchanged' });
});

test('undo takes back what a person approved of the run, and drops what nobody has', async () => {
  const repo = repoOf(world, 'held', { g1: { protect: true }, g2: { protect: true } });
  await repo.up();
  repo.write({ g1: { inputs: { net: 'new' } }, g2: { inputs: { net: 'new' } } });
  const { id } = await repo.up();
  const [approved, held] = [world.tempeh.instance('g1'), world.tempeh.instance('g2')];
  await approved.approve((await approved.pendingPlan()).planId);
  expect(outcomesOf(await world.tempeh.run(id).undo())).toEqual({ g1: 'awaiting-approval' });
  expect((await approved.pendingPlan())?.notes[0]).toContain('returns to the spec and pins of state version 1');
  expect(await held.pendingPlan()).toBeNull();
});

test('a rollback does not go unattended to a spec that was never applied in full', async () => {
  const repo = repoOf(world, 'partly', { n1: {} });
  await repo.up();
  await world.tempeh.instance('n1').apply({ inputs: { size: 'half', extra: true }, targets: ['terraform_data.app'] });
  repo.write({ n1: { inputs: { size: 'bad' } } });
  const report = await repo.up({ verify: true, onFailure: 'rollback' });
  expect(reasonOf(report, 'n1')).toContain('never applied in full, so it would go back to state version 1');
  expect([report.status, await repo.sizeOf('n1')]).toEqual(['stopped', 'bad']);
});

test('a dependant is not pointed back at an object that the run replaced, and a destroyed one holds nothing up', async () => {
  const linked = { inputs: { size: { $output: 'l-base.id' } } };
  const repo = repoOf(world, 'lost', { 'l-base': { module: './replaced' }, l1: linked, l2: linked });
  const base = 'variable "note" { default = 1 }\nresource "terraform_data" "net" { triggers_replace = var.note }';
  folderWith({ 'replaced/main.tf': `${base}\noutput "id" { value = terraform_data.net.id }` }, repo.root);
  await repo.up();
  repo.write({ 'l-base': { inputs: { note: 2 } } });
  const { id } = await repo.up();
  const current = await repo.sizeOf('l1');
  await world.tempeh.instance('l2').destroy();

  const undo = await world.tempeh.run(id).undo();
  expect(outcomesOf(undo)).toEqual({ 'l-base': 'rolled-back', l1: 'unchanged', l2: 'unchanged' });
  expect([reasonOf(undo, 'l1'), reasonOf(undo, 'l2')]).toEqual([
    'These stay as they are now: input size.',
    'It has been destroyed since the run, and is left alone.',
  ]);
  expect([await repo.sizeOf('l1'), (await world.tempeh.instance('l1').status()).outOfDate]).toEqual([
    current,
    ['l-base.id'],
  ]);
});

test("rollback returns one instance to an earlier spec with today's secret, and rewinds no state", async () => {
  const repo = repoOf(world, 'single', { one: { secrets: { password: 'env:PASSWORD' } } });
  const instance = world.tempeh.instance('one');
  await repo.cli(['up', '--yes'], { PASSWORD: 'first-password' });
  await expect(instance.rollback()).rejects.toThrow('has had no other spec');
  await instance.apply({ inputs: { size: 'medium' } });
  await instance.apply({ inputs: { size: 'large' }, settings: { labels: { kept: 'yes' } } });
  await instance.apply({ secrets: { password: 'second-password' } });

  expect((await world.cli(['rollback', 'one'])).stderr).toContain('Rolling one back needs consent');
  const back = await world.cli(['rollback', 'one', '--yes']);
  expect(back.stdout, back.all).toContain('This returns to the spec and pins of state version 2');
  expect([await repo.sizeOf('one'), await instance.status()]).toMatchObject([
    'medium',
    { stateVersion: 5, labels: { kept: 'yes' } },
  ]);
  await instance.rollback({ to: 1 });
  const state = Buffer.from(await instance.state.pull()).toString();
  expect([await repo.sizeOf('one'), state.includes('second-password'), state.includes('first-password')]).toEqual([
    'small',
    true,
    false,
  ]);
  await expect(instance.rollback({ to: 9 })).rejects.toThrow('has no state version 9');
  expect((await world.cli(['state', 'restore', 'one', '5'])).stderr).toContain(
    'This is no rollback. To return its resources to that',
  );
});
