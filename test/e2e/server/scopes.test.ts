import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { type Member, member, startServer } from '../../support/team.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';

const MODULE = `variable "value" { default = "one" }
  resource "terraform_data" "a" { input = var.value }
  output "plain" { value = "plain-value" }
  output "secret" {
    value     = "secret-x7q"
    sensitive = true
  }`;
const module = folderWith({ 'main.tf': MODULE });
const manifestOf = (rows: string, name = 'ours') =>
  join(
    folderWith({
      'tempeh.yaml': `name: ${name}\ndefaults: { module: ${module}, labels: { team: a } }\ninstances: { ${rows} }`,
    }),
    'tempeh.yaml',
  );
const refused = (code: string, text: string) => ({ code, message: expect.stringContaining(text) });

let world: World;
let url: string;
let operator: Member;
let planner: Member;

beforeAll(async () => {
  world = await startWorld();
  ({ url } = await startServer(world));
  operator = await member(world, url, { name: 'op', role: 'operator', labels: { team: 'a' } });
  planner = await member(world, url, { name: 'pr', role: 'planner', labels: { team: 'a' } });
  await world.tempeh.instance('theirs').apply({ module, settings: { labels: { team: 'b' } } });
  await operator.tempeh.instance('ours').apply({ module, settings: { labels: { team: 'a' }, protect: true } });
});

test('a planner plans from the command line and an operator approves, each under a verified name', async () => {
  const planned = await planner.cli(['plan', 'fresh', '--module', module, '--label', 'team=a', '--json']);
  const { planId } = JSON.parse(planned.stdout);
  expect((await planner.cli(['approve', 'fresh', planId])).all).toContain('That needs the role operator');
  expect((await operator.cli(['approve', 'fresh', planId, '--reason', 'ticket 7'])).exitCode).toBe(0);
  expect(await planner.tempeh.audit({ instance: 'fresh' })).toMatchObject([
    { by: 'pr', action: 'plan', outcome: 'accepted' },
    { by: 'pr', action: 'approve', outcome: 'refused' },
    { by: 'op', action: 'approve', plannedBy: 'pr', reason: 'ticket 7', result: 'succeeded' },
  ]);
  expect((await planner.tempeh.list()).map(({ name }) => name)).toEqual(['fresh', 'ours']);
});

test("an operator's apply gives no secret, by its result or by a state of the caller's own", async () => {
  const ours = operator.tempeh.instance('ours');
  const { outputs } = await ours.apply();
  expect(outputs).toEqual({ plain: 'plain-value' });
  expect(() => outputs.secret).toThrow('That needs the role admin');
  await expect(ours.outputs({ showSecrets: true })).rejects.toMatchObject({ code: 'forbidden' });
  await expect(ours.refresh({ state: null, force: true })).rejects.toMatchObject({ code: 'forbidden' });
  expect((await operator.http('POST', '/instances/ours/refresh', { returnState: true })).status).toBe(403);
});

test('nobody reaches an instance by a label or a pool', async () => {
  const { tempeh } = operator;
  const settings = { labels: { team: 'a' } };
  await expect(tempeh.instance('theirs').apply({ module, settings })).rejects.toMatchObject({
    code: 'unknown-instance',
  });
  await expect(tempeh.up({ file: manifestOf('theirs: {}') })).rejects.toMatchObject({ code: 'unknown-instance' });
  await expect(tempeh.instance('bare').plan({ module })).rejects.toMatchObject(
    refused('forbidden', 'outside every grant'),
  );
  await expect(tempeh.instance('ours').set({ labels: { team: 'b' } })).rejects.toMatchObject({ code: 'forbidden' });
  for (const pools of [{ pool: 'prod' }, { planPool: 'prod' }]) {
    const pooled = tempeh.instance('pooled').plan({ module, preview: true, settings: { ...settings, ...pools } });
    await expect(pooled).rejects.toMatchObject(refused('forbidden', 'prod'));
  }
  const everywhere = await member(world, url, { name: 'all', role: 'operator' });
  const theirs = everywhere.tempeh.instance('theirs');
  await expect(theirs.set({ labels: { team: 'a' } })).rejects.toMatchObject(
    refused('forbidden', 'by which grants select'),
  );
  await expect(theirs.set({ pool: 'prod' })).rejects.toMatchObject(refused('forbidden', 'change its pools'));
  await theirs.set({ labels: { note: 'harmless' } });
});

