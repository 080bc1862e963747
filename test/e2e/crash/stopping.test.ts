import { beforeAll, expect, test } from 'vitest';
import { gone, signalAll } from '../../support/processes.js';
import { startWorld, textOf, type World } from '../../support/world.js';
import { begun, LEASE, SLEEPER, scene } from './scene.js';

let world: World;
beforeAll(async () => {
  world = await startWorld({ env: LEASE });
});

test('cancel stops the engine, keeps its state, and says what it cut short', async () => {
  const { cloud, instance, spec, addresses } = await scene(world, 'cancel', SLEEPER);
  const ended = instance.apply(spec).catch((error) => error);
  await begun(world, 'cancel', 'time_sleep.b');
  const cancel = await world.cli(['cancel', 'cancel']);
  expect(cancel.stdout, cancel.all).toContain('Cancelled. cancel is failed.');
  expect(await ended).toMatchObject({ code: 'cancelled' });
  expect(await addresses()).toEqual(['restapi_object.a']);
  expect(textOf(await instance.logs())).toContain('Stopped while being created: time_sleep.b.');
  expect(cloud.calls).toEqual(['POST a']);
});

test('cancel --force ends a run whose provider hangs, and does not retry it', async () => {
  const { cloud, instance, spec, holdAt } = await scene(world, 'force');
  const run = await holdAt('POST b', () => instance.apply({ ...spec, settings: { onDoubt: 'retry' } }));
  signalAll(run.providers, 'SIGSTOP');
  const cancel = await world.cli(['cancel', 'force', '--force']);
  expect(cancel.stdout, cancel.all).toContain('force is interrupted. Next: tempeh recover force');
  expect((await instance.status()).inDoubt).toEqual(['restapi_object.b']);
  await gone(run.all);
  expect(cloud.calls).toEqual(['POST a', 'POST b']);
});

test('cancel --force seals the journal of a supervisor that does not answer', async () => {
  const { instance, holdAt } = await scene(world, 'deaf');
  const run = await holdAt('POST b');
  signalAll([run.supervisor], 'SIGSTOP');
  await instance.cancel({ force: true });
  expect(await instance.status()).toMatchObject({ status: 'interrupted', inDoubt: ['restapi_object.b'] });
  signalAll([run.supervisor], 'SIGCONT');
  await gone(run.all);
});

test('an operation that passes its timeout is stopped and then killed', async () => {
  const { instance, spec, holdAt, addresses } = await scene(world, 'timeout');
  // Planned first, so that the timeout has only the apply to cover.
  const { planId } = await instance.plan(spec);
  await instance.set({ timeout: '15s' });
  const run = await holdAt('POST b', () => instance.approve(planId as string));
  signalAll(run.providers, 'SIGSTOP');
  expect((await run.ended)?.message).toMatch(/passed its timeout of 15s, and its engine was killed.*restapi_object.b/);
  await gone(run.all);
  expect(await addresses()).toEqual(['restapi_object.a']);
});
