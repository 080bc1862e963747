import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { ENGINES, scratch } from '../../support/tools.js';
import {
  activitiesIn,
  bytesUnder,
  fixture,
  folderWith,
  startWorld,
  textOf,
  until,
  type World,
} from '../../support/world.js';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const VALUE = {
  'main.tf':
    'variable "v" {}\nresource "terraform_data" "a" { input = var.v }\noutput "v" { value = terraform_data.a.output }',
};

/** Makes `first`, then waits in a provisioner until the file `go` exists. Each run adds a line to `runs`. */
const GATED = {
  'main.tf': `variable "dir" {}
    resource "random_pet" "first" {}
    resource "terraform_data" "gate" {
      depends_on = [random_pet.first]
      provisioner "local-exec" {
        working_dir = var.dir
        command     = "echo run >> runs; until [ -e go ]; do sleep 0.1; done; test ! -e fail"
      }
    }`,
};
const addressesOf = async (instance) => (await instance.state.show()).resources.map(({ address }) => address);

describe.each(ENGINES)('with %s', (engine) => {
  it('creates a site, finds its drift and destroys it after the source is gone, and leaks no token', async () => {
    const token = 'tok-5f2c91d7e8a3';
    const [name, dir, module] = [`site-${engine}`, scratch(), fixture('site')];
    const said: string[] = [];
    const cli = async (...args: string[]) => {
      const result = await world.cli(args, { env: { TOKEN: token } });
      said.push(result.all);
      return result;
    };
    const applied = await cli(
      'apply',
      name,
      '--module',
      module,
      '--engine',
      engine,
      '--var',
      `dir=${dir}`,
      '--secret',
      'token=env:TOKEN',
      '--yes',
    );
    expect(applied.stdout).toContain('+ resource "local_file" "page"');
    expect(applied.stderr).toContain('local_file.page: created');
    expect(readFileSync(join(dir, 'token'), 'utf8')).toBe(token);
    rmSync(module, { recursive: true });

    const site = world.tempeh.instance(name);
    expect(await site.refresh()).toMatchObject({ drift: [], changed: false, stateVersion: 1 });
    rmSync(join(dir, 'index.html'));
    expect((await cli('refresh', name, '--detailed-exitcode')).exitCode).toBe(2);
    expect(JSON.parse((await cli('status', name, '--json')).stdout)).toMatchObject({
      name,
      status: 'drifted',
      stateVersion: 2,
      inDoubt: [],
      drift: [{ address: 'local_file.page' }],
    });
    expect(JSON.parse((await cli('outputs', name, '--json')).stdout)).toEqual({
      login: { sensitive: true },
      name: { value: expect.stringMatching(/^\w+-\w+$/), type: 'string', sensitive: false },
    });
    expect((await site.outputs({ showSecrets: true })).login.value).toEqual({ user: 'admin', token });

    await site.destroy();
    expect(readdirSync(dir)).toEqual([]);
    expect((await site.status()).status).toBe('destroyed');
    const history = await site.history();
    expect(history.map(({ why }) => why)).toEqual(['apply', 'refresh', 'destroy']);
    expect(history[0]).toMatchObject({ by: expect.stringContaining('@'), at: expect.stringMatching(/^\d{4}-/) });
    expect(Buffer.from(await site.state.pull({ version: 1 })).toString()).toContain(token);

    const events = await world.events(`tempeh/${name}`);
    const start = ['createTFFile', 'init', 'pushState'];
    expect(activitiesIn(events).filter((activity) => !['admit', 'release'].includes(activity))).toEqual([
      ...[...start, 'plan', 'apply', 'pullState'],
      ...[...start, 'planRefreshOnly'],
      ...[...start, 'planRefreshOnly', 'refresh', 'pullState'],
      ...[...start, 'plan', 'destroy', 'pullState'],
    ]);
    const signals = events.flatMap((event) => event.workflowExecutionSignaledEventAttributes?.signalName ?? []);
    expect(signals).toEqual(['oldState', 'newState', 'newState', 'newState']);

    await until('the workdir is gone', () => readdirSync(join(world.home, 'work', 'runs')).length === 0);
    const logs = await Promise.all(history.map(({ operationId }) => site.logs({ operationId })));
    expect(textOf(events)).toContain(name);
    for (const text of [
      textOf(events),
      textOf(logs),
      said.join(),
      world.worker.log(),
      bytesUnder(join(world.home, 'store')),
    ]) {
      expect(text).not.toContain(token);
    }
    expect(readdirSync(join(world.home, 'work', 'instances'))).toEqual([]);
  });

  it('applies a saved plan once, and refuses one that was overtaken', async () => {
    const instance = world.tempeh.instance(`plans-${engine}`);
    const first = await instance.plan({ module: folderWith(VALUE), inputs: { v: 'one' }, engine });
    expect(first.changes).toMatchObject([{ address: 'terraform_data.a', action: 'create', reason: null }]);
    expect(await instance.status()).toMatchObject({ status: 'awaiting-approval', stateVersion: null });
    expect((await instance.approve(first.planId)).outputs).toEqual({ v: 'one' });
    await expect(instance.approve(first.planId)).rejects.toThrow(/does not await approval/);

    const older = await instance.plan({ inputs: { v: 'two' } });
    const newer = await instance.plan({ inputs: { v: 'three' } });
    expect(newer.text).toMatch(/~ input += "one" -> "three"/);
    await expect(instance.approve(older.planId)).rejects.toThrow(`The pending plan is ${newer.planId}`);
    expect((await instance.plan({ preview: true })).changed).toBe(false);
    expect((await instance.status()).pendingPlan.id).toBe(newer.planId);

    await instance.state.restore(1);
    await expect(instance.approve(newer.planId)).rejects.toThrow(/overtaken by a new state version/);
    expect((await instance.outputs()).v.value).toBe('one');
  });

  it('commits the state that a failed apply reached, and does not run it again', async () => {
    const [instance, dir] = [world.tempeh.instance(`failing-${engine}`), folderWith({ go: '', fail: '' })];
    const applying = instance.apply({ module: folderWith(GATED), inputs: { dir }, engine });
    await expect(applying).rejects.toMatchObject({
      code: 'engine',
      message: expect.stringContaining('main.tf line 5'),
    });
    expect(await instance.status()).toMatchObject({ status: 'failed', stateVersion: 1 });
    expect((await instance.state.show()).resources).toMatchObject([
      { address: 'random_pet.first', tainted: false },
      { address: 'terraform_data.gate', tainted: true },
    ]);
    expect(readFileSync(join(dir, 'runs'), 'utf8')).toBe('run\n');
  });

  it('commits the state that a cancelled apply reached', async () => {
    const [instance, dir] = [world.tempeh.instance(`cancelled-${engine}`), scratch()];
    const applying = instance.apply({ module: folderWith(GATED), inputs: { dir }, engine }).catch((error) => error);
    await until('the provisioner runs', () => existsSync(join(dir, 'runs')));
    expect((await instance.status()).status).toBe('applying');
    expect(await instance.cancel()).toEqual({ cancelled: 'operation' });
    expect(await applying).toMatchObject({ code: 'cancelled' });
    expect(await addressesOf(instance)).toContain('random_pet.first');
  });
});

