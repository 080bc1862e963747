import { ScheduleNotFoundError } from '@temporalio/client';
import { beforeAll, expect, test } from 'vitest';
import { type InstanceRecord, newRecord } from '../../../dist/model/record.js';
import { readSettings } from '../../../dist/model/settings.js';
import { SWEEP_PAGE } from '../../../dist/model/sweep.js';
import { openStore } from '../../../dist/store/open.js';
import { writeRecord } from '../../../dist/store/records.js';
import { writeSchedule } from '../../../dist/store/schedules.js';
import type { Store } from '../../../dist/store/store.js';
import { scratch, tools } from '../../support/tools.js';
import { runCli, startWorld, textOf, until, type World } from '../../support/world.js';
import { onDemand, watched } from './support.js';

let world: World;
let store: Store;
beforeAll(async () => {
  world = await startWorld({ ownServer: true });
  store = await openStore(readSettings(world.env));
});

/** A live instance with an empty state, which costs no engine. */
function seed(name: string, settings: InstanceRecord['settings'], more: Partial<InstanceRecord> = {}) {
  return writeRecord(store, { ...newRecord(name, store.id), life: 'live', revision: 1, settings, ...more });
}

const secondsOf = (time: { seconds?: unknown; nanos?: number | null } | null | undefined) =>
  Number(time?.seconds) + Number(time?.nanos) / 1e9;

test('a sweep carries on past a failure and a pool with no worker, and starts its checks apart', async () => {
  const labels = { fleet: 'mixed' };
  (await watched(world, 'a-broken', { labels })).put('broken');
  await seed('b-pooled', { labels, pool: 'faraway' });
  await seed('c-empty', { labels });
  await seed('d-destroyed', { labels }, { life: 'destroyed' });
  await seed('e-unlabelled', { labels: {} });

  const result = await (await onDemand(world, 'mixed', { labels, spread: '3s' }))();
  expect(result).toMatchObject({
    checked: ['c-empty'],
    failed: [{ name: 'a-broken' }],
    skipped: [{ name: 'b-pooled', reason: expect.stringContaining('tempeh worker --pool faraway') }],
  });
  const timers = (await world.events(result.workflowId)).flatMap((event) => event.timerStartedEventAttributes ?? []);
  expect(timers.map((timer) => secondsOf(timer.startToFireTimeout))).toEqual([1, 2]);
  const { stdout } = await world.cli(['schedule', 'list']);
  expect(stdout).toMatch(/paused .* 1 checked, 1 skipped, 1 failed\n\nmixed:\n {2}failed {2}a-broken: The refresh/);
});

test('a large fleet is swept a page to a run, with no more checks at once than allowed', async () => {
  const labels = { fleet: 'large' };
  const names = Array.from({ length: SWEEP_PAGE + 30 }, (_, index) => `n${String(index).padStart(4, '0')}`);
  const checkout = { by: 'someone', at: new Date().toISOString() };
  await Promise.all(names.map((name) => seed(name, { labels }, { checkout })));

  const { skipped, summary, workflowId } = await (await onDemand(world, 'large', { labels, concurrency: 20 }))();
  expect(skipped.map(({ name }) => name)).toEqual(names);
  expect(summary.skipped).toEqual({ count: names.length, first: names.slice(0, 20) });
  const lastRun = await world.temporal.workflow.getHandle(workflowId).fetchHistory();
  expect(textOf(lastRun)).not.toContain('n0100');

  let [running, most] = [0, 0];
  for (const event of await world.events(workflowId)) {
    running += event.activityTaskScheduledEventAttributes ? 1 : event.activityTaskCompletedEventAttributes ? -1 : 0;
    most = Math.max(most, running);
  }
  expect(most).toBe(20);
  expect((await store.list('schedules/large/sweeps/')).map(({ key }) => key.split('/').at(-1))).toEqual(['result']);
});

test('a schedule that the store says is removed checks nothing, and leaves Temporal', async () => {
  await world.tempeh.schedules.set('stale', { every: '3650d', instance: 'c-empty' });
  const { lastGoodCheck } = await world.tempeh.instance('c-empty').status();
  await writeSchedule(store, 'stale', undefined, 'a command that could not reach Temporal');
  const handle = world.temporal.schedule.getHandle('tempeh/stale');
  await handle.trigger();
  await until('it is gone', () =>
    handle.describe().then(
      () => false,
      () => true,
    ),
  );
  expect(await world.tempeh.instance('c-empty').status()).toMatchObject({ lastGoodCheck });
});

test('a worker brings schedules back to a new Temporal, but not removed ones', async () => {
  await world.tempeh.schedules.remove('large');
  await world.worker?.kill();
  await world.server.stop();
  const offline = await world.cli(['schedule', 'list', '--json']);
  expect(JSON.parse(offline.stdout)).toMatchObject([{ id: 'mixed', status: 'unknown' }]);

  const next = await startWorld({ env: { TEMPEH_HOME: world.home }, worker: false });
  expect(await next.tempeh.schedules.list()).toMatchObject([{ id: 'mixed', status: 'missing' }]);
  await next.startWorker();
  await until('it is back', async () => (await next.tempeh.schedules.list())[0]?.status === 'active');
  expect(await next.tempeh.schedules.list()).toMatchObject([{ id: 'mixed', lastSweep: { checked: ['c-empty'] } }]);
  await expect(next.temporal.schedule.getHandle('tempeh/large').describe()).rejects.toThrow(ScheduleNotFoundError);
});

test('an empty home has no schedules, and says so without a Temporal', async () => {
  const listed = await runCli(['schedule', 'list'], { ...tools.env, TEMPEH_HOME: scratch() });
  expect(listed).toMatchObject({ exitCode: 0, all: 'No schedules.' });
});
