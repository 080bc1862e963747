import { createHmac } from 'node:crypto';
import { ScheduleNotFoundError } from '@temporalio/client';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { SweepResult } from '../../../dist/index.js';
import { type RestApi, startRestApi } from '../../support/rest-api.js';
import { fixture, startWorld, until, type World } from '../../support/world.js';
import { lastSweep, type Receiver, startReceiver, WEBHOOK_SECRET, watched } from './support.js';

let world: World;
let receiver: Receiver;
let api: RestApi;
beforeAll(async () => {
  [receiver, api] = await Promise.all([startReceiver(), startRestApi()]);
  world = await startWorld({ env: receiver.env });
});
afterAll(() => Promise.all([receiver.close(), api.close()]));

/** The result of the first sweep that begins from now on. */
function nextSweep(id: string): Promise<SweepResult> {
  const from = new Date().toISOString();
  return until('another sweep has ended', async () => {
    const sweep = await lastSweep(world, id);
    return sweep && sweep.startedAt > from ? sweep : undefined;
  });
}

test('a Schedule finds a deleted file and a change in place, reports them again, and heals them', async () => {
  const { tempeh, cli } = world;
  const labels = { tier: 'prod' };
  const set = await cli(['schedule', 'set', 'watch', '--every', '5s', '--label', 'tier=prod']);
  expect(set.stdout).toMatch(/^Schedule watch checks instances with tier=prod every 5s\. The next sweep is at 2/);
  expect(set.stderr).toContain('No instance has those labels yet');

  const files = await watched(world, 'files', { labels });
  const server = tempeh.instance('server');
  await server.apply({ module: fixture('rest'), inputs: { url: api.url }, settings: { labels } });
  files.remove('index');
  api.objects.set('web', { id: 'web', size: 'huge' });

  for (const _ of ['found', 'still reported']) {
    expect(await nextSweep('watch')).toMatchObject({ checked: ['files', 'server'], drifted: ['files', 'server'] });
    // The state keeps what has vanished, and takes in what has changed.
    expect(await files.instance.status()).toMatchObject({
      status: 'drifted',
      stateVersion: 1,
      drift: [{ address: 'local_file.page["index"]', kind: 'vanished' }],
    });
    expect(await server.status()).toMatchObject({
      status: 'drifted',
      stateVersion: 2,
      drift: [{ address: 'restapi_object.server', kind: 'changed' }],
    });
  }
  expect((await cli(['status', 'server'])).stdout).toMatch(
    /restapi_object\.server has changed[\s\S]*small.* -> .*huge/,
  );
  expect((await cli(['schedule', 'list'])).stdout).toMatch(/2 checked, 2 drifted\n\nwatch:\n {2}drifted files\n/);

  await Promise.all([cli(['set', 'files', '--on-drift', 'heal']), server.set({ onDrift: 'heal' })]);
  await until('both are ready', async () => (await tempeh.list({ status: 'ready' })).length === 2);
  expect(files.has('index')).toBe(true);
  expect(api.objects.get('web')).toEqual({ id: 'web', size: 'small' });
  expect((await server.history()).at(-1)).toMatchObject({ why: 'apply', by: 'schedule watch' });
  for (const name of ['files', 'server']) expect(await receiver.events(name, 2)).toEqual(['drift-found', 'drift-gone']);

  const { policies, spec } = await world.temporal.schedule.getHandle('tempeh/watch').describe();
  expect(policies).toMatchObject({ overlap: 'SKIP', catchupWindow: 10_000 });
  expect(spec.intervals).toMatchObject([{ every: 5000 }]);
  expect((await cli(['schedule', 'remove', 'watch'])).stdout).toBe('Removed the schedule watch.');
  await expect(world.temporal.schedule.getHandle('tempeh/watch').describe()).rejects.toThrow(ScheduleNotFoundError);
  expect(await tempeh.schedules.list()).toEqual([]);
});

test('the webhook is signed, has a text, and is tried again without holding up the operation', async () => {
  const { instance, remove } = await watched(world, 'hooked');
  remove('index');
  receiver.down = true;
  expect((await instance.refresh()).drift).toHaveLength(1);
  const refused = await until('a call was refused', () => receiver.calls.find(({ taken }) => !taken));
  receiver.down = false;

  expect(await receiver.notices('hooked', 1)).toEqual([refused.notice]);
  expect(refused.notice.text).toBe('hooked has drifted: local_file.page["index"].');
  const signed = `${refused.headers['tempeh-timestamp']}.${refused.body}`;
  const signature = createHmac('sha256', WEBHOOK_SECRET).update(signed).digest('hex');
  expect(refused.headers['tempeh-signature']).toBe(`sha256=${signature}`);
});

test('a cron schedule runs in its time zone, and setting it again replaces all of it', async () => {
  const set = await world.cli([
    'schedule',
    'set',
    'c',
    '--cron',
    '30 9 29 FEB *',
    '--time-zone',
    'Asia/Tokyo',
    '--json',
  ]);
  expect(JSON.parse(set.stdout)).toMatchObject({
    cron: '30 9 29 feb *',
    status: 'active',
    nextSweepAt: expect.stringMatching(/-02-29T00:30:00/),
    lastSweep: null,
  });
  for (const cron of ['@yearly', '*/15 0-6/2,23 1 jan-mar mon-fri', '5/20 0 1 1 7']) {
    expect(await world.tempeh.schedules.set('c', { cron })).toMatchObject({ cron, timeZone: 'UTC' });
  }
  await world.tempeh.schedules.set('c', { every: '3650d', instance: 'hooked' });
  expect(JSON.parse((await world.cli(['schedule', 'list', '--json'])).stdout)).toMatchObject([
    { id: 'c', every: '3650d', cron: null, instance: 'hooked' },
  ]);
  expect((await world.temporal.schedule.getHandle('tempeh/c').describe()).spec.calendars).toEqual([]);
  await world.tempeh.schedules.remove('c');
});

test('a bad schedule is refused with its cause, and nothing is stored', async () => {
  const { schedules } = world.tempeh;
  const bad = await world.cli(['schedule', 'set', 'bad', '--cron', '61 * * * *']);
  expect(bad).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('"61" does not fit the minute') });
  await expect(schedules.set('../x', { every: '1h' })).rejects.toThrow('not a valid schedule id');
  await expect(schedules.set('bad', { every: '1h', instance: 'nobody' })).rejects.toThrow('no instance named nobody');
  await expect(schedules.remove('bad')).rejects.toThrow('There is no schedule named bad');
  expect(await schedules.list()).toEqual([]);
});