test('a setting needs the same role in `set`, a plan, an approval, a manifest, a review and a run', async () => {
  const lifting = refused('forbidden', 'lift its protection');
  const ours = operator.tempeh.instance('ours');
  const settings = { protect: false };
  await expect(ours.set(settings)).rejects.toMatchObject(lifting);
  await expect(ours.apply({ settings })).rejects.toMatchObject(lifting);
  await expect(planner.tempeh.instance('ours').plan({ settings: { ttl: '1s' } })).rejects.toMatchObject({
    code: 'forbidden',
  });
  const { planId } = await world.tempeh.instance('ours').plan({ settings, inputs: { value: 'two' } });
  await expect(ours.approve(planId)).rejects.toMatchObject(lifting);

  const file = manifestOf('ours: { protect: false }');
  await expect(operator.tempeh.up({ file })).rejects.toMatchObject(lifting);
  expect(await planner.tempeh.up({ file, dryRun: true, saveAs: 'pr-1' })).toMatchObject({ ok: true });
  await expect(operator.tempeh.up({ file, reviewed: 'pr-1' })).rejects.toMatchObject(lifting);
  const { id } = await world.tempeh.up({ file, awaitApproval: true, detach: true });
  await expect(operator.tempeh.run(id).approve()).rejects.toMatchObject(lifting);
  await operator.tempeh.run(id).cancel();
  expect((await ours.status()).protect).toBe(true);
});

test('`$output` and `dependsOn` reach only what the caller may see', async () => {
  const row = (more: object) => ({
    request: { steps: [{ name: 'reader', input: {}, needs: [], settings: { labels: { team: 'a' } }, ...more }] },
  });
  const reading = (output: string) => ({
    templates: { value: { syntax: 'json', parts: [{ instance: 'theirs', output }] } },
  });
  for (const more of [reading('plain'), { settings: { labels: { team: 'a' }, dependsOn: ['theirs'] } }])
    expect((await planner.http('POST', '/up/dry-run', row(more))).json.error.code).toBe('unknown-instance');
  const file = manifestOf('reader: { inputs: { value: { $output: theirs.plain } } }', 'reading');
  await expect(planner.tempeh.up({ file, dryRun: true })).rejects.toThrow('theirs');
});

test("a review's key and a waiting run that reach outside the scope are not the caller's to replace", async () => {
  const both = manifestOf('fresh: { inputs: { value: wide } }, theirs: { labels: { team: b } }', 'wide');
  await world.tempeh.up({ file: both, dryRun: true, saveAs: 'wide' });
  const file = manifestOf('fresh: { inputs: { value: narrow } }', 'wide');
  await expect(planner.tempeh.up({ file, dryRun: true, saveAs: 'wide' })).rejects.toMatchObject({ code: 'forbidden' });
  await expect(operator.tempeh.up({ file, reviewed: 'wide' })).rejects.toThrow('There is no review wide');
  const { id } = await world.tempeh.up({ file: both, awaitApproval: true, detach: true });
  await expect(operator.tempeh.up({ file })).rejects.toMatchObject(refused('refused', 'beyond your access'));
  expect((await world.tempeh.run(id).status()).status).toBe('awaiting-approval');
  await world.tempeh.run(id).cancel();
});

test('a request that waits its turn does not run once the instance has left the scope', async () => {
  const slow = folderWith({
    'main.tf': 'resource "terraform_data" "a" {\nprovisioner "local-exec" { command = "sleep 5" }\n}',
  });
  const moving = world.tempeh.instance('moving');
  await moving.apply({ module: slow, settings: { labels: { team: 'a' } }, detach: true });
  await until('it applies', async () => (await world.tempeh.list({ status: 'applying' })).length > 0);
  const { json } = await operator.http('POST', '/instances/moving/destroy', { consent: true, detach: true });
  await moving.set({ labels: { team: 'b' } });
  const ended = await world.tempeh.connection.backend.awaitOperation('moving', json.operationId);
  expect([ended.failure.code, (await moving.status()).status]).toEqual(['unknown-instance', 'ready']);
});

test('while a worker has no sandbox, only an administrator brings code', async () => {
  const strict = await startServer(world, []);
  expect(strict.log()).toMatch(/no API key and no client certificate[\s\S]*A worker has no sandbox/);
  const [other, admin] = await Promise.all([
    member(world, strict.url, { name: 'op2', role: 'operator' }),
    member(world, strict.url, { name: 'root', role: 'admin' }),
  ]);
  const fresh = other.tempeh.instance('fresh');
  const needsSandbox = refused('forbidden', 'while a worker has no sandbox');
  await expect(fresh.plan({ module })).rejects.toMatchObject(needsSandbox);
  await expect(fresh.refresh({ env: { LD_PRELOAD: '/tmp/a.so' } })).rejects.toMatchObject(needsSandbox);
  await expect(other.tempeh.up({ file: manifestOf('extra: {}', 'extra'), dryRun: true })).rejects.toMatchObject(
    needsSandbox,
  );
  expect(await fresh.plan({ inputs: { value: 'new' }, preview: true })).toMatchObject({ changed: true });
  expect(await admin.tempeh.instance('fresh').plan({ module, preview: true })).toMatchObject({ changed: false });
});
