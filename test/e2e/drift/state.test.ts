import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Instance, Plan } from '../../../dist/index.js';
import { scratch } from '../../support/tools.js';
import { activitiesIn, fixture, folderWith, startWorld, type World } from '../../support/world.js';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const text = async (...args: string[]) => (await world.cli(args)).stdout;
const json = async (...args: string[]) => JSON.parse(await text(...args, '--json'));
const changeOf = ({ changes }: Plan, address: string) => changes.find((change) => change.address === address);
const resourceOf = async (instance: Instance, address: string) =>
  (await instance.state.show()).resources.find((resource) => resource.address === address);

describe('a half-failed apply', () => {
  let half: Instance;
  beforeAll(async () => {
    half = world.tempeh.instance('half');
    await half.apply({ module: fixture('half-failed') });
  });

  test('its plan shows unknown values, a deferred read and an orphan, each with its reason', async () => {
    const args = ['plan', 'half', '--var', 'generation=2', '--preview'];
    const plan = await half.plan({ inputs: { generation: 2 }, preview: true });
    expect(changeOf(plan, 'random_id.server')?.attributes).toContainEqual(
      expect.objectContaining({ path: 'hex', after: '(known after apply)' }),
    );
    expect(changeOf(plan, 'data.external.late')).toMatchObject({
      action: 'read',
      reason: 'read_because_config_unknown',
    });
    expect(changeOf(plan, 'random_pet.orphan[0]')).toMatchObject({
      action: 'delete',
      reason: 'delete_because_count_index',
    });
    expect((await json(...args)).changes).toEqual(plan.changes);
    const shown = await text(...args);
    expect(shown).toMatch(/hex += ".*" -> \(known after apply\)/);
    expect(shown).toMatch(/data\.external\.late will be read during apply\n.*values that are not yet known/);
    expect(shown).toMatch(/random_pet\.orphan\[0\] will be destroyed\n.*out of range for count/);
  });

  test('its state is sorted, and marks what is tainted and deposed', async () => {
    await expect(half.apply({ inputs: { generation: 2 } })).rejects.toThrow('local-exec');
    const view = await half.state.show();
    const addresses = view.resources.map(({ address }) => address);
    expect(addresses).toEqual([...addresses].sort());
    const server = await resourceOf(half, 'random_id.server');
    expect(server).toMatchObject({
      id: expect.any(String),
      provider: expect.stringContaining('random'),
      tainted: false,
    });
    expect(server?.deposed).toHaveLength(1);
    expect(await resourceOf(half, 'terraform_data.setup')).toMatchObject({
      tainted: true,
      dependencies: ['random_id.server'],
    });

    expect(await json('state', 'show', 'half')).toEqual(view);
    const shown = await text('state', 'show', 'half');
    expect(shown).toMatch(/terraform_data\.setup \(tainted\)\n.*provider.*\n.*depends on: random_id\.server/);
    expect(shown).toContain(`deposed object ${server?.deposed[0]}:`);
    expect(await text('state', 'show', 'half', '--state-version', '2')).toBe(shown);
  });

  test('its next plan replaces the tainted object, and tells the deposed delete apart', async () => {
    const [key] = (await resourceOf(half, 'random_id.server'))?.deposed ?? [];
    const plan = await half.plan({ preview: true });
    expect(changeOf(plan, 'terraform_data.setup')).toMatchObject({
      action: 'replace',
      reason: 'replace_because_tainted',
    });
    expect(changeOf(plan, 'random_id.server')).toMatchObject({ action: 'delete', deposed: key });
    expect((await json('plan', 'half', '--preview')).changes).toEqual(plan.changes);
    const shown = await text('plan', 'half', '--preview');
    expect(shown).toContain('terraform_data.setup is tainted, so it must be replaced');
    expect(shown).toContain(`random_id.server (deposed object ${key}) will be destroyed`);
  });
});

