import { spawn } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratch } from '../../support/tools.js';
import { CLI, folderWith, startWorld, until, type World } from '../../support/world.js';
import { type Receiver, startReceiver } from '../drift/support.js';
import { outcomesOf } from '../fleet/support.js';
import { reasonOf, repoOf, sized } from '../review/support.js';
import { LEASE } from './scene.js';

const gates = scratch();
const POLICY = `cat >/dev/null; gate=${gates}/$TEMPEH_INSTANCE; while [ -e $gate ]; do touch $gate.reached; sleep 0.05; done`;

let world: World;
let receiver: Receiver;
let worker: Awaited<ReturnType<World['startWorker']>>;
beforeAll(async () => {
  receiver = await startReceiver();
  world = await startWorld({ worker: false, env: { ...LEASE, ...receiver.env, TEMPEH_POLICY_COMMAND: POLICY } });
  worker = await world.startWorker();
});
afterAll(() => receiver.close());

async function replaceWorker(meanwhile = () => {}) {
  await worker.kill();
  meanwhile();
  worker = await world.startWorker();
}

test('a release that turns unhealthy in its bake is rolled back, though its command and its workers are killed', async () => {
  const repo = repoOf(world, 'baked', { a: {}, b: {} });
  await repo.up();
  repo.write(sized('large', 'a', 'b'));
  await repo.review('pr');
  const flags = ['--reviewed', 'pr', '--waves', '1', '--bake', '15s', '--on-failure', 'rollback'];
  const command = spawn(process.execPath, [CLI, 'up', ...flags], { cwd: repo.root, env: world.env, stdio: 'ignore' });
  const { id } = await until('it bakes', async () =>
    (await world.tempeh.runs()).find(({ status }) => status === 'baking'),
  );
  const run = world.tempeh.run(id);
  command.kill('SIGKILL');
  await replaceWorker(() => {
    repo.put('sick-a');
    folderWith({ a: '' }, gates);
  });

  await until('its rollback is planned', () => existsSync(join(gates, 'a.reached')));
  expect([(await run.status()).status, await repo.sizeOf('a')]).toEqual(['rolling-back', 'large']);
  await replaceWorker(() => rmSync(join(gates, 'a')));

  const report = await run.watch();
  expect([report.status, outcomesOf(report)]).toEqual(['rolled-back', { a: 'rolled-back', b: 'not-run' }]);
  expect(reasonOf(report, 'a')).toContain('A check fails after its bake.');
  expect([await repo.sizeOf('a'), await repo.sizeOf('b')]).toEqual(['small', 'small']);
  const heard = () =>
    new Map(receiver.calls.flatMap(({ notice }) => (notice.run?.id === id ? [[notice.id, notice.event]] : [])));
  await until('the webhook has heard of its end', () => heard().size > 1);
  expect([...heard().values()].sort()).toEqual(['run-ended', 'run-rolling-back']);
  await expect(repo.up({ reviewed: 'pr' })).rejects.toThrow('and then rolled back');
});

test('a reviewed apply whose worker is killed is made once, and is still verified', async () => {
  const repo = repoOf(world, 'midway', { c: {} });
  await repo.up();
  repo.write({ c: { inputs: { net: 'new', size: 'bad' } } });
  await repo.review('pr');
  repo.put('hold-c');
  const { id } = await repo.up({ reviewed: 'pr', verify: true, detach: true });
  await until('it is applying', () => repo.ledger().length === 2);
  await replaceWorker(() => repo.remove('hold-c'));
  const report = await world.tempeh.run(id).watch();
  expect([report.status, outcomesOf(report), repo.ledger()]).toEqual(['stopped', { c: 'unhealthy' }, ['c', 'c']]);
  await until('the webhook has heard', () => receiver.calls.some(({ notice }) => notice.id === `${id}.0.run-stopped`));
});

test('a healthy wave goes on after its bake, and a cancel in a bake undoes nothing', async () => {
  const repo = repoOf(world, 'sound', { d: {}, e: {} });
  const events: string[] = [];
  const onEvent = ({ type, wave }) => void (wave && events.push(`${type} ${wave}`));
  expect((await repo.up({ waves: [1], bake: '2s', onEvent })).ok).toBe(true);
  expect(events).toEqual(['wave 1', 'baking 1', 'wave 2', 'baking 2']);

  repo.write(sized('large', 'd'));
  const { id } = await repo.up({ bake: '1h', onFailure: 'rollback', detach: true });
  const run = world.tempeh.run(id);
  await until('it bakes', async () => (await run.status()).status === 'baking');
  await run.cancel();
  expect([(await run.watch()).status, await repo.sizeOf('d')]).toEqual(['cancelled', 'large']);
});