it("runs one instance's operations in order, and other instances beside them", async () => {
  const [slow, dir] = [world.tempeh.instance('slow'), scratch()];
  const first = slow.apply({ module: folderWith(GATED), inputs: { dir } });
  await until('the provisioner runs', () => existsSync(join(dir, 'runs')));
  const second = slow.destroy();
  const handle = world.temporal.workflow.getHandle('tempeh/slow');
  await until('the destroy is queued', async () => (await handle.query('status')).queued.length === 1);

  await world.tempeh.instance('beside').apply({ module: folderWith(VALUE), inputs: { v: 'x' } });
  expect((await slow.status()).status).toBe('applying');
  writeFileSync(join(dir, 'go'), '');
  await Promise.all([first, second]);
  expect((await slow.history()).map(({ why }) => why)).toEqual(['apply', 'destroy']);
});

it('commits the state that a failed destroy reached', async () => {
  const module = folderWith({
    'main.tf': `resource "terraform_data" "stuck" {
        provisioner "local-exec" {
          when    = destroy
          command = "exit 3"
        }
      }
      resource "terraform_data" "loose" { input = terraform_data.stuck.id }`,
  });
  const instance = world.tempeh.instance('stuck');
  await instance.apply({ module });
  await expect(instance.destroy()).rejects.toThrow(/destroy of stuck failed/);
  expect(await addressesOf(instance)).toEqual(['terraform_data.stuck']);
  expect((await instance.status()).status).toBe('failed');
});

