import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { type Receiver, startReceiver } from '../drift/support.js';
import { outcomesOf } from '../fleet/support.js';
import { BASE, reasonOf, repoOf, sized } from './support.js';

let world: World;
let receiver: Receiver;
beforeAll(async () => {
  receiver = await startReceiver();
  world = await startWorld({ env: receiver.env });
});
afterAll(() => receiver.close());

test('names, labels and --changed select rows, and the others need none of their secrets', async () => {
  const repo = repoOf(world, 'scope', {
    base: { module: './base' },
    a: { labels: { tier: 'prod' }, inputs: { net: { $output: 'base.note' } }, ttl: '100h' },
    b: { secrets: { token: 'env:B_TOKEN' } },
  });
  const taken = async (options: object) => outcomesOf(await repo.up({ dryRun: true, ...options }));
  expect(reasonOf(await repo.up({ names: ['a'] }), 'a')).toContain('It depends on base, which has not been applied');
  await expect(repo.up({ names: ['bse'] })).rejects.toThrow('no instance "bse". Did you mean "base"?');
  await expect(repo.up({ labels: { tier: 'none' } })).rejects.toThrow('No instance of the manifest has those labels');
  await expect(repo.up({ changed: true })).rejects.toThrow(
    'The secret token of b reads the environment variable B_TOKEN',
  );
  expect((await repo.cli(['up', '--yes'], { B_TOKEN: 'first-token' })).exitCode).toBe(0);

  expect(await taken({ changed: true })).toEqual({});
  expect(await taken({ labels: { tier: 'prod' } })).toEqual({ a: 'unchanged' });
  const rotated = await repo.cli(['up', '--changed', '--dry-run', '--json'], { B_TOKEN: 'second-token' });
  expect(JSON.parse(rotated.stdout).review).toMatchObject({
    restated: ['b'],
    differences: [{ kind: 'secret', name: 'token' }],
  });
  repo.write({ a: { ttl: '200h' } });
  expect(await taken({ changed: true })).toEqual({ a: 'unchanged' });

  // A dependant is planned only if an output that it reads will change, or has.
  repo.write({ base: { labels: { team: 'net' } } });
  const quiet = await repo.up({ dryRun: true, changed: true });
  expect(await world.tempeh.run(quiet.id).plan('a')).toBeNull();
  repo.write({ base: { inputs: { note: 'two' } } });
  expect(await taken({ changed: true })).toEqual({ base: 'planned', a: 'planned' });
  await repo.up({ names: ['base'] });
  repo.put('broken-a');
  expect(outcomesOf(await repo.up({ changed: true }))).toEqual({ a: 'failed' });
  repo.remove('broken-a');
  expect(outcomesOf(await repo.up({ changed: true }))).toEqual({ a: 'applied' });
});

test('a failure blocks what depends on it by way of a row that is not selected', async () => {
  const repo = repoOf(world, 'chain', {
    t1: {},
    t2: { inputs: { token: { $output: 't1.size' } } },
    t3: { dependsOn: 't2' },
  });
  await repo.up();
  repo.write({ t1: { inputs: { net: 'new' } }, t3: { inputs: { net: 'new' } } });
  repo.put('broken-t1');
  expect(outcomesOf(await repo.up({ changed: true }))).toEqual({ t1: 'failed', t2: 'unchanged', t3: 'blocked' });
  expect(outcomesOf(await repo.up({ names: ['t1', 't3'] }))).toEqual({ t1: 'failed', t3: 'blocked' });
});

test('two runs do not collide over a base that neither changes, and do over one that either does', async () => {
  const linked = { inputs: { size: { $output: 'c-base.note' } } };
  const repo = repoOf(world, 'collide', { 'c-base': { module: './base' }, c1: linked, c2: linked });
  await repo.up({ names: ['c-base'] });
  repo.put('hold-c1');
  const first = repo.up({ names: ['c-base', 'c1'] });
  await until('the first is applying', () => repo.ledger().includes('c1'));
  expect(outcomesOf(await repo.up({ names: ['c-base', 'c2'] }))).toEqual({ 'c-base': 'unchanged', c2: 'applied' });
  repo.write({ 'c-base': { inputs: { note: 'two' } } });
  await expect(repo.up({ names: ['c-base', 'c2'] })).rejects.toThrow('is under way, and also has c-base');
  repo.remove('hold-c1');
  expect((await first).ok).toBe(true);
});