test('a failed create makes the old object current again, and a failed provisioner leaves it deposed', async () => {
  const module = folderWith({
    'main.tf': `
      variable "path" {}
      resource "local_file" "page" {
        filename = var.path
        content  = "page"
        lifecycle { create_before_destroy = true }
        provisioner "local-exec" { command = "test \${basename(var.path)} != bad" }
      }`,
  });
  const [dir, instance] = [scratch(), world.tempeh.instance('deposed')];
  const [good, bad] = [join(dir, 'good'), join(dir, 'bad')];
  const page = () => resourceOf(instance, 'local_file.page');
  await instance.apply({ module, inputs: { path: good } });
  await expect(instance.apply({ inputs: { path: join(good, 'below-a-file') } })).rejects.toMatchObject({
    code: 'engine',
    message: expect.stringMatching(/not\s+a\s+directory/),
  });
  expect(await page()).toMatchObject({ deposed: [], tainted: false, attributes: { filename: good } });

  await expect(instance.apply({ inputs: { path: bad } })).rejects.toMatchObject({
    code: 'engine',
    message: expect.stringContaining('local-exec provisioner error'),
  });
  expect(await page()).toMatchObject({ tainted: true, deposedObjects: [{ attributes: { filename: good } }] });
  rmSync(good);
  await instance.refresh();
  expect(await page()).toMatchObject({ deposed: [], attributes: { filename: bad } });
});

