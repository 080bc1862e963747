import { beforeAll, expect, test } from 'vitest';
import { gone, isRunning, kill, signalAll } from '../../support/processes.js';
import { startWorld, textOf, type World } from '../../support/world.js';
import { begun, LEASE, SLEEPER, scene } from '../crash/scene.js';

let world: World;
const startWorker = () => world.startWorker({}, ['--sandbox']);
beforeAll(async () => {
  world = await startWorld({ env: LEASE, worker: false });
  world.worker = await startWorker();
});

test('a sandboxed apply outlives its worker, and another commits it', async () => {
  const { holdAt, expectAppliedOnce } = await scene(world, 'outlives');
  const run = await holdAt('POST b');
  await world.worker?.kill();
  world.worker = await startWorker();
  expect([...run.engines, ...run.providers].every(isRunning)).toBe(true);
  run.release();
  expect(await run.ended).toBeUndefined();
  await expectAppliedOnce();
  await gone(run.all);
});

test.each(['supervisor', 'engine'])('the death of its %s ends the sandbox, and the change is in doubt', async (who) => {
  const { holdAt, becomes, inDoubt, addresses } = await scene(world, who);
  const run = await holdAt('POST b');
  await kill(...(who === 'engine' ? run.engines : [run.supervisor]));
  await gone(run.all);
  await becomes('interrupted');
  expect(await inDoubt()).toEqual(['restapi_object.b']);
  expect(await addresses()).toEqual(['restapi_object.a']);
});

test.each(['tofu', 'terraform'] as const)('a cancel reaches %s, which stops in good order', async (engine) => {
  const { instance, spec, addresses } = await scene(world, engine, SLEEPER);
  const ended = instance.apply({ ...spec, engine }).catch((error) => error);
  const run = await begun(world, engine, 'time_sleep.b');
  await instance.cancel();
  expect(await ended).toMatchObject({ code: 'cancelled' });
  expect(await addresses()).toEqual(['restapi_object.a']);
  expect(textOf(await instance.logs())).toContain('Stopped while being created: time_sleep.b.');
  await gone(run.all);
});

test('cancel --force ends a sandbox whose provider hangs', async () => {
  const { instance, holdAt, inDoubt } = await scene(world, 'force');
  const run = await holdAt('POST b');
  signalAll(run.providers, 'SIGSTOP');
  await instance.cancel({ force: true });
  expect(await inDoubt()).toEqual(['restapi_object.b']);
  await gone(run.all);
});
