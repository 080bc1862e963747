import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { startTemporal } from '../../../dist/worker/embedded/server.js';
import { freeze, gone, isRunning, kill, signalAll } from '../../support/processes.js';
import { ENGINES, scratch, tools } from '../../support/tools.js';
import { fixture, startWorld, textOf, until, type World } from '../../support/world.js';
import { begun, CHAIN, LEASE, scene } from './scene.js';

let world: World;
let worker: Awaited<ReturnType<World['startWorker']>> | undefined;
let restarted: World['server'] | undefined;
const dbFile = join(scratch(), 'temporal.db');

beforeAll(async () => {
  world = await startWorld({ env: LEASE, worker: false, ownServer: { dbFile } });
});
beforeEach(async () => {
  if (!worker || !isRunning(worker.pid)) worker = await world.startWorker();
});
afterAll(() => restarted?.stop());

const workerPid = () => worker?.pid as number;
const runs = () => readdirSync(join(world.home, 'work/runs'));

test('when the CLI dies, the apply runs on to its end', async () => {
  const { flags, holdAt, becomes, expectAppliedOnce } = await scene(world, 'cli');
  let command: ReturnType<World['cli']> | undefined;
  const run = await holdAt('POST b', () => {
    command = world.cli(['apply', 'cli', '--yes', ...flags]);
    return command;
  });
  await kill(command?.pid as number);
  run.release();
  await becomes('ready');
  await expectAppliedOnce();
});

test('when the worker dies, the apply runs on with no worker, and the next one commits it', async () => {
  const { cloud, instance, holdAt, expectAppliedOnce } = await scene(world, 'worker');
  const run = await holdAt('POST b');
  await kill(workerPid());
  run.release();
  await gone(run.all);
  expect(cloud.names()).toEqual(['a', 'b', 'c']);
  worker = await world.startWorker();
  expect(await run.ended).toBeUndefined();
  await expectAppliedOnce();
  expect((await instance.history()).map(({ why }) => why)).toEqual(['apply']);
});

test('a worker that starts beside a live supervisor leaves its workdir alone, and follows it', async () => {
  const { holdAt, expectAppliedOnce } = await scene(world, 'restart');
  const run = await holdAt('POST b');
  await kill(workerPid());
  worker = await world.startWorker();
  expect(existsSync(join(world.home, 'work/instances/restart'))).toBe(true);
  run.release();
  expect(await run.ended).toBeUndefined();
  await expectAppliedOnce();
});

test('SIGTERM lets a worker finish what it has, and then it exits', async () => {
  const { holdAt, expectAppliedOnce } = await scene(world, 'drain');
  const run = await holdAt('POST b');
  const exited = worker?.kill('SIGTERM');
  await until('it drains', () => worker?.log().includes('Worker is draining'));
  run.release();
  expect(await exited).toBe(0);
  expect(await run.ended).toBeUndefined();
  await expectAppliedOnce();
});

test('a starting worker removes what a dead host left', async () => {
  const { holdAt, inDoubt } = await scene(world, 'litter');
  const run = await holdAt('POST b');
  await kill(...freeze([workerPid()]));
  expect(runs()).toHaveLength(1);
  worker = await world.startWorker();
  expect([...runs(), ...readdirSync(join(world.home, 'work/instances'))]).toEqual([]);
  await run.ended;
  expect(await inDoubt()).toEqual(['restapi_object.b']);
});

test.each(ENGINES)('when the host and its disk are lost, the ledger keeps its 20 entries on %s', async (engine) => {
  const [name, dir] = [`ledger-${engine}`, scratch()];
  const instance = world.tempeh.instance(name);
  const ended = instance
    .apply({ module: fixture('ledger'), inputs: { dir, hold: '8s' }, engine })
    .catch((error) => error);
  await begun(world, name, 'time_sleep.hold');
  await kill(...freeze([workerPid()]));
  rmSync(join(world.home, 'work'), { recursive: true });

  worker = await world.startWorker();
  expect(await ended).toMatchObject({ code: 'interrupted' });
  expect((await instance.status()).inDoubt).toEqual(['time_sleep.hold']);
  await instance.recover({ retry: true });
  expect(readdirSync(dir).filter((file) => file.startsWith('entry-'))).toHaveLength(20);
  expect(readdirSync(dir)).toContain('done');
});

/** Freezes the host in the middle of a create, and waits until another has sealed its journal. */
async function freezeHost(name: string) {
  const frozenScene = await scene(world, name);
  const run = await frozenScene.holdAt('POST b');
  const frozen: number[] = freeze([workerPid()]);
  const other = await world.startWorker({ TEMPEH_WORK_DIR: scratch() });
  expect(await run.ended).toMatchObject({ code: 'interrupted' });
  expect(await frozenScene.inDoubt()).toEqual(['restapi_object.b']);
  const thaw = async () => {
    run.release();
    signalAll(frozen, 'SIGCONT');
    await gone(run.all);
  };
  return { ...frozenScene, thaw, other };
}

test('a frozen host that comes back after a recovery elsewhere overwrites nothing and starts nothing', async () => {
  const { cloud, instance, thaw, other } = await freezeHost('frozen');
  await instance.recover({ retry: true });
  const [state, history] = [await instance.state.pull(), await instance.history()];
  await thaw();
  expect(cloud.calls).toEqual(['POST a', 'POST b', 'POST b', 'POST c']);
  await other.kill();
  expect((await instance.plan({ preview: true })).changed).toBe(false);
  expect([await instance.state.pull(), await instance.history()]).toEqual([state, history]);
});

test('when Temporal dies, the apply runs on and the store still answers', async () => {
  const earlier = await scene(world, 'earlier', `${CHAIN}output "answer" { value = 42 }`);
  await earlier.instance.apply(earlier.spec);
  const { cloud, instance, holdAt, expectAppliedOnce } = await scene(world, 'temporal');
  const run = await holdAt('POST b');
  await kill(world.server.pid);
  run.release();
  await gone(run.all);
  expect(cloud.names()).toEqual(['a', 'b', 'c']);

  expect((await world.cli(['outputs', 'earlier'])).stdout).toBe('answer = 42');
  expect(JSON.parse((await world.cli(['state', 'pull', 'earlier'])).stdout).resources).toHaveLength(3);
  expect(JSON.parse((await world.cli(['history', 'earlier', '--json'])).stdout)).toHaveLength(1);

  restarted = await startTemporal({ binary: tools.temporal, dbFile, port: world.server.port });
  expect(await run.ended).toBeUndefined();
  await expectAppliedOnce();
  expect(textOf(await instance.logs())).not.toContain('cut off');
});