test("a manifest imports rows with defaults of their own, and reads another manifest's outputs", async () => {
  const platform = repoOf(world, 'platform', { shared: { module: './base' } });
  const root = folderWith({
    'tempeh.yaml':
      'name: teams\nimports: [teams/**/*.yaml]\nrollout: { waves: [1] }\ndefaults: { labels: { by: top, team: none } }\n',
    'teams/red/rows.yaml':
      'defaults: { module: ./m, labels: { team: red }, varFiles: v.tfvars }\ninstances:\n  red: {}\n',
    'teams/red/v.tfvars': 'note = "red"',
    'teams/red/m/main.tf': BASE,
    'teams/blue.yaml': 'instances:\n  blue:\n    module: ./red/m\n    inputs: { note: { $output: shared.id } }\n',
  });
  const file = join(root, 'tempeh.yaml');
  await expect(world.tempeh.up({ file })).rejects.toThrow(
    /teams\/blue.yaml, line 4: the manifest has no instance "shared"/,
  );
  await platform.up();
  expect((await world.tempeh.up({ file })).review?.waves).toEqual([['blue'], ['red']]);
  const noteOf = async (name: string) => (await world.tempeh.instance(name).outputs()).note.value;
  expect([await noteOf('red'), await noteOf('blue')]).toEqual(['red', 'net-one']);
  expect((await world.tempeh.instance('red').status()).labels).toEqual({ by: 'top', team: 'red' });
  await expect(world.tempeh.instance('shared').destroy()).rejects.toThrow('while these depend on it: blue');

  platform.write({ shared: { dependsOn: 'blue' } });
  await expect(platform.up()).rejects.toThrow('cycle: shared -> blue -> shared');
});

test('protection lets an exempt address be replaced, once the exemption is in force', async () => {
  const repo = repoOf(world, 'exempt', { e1: { protect: true, inputs: { extra: true } } });
  await repo.up();
  const exempt = (inputs: object) => repo.write({ e1: { protectExcept: 'terraform_data.db', inputs } });
  exempt({ net: 'new' });
  expect(outcomesOf(await repo.up())).toEqual({ e1: 'awaiting-approval' });
  const set = await world.cli(['set', 'e1', '--protect-except', 'terraform_data.db']);
  expect(set.stdout, set.all).toMatch(/Protected: +yes, except terraform_data.db/);
  const deploy = await repo.up();
  expect([outcomesOf(deploy), deploy.review?.protected]).toEqual([{ e1: 'applied' }, []]);
  exempt({ net: 'newer', extra: false });
  expect(outcomesOf(await repo.up())).toEqual({ e1: 'awaiting-approval' });
  await expect(world.tempeh.instance('e1').destroy()).rejects.toThrow('is protected');
  await expect(world.tempeh.instance('e1').set({ protectExcept: ['db'] })).rejects.toThrow('"db" is not an address');
});

test('a run that awaits approval is approved from elsewhere, and the webhook hears once of that and of its end', async () => {
  const repo = repoOf(world, 'asked', { q1: {} });
  const waiting = await repo.cli(['up', '--await-approval', '--detach', '--json']);
  const { id, status } = JSON.parse(waiting.stdout);
  expect([status, repo.ledger()], waiting.all).toEqual(['awaiting-approval', []]);
  const approved = await world.cli(['rollout', 'approve']);
  expect(approved.stdout, approved.all).toContain(`run ${id} is approved`);
  expect((await world.tempeh.run(id).watch()).ok).toBe(true);
  await expect(world.tempeh.run(id).approve()).rejects.toThrow('does not await approval. Its status is succeeded');
  const heard = () => receiver.calls.flatMap(({ notice }) => (notice.run?.id === id ? notice.event : []));
  await until('it has told of its end', () => heard().length > 1);
  expect(heard().sort()).toEqual(['run-awaiting-approval', 'run-ended']);

  // The first terminal is still at its question.
  repo.write(sized('large', 'q1'));
  let question: AbortSignal | undefined;
  const confirm = (_review: unknown, _planOf: unknown, answered: AbortSignal) => {
    question = answered;
    return new Promise(() => {});
  };
  const asking = repo.up({ confirm });
  await until('it asks', () => question);
  await world.tempeh.run((await world.tempeh.runs()).at(-1).id).approve();
  expect([outcomesOf(await asking), question?.aborted]).toEqual([{ q1: 'applied' }, true]);
});
