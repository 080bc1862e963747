import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { freeze, gone, kill, signalAll } from '../../support/processes.js';
import { bytesUnder, startWorld, until, type World } from '../../support/world.js';
import { journalOf, LEASE, scene } from './scene.js';

let world: World;
beforeAll(async () => {
  world = await startWorld({ env: LEASE });
});

/** Takes the store away, as an unmounted disk would, and returns the way to put it back. */
function unplug(): () => void {
  const store = join(world.home, 'store');
  renameSync(store, `${store}.away`);
  return () => renameSync(`${store}.away`, store);
}

/** With a limit of 0, every write to a file fails for these processes, as on a full disk. */
function limitFiles(pids: number[], limit: '0' | 'unlimited'): void {
  for (const pid of pids) execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${limit}:`]);
}

const runs = () => readdirSync(join(world.home, 'work/runs')).map((run) => join(world.home, 'work/runs', run));

test('without its store the engine waits and then stops, and the run carries on once the store is back', async () => {
  const { cloud, holdAt, expectAppliedOnce } = await scene(world, 'outage');
  const run = await holdAt('POST b');
  const plugIn = unplug();
  run.release();
  await gone(run.engines).finally(() => {
    expect(cloud.calls).toEqual(['POST a', 'POST b']);
    expect(existsSync(join(world.home, 'work/instances/outage'))).toBe(true);
    plugIn();
  });
  expect(await run.ended).toBeUndefined();
  await expectAppliedOnce();
});

test('a full disk starts no change, and what was made reaches the store once there is room', async () => {
  const { cloud, instance, holdAt, expectAppliedOnce } = await scene(world, 'full');
  const run = await holdAt('POST b');
  limitFiles([run.supervisor, ...run.engines], '0');
  run.release();
  // The worker can still write, so it takes the supervisor for lost.
  expect(await run.ended).toMatchObject({ code: 'interrupted' });
  await gone(run.engines);
  expect(cloud.calls).toEqual(['POST a', 'POST b']);

  limitFiles([run.supervisor], 'unlimited');
  await gone([run.supervisor]);
  expect((await instance.status()).interruption?.lateReport).toBe(true);
  await instance.recover();
  await expectAppliedOnce();
});

test('a supervisor that was only cut off starts nothing more, and recovery takes in what it learned', async () => {
  const { cloud, instance, holdAt, inDoubt, expectAppliedOnce } = await scene(world, 'late');
  const run = await holdAt('POST b');
  const journal = await journalOf(world, 'late');
  // Only the supervisor, so that the provider has its answer by the time that it wakes.
  signalAll([run.supervisor], 'SIGSTOP');
  run.release();
  await run.ended;
  expect(await inDoubt()).toEqual(['restapi_object.b']);
  const sealed = await journal.readAll();
  signalAll([run.supervisor], 'SIGCONT');
  await gone(run.all);
  expect(await journal.readAll()).toEqual(sealed);
  expect(cloud.calls).toEqual(['POST a', 'POST b']);

  const recovered = await world.cli(['recover', 'late', '--retry']);
  expect(recovered.exitCode, recovered.all).toBe(0);
  await expectAppliedOnce();
  expect((await instance.history()).map(({ why }) => why)).toEqual(['apply (crashed)', 'apply (recovered)', 'apply']);
});

test('state that the store lacks outlives its host, sealed, and the next worker hands it over', async () => {
  const { cloud, holdAt, expectAppliedOnce } = await scene(world, 'kept');
  const run = await holdAt('POST b');
  const plugIn = unplug();
  run.release();
  await gone(run.engines);
  await until('only sealed files are kept', () =>
    runs().every((one) => readdirSync(one).sort().join() === 'aside,owner.json'),
  );
  await kill(...freeze([world.worker?.pid as number]));
  plugIn();
  expect(bytesUnder(runs()[0] as string)).not.toContain(cloud.url);

  // A power cut may garble any file that was not synced.
  const garbled = join(world.home, 'work/runs/0-garbled');
  mkdirSync(garbled);
  writeFileSync(join(garbled, 'owner.json'), '\0\0\0');
  writeFileSync(join(garbled, 'aside'), 'state');

  const worker = await world.startWorker();
  expect(worker.log()).toContain('State that a dead supervisor could not store is now in the store');
  expect(await run.ended).toBeUndefined();
  await expectAppliedOnce();
  expect(existsSync(join(garbled, 'aside'))).toBe(true);
  rmSync(garbled, { recursive: true });
});