describe('a module that changes', () => {
  const KEPT = `
    variable "dir" {}
    resource "random_password" "a" { length = 20 }
    resource "local_file" "b" {
      filename = "\${var.dir}/b"
      content  = "uses \${random_password.a.result}"
    }
    resource "terraform_data" "c" { input = [random_password.a.length, local_file.b.filename] }
    output "password" {
      value     = random_password.a.result
      sensitive = true
    }`;
  const DROPPED = `
    resource "local_file" "orphan" {
      count    = 2
      filename = "\${var.dir}/orphan\${count.index}"
      content  = "orphan"
    }
    data "local_file" "note" { filename = "\${var.dir}/note" }
    data "external" "after" {
      program    = ["echo", "{}"]
      depends_on = [terraform_data.c]
    }
    output "note" { value = data.local_file.note.content }`;
  const dir = folderWith({ note: 'one' });
  const module = folderWith({ 'main.tf': KEPT, 'dropped.tf': DROPPED });
  let app: Instance;
  beforeAll(async () => {
    app = world.tempeh.instance('app');
  });

  test('--target applies only the target and what it needs, and marks the result partial', async () => {
    const shown = await text(
      'apply',
      'app',
      '--module',
      module,
      '--var',
      `dir=${dir}`,
      '--target',
      'local_file.b',
      '-y',
    );
    expect(shown).toContain('Applied the targets of app: 2 created');
    expect((await app.state.show()).resources.map(({ address }) => address)).toEqual([
      'local_file.b',
      'random_password.a',
    ]);
    expect(await json('status', 'app')).toMatchObject({ partial: true });

    const { plan, partial } = await app.apply();
    expect(partial).toBe(false);
    expect(changeOf(plan as Plan, 'data.external.after')?.reason).toBe('read_because_dependency_pending');
    expect(plan?.text).toContain('depends on a resource or module with changes pending');
  });

  test('state show has outputs, and no secret or private data', async () => {
    const password = (await app.outputs({ showSecrets: true })).password?.value as string;
    const [shown, view] = await Promise.all([text('state', 'show', 'app'), json('state', 'show', 'app')]);
    expect(view.outputs).toMatchObject({ note: { value: 'one' }, password: { value: '(sensitive value)' } });
    expect(shown).toMatch(/result += \(sensitive value\)[\s\S]*Outputs:\n.*note += "one"/);
    expect(shown + JSON.stringify(view)).not.toContain(password);
    expect(shown + JSON.stringify(view)).not.toMatch(/\bprivate\b/);
  });

  test('the graph is transitively reduced, as DOT or Mermaid', async () => {
    const dot = await text('state', 'graph', 'app');
    expect(dot.split('\n').filter((line) => line.includes('->'))).toEqual([
      '  "local_file.b" -> "random_password.a";',
      '  "terraform_data.c" -> "local_file.b";',
    ]);
    const graph = await app.state.graph({ format: 'mermaid' });
    expect(graph.match(/-->/g)).toHaveLength(2);
    expect(await json('state', 'graph', 'app', '--format', 'mermaid')).toEqual({ format: 'mermaid', graph });
  });

  test('a change of outputs alone is saved, and reported apart from drift', async () => {
    folderWith({ note: 'two' }, dir);
    expect(await json('refresh', 'app')).toMatchObject({ changed: true, drift: [], outputsChanged: ['note'] });
    folderWith({ note: 'three' }, dir);
    expect(await world.cli(['refresh', 'app', '--detailed-exitcode'])).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/has not drifted.*\nOutputs changed: note\./),
    });
    expect((await app.outputs()).note?.value).toBe('three');
  });

  test('a targeted refresh reads only its targets, and --replace forces a replacement', async () => {
    const { lastGoodCheck } = await app.status();
    for (const index of [0, 1]) rmSync(join(dir, `orphan${index}`));
    expect(await app.refresh({ targets: ['local_file.orphan[0]'] })).toMatchObject({
      partial: true,
      drift: [{ address: 'local_file.orphan[0]', kind: 'vanished' }],
    });
    expect(await app.status()).toMatchObject({ status: 'drifted', lastGoodCheck });

    const { plan } = await json('apply', 'app', '--replace', 'terraform_data.c', '--yes');
    expect(changeOf(plan, 'terraform_data.c')).toMatchObject({ action: 'replace', reason: 'replace_by_request' });
    expect((await app.status()).status).toBe('ready');
  });

  test('an address that is malformed or matches nothing is refused, and leaves the status alone', async () => {
    await expect(app.plan({ targets: ['local_file'] })).rejects.toThrow(/local_file.* address/);
    await expect(app.plan({ targets: ['local_file.nope'] })).rejects.toThrow(
      '--target local_file.nope matches nothing',
    );
    await expect(app.refresh({ targets: ['local_file.nope'] })).rejects.toThrow('matches nothing');
    expect(await world.cli(['apply', 'app', '--replace', 'local_file.orphan[7]', '-y'])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('--replace local_file.orphan[7] matches nothing'),
    });
    expect((await app.status()).status).toBe('ready');
  });

  test('an orphan is still refreshed, the plan says why it goes, and a removed data source leaves', async () => {
    rmSync(join(module, 'dropped.tf'));
    rmSync(join(dir, 'orphan0'));
    const { plan } = await app.apply({ module, inputs: { dir } });
    expect(plan?.changes).toMatchObject([
      { address: 'local_file.orphan[1]', action: 'delete', reason: 'delete_because_no_resource_config' },
    ]);
    expect(plan?.text).toContain('because it is no longer in the configuration');
    expect(existsSync(join(dir, 'orphan1'))).toBe(false);
    expect((await app.state.show()).resources.filter(({ mode }) => mode === 'data')).toEqual([]);
  });

  test('history says what each version changed, and whether the state or the inputs differed', async () => {
    await app.apply({ env: { UNUSED: 'by the module' } });
    const history = await app.history();
    expect(history[0]).toMatchObject({ added: ['local_file.b', 'random_password.a'], partial: true });
    expect(history[2]).toMatchObject({ why: 'refresh', stateChanged: true, inputsChanged: false, outputs: ['note'] });
    expect(history.slice(-2)).toMatchObject([
      { stateChanged: true, inputsChanged: true, removed: expect.arrayContaining(['data.local_file.note']) },
      { stateChanged: false, inputsChanged: true, added: [], changed: [], removed: [] },
    ]);
    expect(await json('history', 'app')).toEqual(history);
    expect(await text('history', 'app')).toMatch(
      /apply, partial +state and inputs +\+local_file\.b[\s\S]*apply +inputs\n\n[\s\S]* environment variable UNUSED: changed$/,
    );
  });

  test('with an empty state, refresh and destroy succeed without the engine', async () => {
    await app.destroy();
    const activities = async () => activitiesIn(await world.events('tempeh/app')).filter((name) => name !== 'release');
    const before = await activities();
    expect(await app.refresh()).toMatchObject({ changed: false, drift: [] });
    expect(await json('refresh', 'app')).toMatchObject({ changed: false, drift: [] });
    expect(await text('destroy', 'app', '--yes')).toBe('app has nothing to destroy.');
    expect(await activities()).toEqual(before);
    expect((await app.status()).status).toBe('destroyed');
  });
});
