import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import type { Review } from '../../../dist/index.js';
import { folderWith, startWorld, textOf, type World } from '../../support/world.js';
import { fleetOf, outcomesOf } from './support.js';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

describe('a manifest whose instances pass outputs', () => {
  const reads =
    'inputs: { upstream: { id: { $output: net.id }, more: [{ $output: net.big }, 007], key: { $output: net.token } } }';
  const fleet = fleetOf({ web: `${reads}, labels: { tier: prod }`, net: '' });
  const { file } = fleet;

  it('changes nothing without consent, and previews a dependant of what is yet to be made', async () => {
    const run = await world.cli(['up'], { cwd: fleet.dir });
    expect(run.exitCode).toBe(1);
    expect(run.stderr).toContain('Applying the manifest needs consent');
    expect(run.stdout).toContain('2 instances (net, web) will:');
    expect(await world.tempeh.list()).toEqual([]);
    expect(fleet.ledger()).toEqual([]);
  });

  it('asks once, applies in order, and passes values with their digits and secrecy', async () => {
    const reviews: Review[] = [];
    const report = await world.tempeh.up({ file, confirm: async (review) => reviews.push(review) > 0 });
    expect(outcomesOf(report)).toEqual({ net: 'applied', web: 'applied' });
    expect(reviews).toHaveLength(1);
    expect(fleet.ledger()).toEqual(['net@1', 'web@1']);

    const { id } = await world.tempeh.instance('net').outputs();
    const { upstream } = await world.tempeh.instance('web').outputs({ showSecrets: true });
    expect(upstream?.value).toEqual({ id: id?.value, more: [9007199254740993n, '007'], key: 'token-of-net-x7q' });
    const shown = await world.cli(['state', 'show', 'web']);
    const history = textOf([await world.events(`tempeh-rollout/${report.id}`), await world.events('tempeh/web')]);
    expect(shown.stdout).toContain('terraform_data.note');
    expect(shown.all + history + JSON.stringify(report)).not.toContain('x7q');
  });

  it('asks nothing when nothing differs', async () => {
    const report = await world.tempeh.up({ file, confirm: () => Promise.reject(new Error('asked')) });
    expect([report.ok, outcomesOf(report)]).toEqual([true, { net: 'unchanged', web: 'unchanged' }]);
  });

  it('refuses to destroy an instance with a live dependant', async () => {
    await expect(world.tempeh.instance('net').destroy()).rejects.toThrow('while these depend on it: web');
  });

  it('shows a dependant as out of date once an output that it read has changed', async () => {
    await world.tempeh.instance('net').apply({ inputs: { release: '2' } });
    expect(await world.tempeh.list({ needsAttention: true })).toMatchObject([{ name: 'web', outOfDate: ['net.id'] }]);
    expect((await world.cli(['list'])).stdout).toMatch(/web +ready, out of date/);
    expect((await world.cli(['status', 'web'])).stdout).toMatch(/Out of date: +net.id/);
  });

  it('asks once where the dependant could be previewed, and drops a label that the manifest dropped', async () => {
    fleet.write({ web: reads, net: 'inputs: { release: 3 }' });
    const asked: string[][] = [];
    const report = await world.tempeh.up({
      file,
      confirm: async ({ groups }) => asked.push(groups.flatMap((group) => group.instances)) > 0,
    });
    expect([report.ok, asked]).toEqual([true, [['net', 'web']]]);
    const { outOfDate, labels } = await world.tempeh.instance('web').status();
    expect([outOfDate, labels]).toEqual([[], {}]);
  });

  it('reports a row that has vanished, and destroys neither it nor what it depends on', async () => {
    fleet.write({ net: 'inputs: { release: 3 }' });
    const report = await world.tempeh.down({ file });
    expect(report.review?.orphans).toEqual(['web']);
    expect(report.instances).toMatchObject([
      { outcome: 'failed', reason: expect.stringContaining('depend on it: web') },
    ]);
  });

  it('destroys in reverse, with the module gone', async () => {
    fleet.write({ web: reads, net: '' });
    rmSync(join(fleet.dir, 'app'), { recursive: true });
    const run = await world.cli(['down', '-f', file, '--yes', '--json']);
    expect(Object.entries(outcomesOf(JSON.parse(run.stdout)))).toEqual([
      ['web', 'destroyed'],
      ['net', 'destroyed'],
    ]);
    expect(run.exitCode).toBe(0);
  });
});

it('passes an output from a root module on Terraform, and destroys its reader once the upstream is gone', async () => {
  const { file } = fleetOf({ old: 'root: true, engine: terraform', reader: 'inputs: { note: { $output: old.id } }' });
  expect(outcomesOf(await world.tempeh.up({ file, dryRun: true }))).toEqual({ old: 'planned', reader: 'planned' });
  expect((await world.tempeh.up({ file })).ok).toBe(true);
  await world.tempeh.instance('old').forget();
  expect(outcomesOf(await world.tempeh.down({ file }))).toEqual({ reader: 'destroyed', old: 'unchanged' });
});

it('asks again for a later plan that does more than create, and holds back what needs it in a later wave', async () => {
  const rows = {
    source: '',
    later: 'root: true, inputs: { release: { $output: source.id } }',
    tail: 'dependsOn: later',
  };
  const fleet = fleetOf(rows);
  await world.tempeh.up({ file: fleet.file });
  fleet.write({ ...rows, source: 'inputs: { release: 2 }', tail: 'dependsOn: later, inputs: { release: 2 }' });
  const asked: unknown[] = [];
  const confirm = async ({ groups, deferred }: Review) =>
    asked.push([groups.flatMap((group) => group.instances), deferred]) > 0;
  expect((await world.tempeh.up({ file: fleet.file, waves: [1, 2], confirm })).ok).toBe(true);
  expect(asked).toEqual([
    [['source', 'tail'], [{ name: 'later', waitsFor: ['source.id'] }]],
    [['later'], []],
  ]);
  expect(
    fleet
      .ledger()
      .slice(3)
      .map((line) => line.split('@')[0]),
  ).toEqual(['source', 'later', 'tail']);
});

it('lets a failure stop what depends on it, and nothing else', async () => {
  const { file } = fleetOf({ broken: 'inputs: { release: bad }', after: 'dependsOn: [broken]', apart: '' });
  const report = await world.tempeh.up({ file });
  expect([report.status, outcomesOf(report)]).toEqual([
    'incomplete',
    { broken: 'failed', after: 'blocked', apart: 'applied' },
  ]);
  expect(report.instances[0]?.reason).toContain('local-exec');
});

it("refuses another named manifest's instance, unless it is told to take it over", async () => {
  const manifest = (name: string) => `name: ${name}\ninstances:\n  db: { module: ./db }\n`;
  const dir = folderWith({
    'db/main.tf': 'resource "terraform_data" "a" {}',
    'prod.yaml': manifest('prod'),
    'staging.yaml': manifest('staging'),
  });
  const [prod, staging] = ['prod.yaml', 'staging.yaml'].map((name) => ({ file: join(dir, name) }));
  await world.tempeh.up(prod);
  await expect(world.tempeh.down(staging)).rejects.toThrow(/line 3.*db belongs to the manifest named prod/);
  await expect(world.tempeh.up(staging)).rejects.toThrow(/--take-over/);
  expect((await world.cli(['up', '-f', staging.file, '--take-over', '--yes'])).exitCode).toBe(0);
  await expect(world.tempeh.down(prod)).rejects.toThrow(/manifest named staging/);
});