it('stops a plan when it is cancelled, and leaves no instance behind', async () => {
  const dir = scratch();
  const module = folderWith({
    'main.tf': `data "external" "slow" { program = ["sh", "-c", "touch ${dir}/began; sleep 600"] }`,
  });
  const instance = world.tempeh.instance('undecided');
  const planning = instance.plan({ module }).catch((error) => error);
  await until('the plan runs', () => existsSync(join(dir, 'began')));
  await instance.cancel();
  expect(await planning).toMatchObject({ code: 'cancelled' });
  await expect(instance.status()).rejects.toMatchObject({ code: 'unknown-instance' });
});

it('carries its record and a pending plan over to a new run, and keeps each history short', async () => {
  const instance = world.tempeh.instance('long');
  const { planId } = await instance.plan({ module: folderWith(VALUE), inputs: { v: 'x' } });
  const handle = world.temporal.workflow.getHandle('tempeh/long');
  const { runId } = await handle.describe();
  for (let n = 0; n < 60; n += 1) await instance.set({ labels: { n: String(n) } });
  expect((await handle.describe()).runId).not.toBe(runId);
  expect((await handle.describe()).historyLength).toBeLessThan(300);
  expect((await instance.approve(planId)).outputs).toEqual({ v: 'x' });
  expect((await instance.status()).labels).toEqual({ n: '59' });
});

it('can be found in Temporal by status, module and label, and describes itself there', async () => {
  const module = folderWith(VALUE);
  const { planId } = await world.tempeh
    .instance('found')
    .plan({ module, inputs: { v: 'x' }, settings: { labels: { tier: 'gold' } } });
  const query = `TempehStatus = 'awaiting-approval' AND TempehLabels = 'tier=gold' AND TempehModule = '${module}'`;
  await until('it is indexed', async () => (await world.temporal.workflow.count(query)).count === 1);
  const { currentDetails } = await world.temporal.workflow
    .getHandle('tempeh/found')
    .query('__temporal_workflow_metadata');
  expect(currentDetails).toContain(`**Waiting for:** approval of plan \`${planId}\``);
  expect(currentDetails).toMatch(/1 to create.*`create terraform_data.a`/s);
  expect((await world.tempeh.list({ labels: { tier: 'gold' } })).map(({ name }) => name)).toEqual(['found']);
});

it('applies a saved plan on another worker, and warns when the workdir has moved since the last apply', async () => {
  const instance = world.tempeh.instance('moved');
  const { planId } = await instance.plan({ module: folderWith(VALUE), inputs: { v: 'x' } });
  await world.worker.kill('SIGTERM');
  const elsewhere = scratch();
  world.worker = await world.startWorker({ TEMPEH_WORK_DIR: elsewhere });
  expect((await instance.approve(planId)).outputs).toEqual({ v: 'x' });
  expect((await instance.plan()).notes).toEqual([
    expect.stringContaining(`The workdir is ${elsewhere}/instances/moved`),
  ]);
});

it('writes nothing over a record that was restored from a backup, and goes on from it in a new workflow', async () => {
  const instance = world.tempeh.instance('restored');
  await instance.apply({ module: folderWith(VALUE), inputs: { v: 'old' } });
  const folders = ['records', 'instances'].map((kind) => [join(world.home, 'store', kind, 'restored'), scratch()]);
  for (const [live, backup] of folders) cpSync(live, backup, { recursive: true });
  await instance.apply({ inputs: { v: 'new' } });
  for (const [live, backup] of folders) {
    rmSync(live, { recursive: true });
    cpSync(backup, live, { recursive: true });
  }

  await expect(instance.refresh()).rejects.toThrow(/store has an older record of restored than Temporal/);
  await expect(instance.set({ protect: true })).rejects.toThrow(/older record/);
  expect(await instance.status()).toMatchObject({ status: 'ready', stateVersion: 1 });
  await world.temporal.workflow.getHandle('tempeh/restored').terminate();
  expect(await instance.apply()).toMatchObject({ stateVersion: 1, outputs: { v: 'old' } });
});
