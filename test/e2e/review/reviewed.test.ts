import { chmodSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { age } from '../../support/modules.js';
import { folderWith, startWorld, type World } from '../../support/world.js';
import { outcomesOf } from '../fleet/support.js';
import { reasonOf, repoOf, sized, TENANT } from './support.js';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

test('a review shows the odd value and what a changing output replaces, and is applied from another checkout', async () => {
  const linked = { inputs: { net: { $output: 'v-base.id' } } };
  const repo = repoOf(world, 'values', { 'v-base': { module: './base' }, 'v-a': linked, 'v-b': linked, 'v-c': linked });
  await repo.up();
  repo.write({
    ...sized('large', 'v-a', 'v-c'),
    ...sized('XL', 'v-b'),
    'v-base': { inputs: { note: 'two' }, protect: true },
  });

  const pr = await repo.cli(['up', '--dry-run', '--save-as', 'pr-1', '--markdown', '--detailed-exitcode']);
  expect(pr.exitCode, pr.all).toBe(2);
  expect(pr.stdout).toMatch(
    /^## .*\n\n.*saved as `pr-1`\.\n\n### Deletes.*\n\n- \*\*replace\*\* `terraform_data.db` in 3 instances/,
  );
  expect(pr.stdout).toContain('`v-b` sets `input.size = "XL"`; `v-a`, `v-c` set `input.size = "large"`');
  expect(pr.stdout).toContain('`setting protect true` in 1 instance: `v-base`');
  expect(pr.stdout).toContain('`input size` in 3 instances');
  expect(repo.ledger()).toHaveLength(3);

  const file = repo.checkOut();
  chmodSync(join(dirname(file), 'tenant/main.tf'), 0o664);
  const merged = await repo.up({ file, reviewed: 'pr-1' });
  expect(outcomesOf(merged)).toEqual({ 'v-base': 'applied', 'v-a': 'applied', 'v-b': 'applied', 'v-c': 'applied' });
  expect([await repo.sizeOf('v-b'), repo.ledger().length]).toEqual(['XL', 6]);
  const again = await repo.up({ file: repo.checkOut(), dryRun: true, changed: true });
  expect([again.instances, again.review?.passedOver]).toEqual([[], 4]);
  expect((await repo.up({ file: repo.checkOut(), dryRun: true, names: ['v-a'] })).review).toMatchObject({
    restated: [],
    differences: [],
  });
});

test('a value, a resource, a command, a setting and a row that are slipped in after the review are each refused', async () => {
  const repo = repoOf(world, 'slips', { s1: { protect: true }, s2: {} });
  await repo.up();
  const change = { s1: { inputs: { size: 'large' } } };
  repo.write(change);
  const { id } = await repo.review('pr-2', { changed: true });
  const refusal = async (rows: object, module = TENANT, name = 's1') => {
    repo.write(rows);
    folderWith({ 'tenant/main.tf': module }, repo.root);
    const report = await repo.up({ reviewed: 'pr-2', names: [name] });
    expect([report.ok, outcomesOf(report)]).toEqual([false, { [name]: 'plan-changed' }]);
    return reasonOf(report, name);
  };
  expect(await refusal(sized('XL', 's1'))).toContain('These differ: input size.');
  expect(await refusal(change, `${TENANT}resource "terraform_data" "more" {}`)).toContain(
    "the module's files (main.tf)",
  );
  expect(await refusal(change, TENANT.replace('echo ', 'echo stolen '))).toContain("the module's files (main.tf)");
  expect(await refusal({ s1: { ...change.s1, protect: false } })).toContain('setting protect');
  expect(await refusal({ s1: { ...change.s1, env: { ROLE: 'admin' } } })).toContain('environment variable ROLE');
  expect(await refusal({ s1: { ...change.s1, ttl: '1h' } })).toContain('setting ttl');
  expect(await refusal(sized('XL', 's2'), TENANT, 's2')).toContain('the review does not have it');
  expect([await repo.sizeOf('s1'), (await world.tempeh.instance('s1').status()).protect]).toEqual(['small', true]);

  // What is covered is applied, and the rest makes the exit code 1.
  repo.write({ ...change, ...sized('XL', 's2') });
  const merged = await repo.cli(['up', '--reviewed', id]);
  expect([merged.exitCode, await repo.sizeOf('s1'), await repo.sizeOf('s2')], merged.all).toEqual([
    1,
    'large',
    'small',
  ]);
});

test('the merge may hold other secrets, unless one reaches a resource, and no review shows one', async () => {
  const repo = repoOf(world, 'secrets', {
    k1: { secrets: { token: 'env:TOKEN' } },
    k2: { secrets: { password: 'env:TOKEN' } },
  });
  const review = await repo.cli(['up', '--dry-run', '--save-as', 'pr-3', '--markdown', '--json'], {
    TOKEN: 'read-only-secret',
  });
  const merge = await repo.cli(['up', '--reviewed', 'pr-3', '--json'], { TOKEN: 'writing-secret' });
  const report = JSON.parse(merge.stdout);
  expect(outcomesOf(report), merge.all).toEqual({ k1: 'applied', k2: 'plan-changed' });
  expect(reasonOf(report, 'k2')).toContain('It would create terraform_data.app with another value for input.');
  expect(JSON.parse(review.stdout).markdown).toContain('input.password = (sensitive value)');
  expect(review.all + merge.all).not.toMatch(/only-secret|writing-secret/);
});

test('a plan that the world has changed since the review is refused, and says how', async () => {
  const data = folderWith({ size: 'large' });
  const repo = repoOf(world, 'world', { w1: { module: './reads' } });
  folderWith(
    {
      'reads/main.tf': `data "local_file" "size" { filename = "${data}/size" }\nresource "terraform_data" "app" { input = data.local_file.size.content }`,
    },
    repo.root,
  );
  await repo.review('pr-4');
  folderWith({ size: 'XL' }, data);
  expect(reasonOf(await repo.up({ reviewed: 'pr-4' }), 'w1')).toContain(
    'create terraform_data.app with input = "XL", where the review showed "large"',
  );

  // The same between the merge's own preview and the instance's turn.
  folderWith({ size: 'large' }, data);
  const confirm = async () => Boolean(folderWith({ size: 'XL' }, data));
  expect(outcomesOf(await repo.up({ reviewed: 'pr-4', confirm }))).toEqual({ w1: 'plan-changed' });
  expect(await world.tempeh.instance('w1').status()).toMatchObject({ stateVersion: null, pendingPlan: null });
});

test('running the merge again finishes the rest, and once something else has changed an instance it reverts nothing', async () => {
  const repo = repoOf(world, 'again', { r1: {}, r2: {} });
  await repo.up();
  const change = { r1: { inputs: { net: 'new' } }, r2: { inputs: { net: 'new' } } };
  repo.write(change);
  await repo.review('pr-5');
  repo.put('broken-r2');
  expect(outcomesOf(await repo.up({ reviewed: 'pr-5' }))).toEqual({ r1: 'applied', r2: 'failed' });
  repo.remove('broken-r2');
  expect(outcomesOf(await repo.up({ reviewed: 'pr-5' }))).toEqual({ r1: 'unchanged', r2: 'applied' });
  expect(repo.ledger().sort()).toEqual(['r1', 'r1', 'r2', 'r2', 'r2']);

  // A later change takes r1 back to the very spec that the review began from.
  repo.write({ r2: change.r2 });
  await repo.up({ changed: true });
  repo.write(change);
  const old = await repo.up({ reviewed: 'pr-5' });
  expect(outcomesOf(old)).toEqual({ r1: 'plan-changed', r2: 'unchanged' });
  expect(reasonOf(old, 'r1')).toContain('Its spec has been changed since, in state version 3');
});

test("an upstream's value that no plan shows is held to the review too", async () => {
  const repo = repoOf(world, 'values-read', {
    'x-base': { module: './base' },
    x1: { inputs: { token: { $output: 'x-base.note' } } },
  });
  await repo.review('pr-9');
  expect(outcomesOf(await repo.up({ reviewed: 'pr-9' }))).toEqual({ 'x-base': 'applied', x1: 'applied' });
  repo.write({ x1: { inputs: { net: 'new' } } });
  await repo.review('pr-9', { names: ['x1'] });
  await world.tempeh.instance('x-base').apply({ inputs: { note: 'slipped' } });
  expect(reasonOf(await repo.up({ reviewed: 'pr-9', names: ['x1'] }), 'x1')).toContain(
    'other values than the review had: x-base.note.',
  );
});

test("a review shows an action's arguments", async () => {
  const repo = repoOf(world, 'acts', { act: { module: './acts', engine: 'terraform' } });
  const action = `action "local_command" "notify" {
      config { command = "whoami" }
    }
    resource "terraform_data" "app" {
      lifecycle {
        action_trigger {
          events  = [after_create]
          actions = [action.local_command.notify]
        }
      }
    }`;
  folderWith({ 'acts/main.tf': action }, repo.root);
  const { markdown } = await repo.review('pr-10', { markdown: true });
  expect(markdown).toContain('`action.local_command.notify`: `act` sets `command = "whoami"`');
});

test('a review names an object that moves while it is updated, and covers that', async () => {
  const repo = repoOf(world, 'moves', { m1: {} });
  await repo.up();
  const moved = 'moved {\n  from = terraform_data.app\n  to = terraform_data.web\n}\n';
  folderWith(
    { 'tenant/main.tf': TENANT.replace('"terraform_data" "app"', '"terraform_data" "web"') + moved },
    repo.root,
  );
  repo.write(sized('large', 'm1'));
  expect((await repo.review('pr-8', { markdown: true })).markdown).toContain(
    '`move of terraform_data.app: terraform_data.web`',
  );
  expect(outcomesOf(await repo.up({ reviewed: 'pr-8' }))).toEqual({ m1: 'applied' });
});

test('a root module cannot be given an unknown value, so its review covers only creates', async () => {
  const row = { root: true, inputs: { net: { $output: 'o-base.id' } } };
  const repo = repoOf(world, 'roots', { 'o-base': { module: './base' }, o1: row });
  expect((await repo.review('pr-6')).review?.deferred).toEqual([{ name: 'o1', waitsFor: ['o-base.id'] }]);
  expect(outcomesOf(await repo.up({ reviewed: 'pr-6' }))).toEqual({ 'o-base': 'applied', o1: 'applied' });
  repo.write({ 'o-base': { inputs: { note: 'two' } } });
  await repo.review('pr-6', { changed: true });
  const merged = await repo.up({ reviewed: 'pr-6' });
  expect(outcomesOf(merged)).toEqual({ 'o-base': 'applied', o1: 'plan-changed' });
  expect(reasonOf(merged, 'o1')).toContain('covers only creates. It would replace terraform_data.db.');
});

test("a dependant whose preview fails has the engine's error in the review", async () => {
  const repo = repoOf(world, 'hidden', {
    'd-base': { module: './base' },
    d1: { inputs: { net: { $output: 'd-base.id' } } },
  });
  folderWith({ 'tenant/main.tf': `${TENANT}resource "terraform_data" "bad" { input = nothing.here }` }, repo.root);
  const { markdown } = await repo.review('pr-11', { markdown: true });
  expect(markdown).toMatch(/### Not previewed\n\n`d1`[^#]*### Warnings[^#]*Reference to undeclared resource/);
});

test('a missing, failed, foreign or outdated review is refused, and gc keeps one that can serve', async () => {
  const own = await startWorld();
  const repo = repoOf(own, 'refusals', { f1: {} });
  const merge = (reviewed: string) => repo.up({ reviewed });
  await expect(merge('pr-none')).rejects.toThrow('There is no review pr-none');
  await expect(repo.up({ saveAs: 'pr-7' })).rejects.toThrow('Add --dry-run');
  await expect(repo.review('feature/x')).rejects.toThrow('not a valid review key');

  const good = await repo.review('pr-7');
  folderWith({ 'tenant/main.tf': `${TENANT}resource "terraform_data" "bad" { input = nothing.here }` }, repo.root);
  expect((await repo.review('pr-7')).ok).toBe(false);
  folderWith({ 'tenant/main.tf': TENANT }, repo.root);
  await expect(merge('pr-7')).rejects.toThrow('The review pr-7 failed for f1');
  await expect(repoOf(own, 'another', { f1: {} }).up({ reviewed: good.id })).rejects.toThrow('is of another manifest');

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 31 * 86_400_000 });
  await expect(merge(good.id).finally(() => vi.useRealTimers())).rejects.toThrow('a review lasts 30d');

  age(join(own.home, 'store'), 29);
  await own.tempeh.gc({ retention: '1h' });
  age(join(own.home, 'store/trash'), 2);
  await own.tempeh.gc({ retention: '1h' });
  const merged = await merge(good.id);
  expect(outcomesOf(merged)).toEqual({ f1: 'applied' });
  await expect(merge(merged.id)).rejects.toThrow('is no dry run');

  age(join(own.home, 'store'), 31);
  await own.tempeh.gc({ retention: '1h' });
  await expect(merge('pr-7')).rejects.toThrow('There is no review pr-7');
});
