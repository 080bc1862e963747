import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { newRecord } from '../../../src/model/record.js';
import { readSettings } from '../../../src/model/settings.js';
import { generateKey } from '../../../src/store/keys.js';
import { openStore } from '../../../src/store/open.js';
import { writeRecord } from '../../../src/store/records.js';
import { Metrics } from '../../../src/worker/metrics.js';
import { readMonitorAddress } from '../../../src/worker/monitor.js';
import { age, heldModule, plainModule } from '../../support/modules.js';
import { scratch, tools } from '../../support/tools.js';
import { folderWith, startWorld, textOf, until, type World } from '../../support/world.js';

const OLD_KEY = generateKey();
const module = plainModule();
let world: World;
let worker: NonNullable<World['worker']>;
beforeAll(async () => {
  world = await startWorld({
    env: { TEMPEH_KEY: OLD_KEY, TEMPEH_STORE_ACCESS_KEY_ID: 'for-the-store-alone' },
    ownServer: true,
  });
  worker = world.worker as typeof worker;
});

const logOf = ({ log }: typeof worker) =>
  log()
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const startOf = (one: typeof worker) => logOf(one).find(({ message }) => message === 'Worker started');

test('a worker serves health and metrics on loopback, and logs in JSON', async () => {
  await world.tempeh.instance('counted').apply({ module });
  const { monitor } = startOf(worker);
  expect(monitor).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(await (await fetch(`${monitor}/healthz`)).json()).toEqual({ ok: true, store: true, temporal: true });
  const ended = await until('it is logged', () =>
    logOf(worker).find(({ instance, kind }) => instance === 'counted' && kind),
  );
  expect(logOf(worker)).toContainEqual(
    expect.objectContaining({ operation: ended.operation, host: startOf(worker).host }),
  );
  expect(ended).toMatchObject({ level: 'info', kind: 'apply', outcome: 'succeeded', seconds: expect.any(Number) });
  expect((await (await fetch(`${monitor}/metrics`)).text()).split('\n')).toEqual(
    expect.arrayContaining([
      'tempeh_operations_total{kind="apply",outcome="succeeded"} 1',
      'tempeh_operation_duration_seconds_bucket{le="+Inf",kind="apply"} 1',
      'tempeh_queue_wait_seconds_count{pool="default"} 1',
      'tempeh_instances{status="ready"} 1',
      'tempeh_instances{status="interrupted"} 0',
      'tempeh_instances_drifted 0',
    ]),
  );
});

test('the gauges count drift in any status, and follow a record that changes', async () => {
  const store = await openStore(readSettings({ TEMPEH_HOME: scratch() }));
  const save = (name: string, more: object) =>
    writeRecord(store, { ...newRecord(name, store.id), life: 'live', ...more });
  await Promise.all([save('a', { drift: {} }), save('b', { drift: {}, interruption: {} }), save('c', {})]);
  const metrics = new Metrics(store);
  const counts = async () => (await metrics.render({ busy: 0, capacity: 1 })).match(/^tempeh_instances.* [1-9]$/gm);
  expect(await counts()).toEqual([
    'tempeh_instances{status="interrupted"} 1',
    'tempeh_instances{status="drifted"} 1',
    'tempeh_instances{status="ready"} 1',
    'tempeh_instances_drifted 2',
  ]);
  await save('a', { revision: 1 });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  expect(await counts().finally(() => vi.useRealTimers())).toContain('tempeh_instances_drifted 1');
});

test('the counts of instances are left out while the store cannot be read', async () => {
  const store = await openStore(readSettings({ TEMPEH_HOME: scratch() }));
  const metrics = new Metrics(store);
  const samples = async () => (await metrics.render({ busy: 0, capacity: 1 })).match(/^tempeh_(instances|store).*/gm);
  expect(await samples()).toContain('tempeh_instances_drifted 0');
  vi.spyOn(store, 'list').mockRejectedValue(new Error('The store is down.'));
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  expect(await samples().finally(() => vi.useRealTimers())).toEqual(['tempeh_store_up 0']);
});

test('only a host that is spelled out takes the metrics off loopback', () => {
  const read = (text: string) => readMonitorAddress({ TEMPEH_METRICS_ADDRESS: text });
  expect(['', '80', ':80', '0.0.0.0:80', '[::1]:80', 'off'].map((text) => read(text)?.host)).toEqual([
    ...['127.0.0.1', '127.0.0.1', '127.0.0.1'],
    ...['0.0.0.0', '::1', undefined],
  ]);
  for (const text of ['host', '70000', 'http://a:1']) expect(() => read(text)).toThrow('HOST:PORT');
});

test('a client or worker with another store or key is told so, and changes nothing', async () => {
  const before = await world.tempeh.list();
  const apply = ['apply', 'stray', '--module', module, '--yes'];
  const up = [
    'up',
    '--yes',
    '-f',
    join(folderWith({ 'm.yaml': `instances: { stray: { module: ${module} } }` }), 'm.yaml'),
  ];
  for (const [env, words] of [
    [{ TEMPEH_STORE: join(scratch(), 'other') }, 'another store'],
    [{ TEMPEH_KEY: generateKey() }, 'wrong key'],
  ] as const) {
    for (const result of await Promise.all([apply, up, ['worker']].map((args) => world.cli(args, { env })))) {
      expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(words) });
    }
  }
  expect(await world.tempeh.list()).toEqual(before);
  expect(existsSync(join(world.home, 'store/fleet'))).toBe(false);
});

test("a pool's instances run on its workers alone, and a saved plan where its engine version and platform are", async () => {
  const inPool = (more = {}) => world.startWorker({ TEMPEH_WORK_DIR: scratch(), ...more }, ['--pool', 'prod']);
  const instance = world.tempeh.instance('pooled');
  const maker = await inPool();
  const { planId } = await instance.plan({ module, settings: { pool: 'prod' } });
  await maker.kill('SIGTERM');

  const script = `#!/bin/sh\n[ "$1" = version ] && echo '{"terraform_version": "1.9.0"}'\n`;
  const older = folderWith({ tofu: script });
  chmodSync(join(older, 'tofu'), 0o755);
  // Temporal's native code has to load before the platform is disguised.
  const disguise = `require(${JSON.stringify(createRequire(import.meta.url).resolve('@temporalio/worker'))});
    Object.defineProperty(process, 'arch', { value: 'mips' });`;
  await Promise.all([
    inPool({ PATH: [older, tools.env.PATH].join(delimiter) }),
    inPool({ NODE_OPTIONS: `--require ${folderWith({ 'mips.cjs': disguise })}/mips.cjs` }),
  ]);
  await expect(instance.approve(planId as string)).rejects.toThrow(/no worker has that.*(tofu 1\.9\.0|mips)/);

  await inPool();
  expect((await instance.approve(planId as string)).outputs).toEqual({ value: 'one' });
  const queues = (await world.events('tempeh/pooled')).map((event) => event.activityTaskScheduledEventAttributes);
  expect(textOf(queues.map((activity) => activity?.taskQueue?.name))).not.toContain(startOf(worker).host);
  await instance.set({ pool: 'default' });
  expect((await instance.status()).pool).toBeNull();
}, 360_000);

test('gc beside a running apply keeps every version, a pending plan and the journal', async () => {
  const [kept, held] = [world.tempeh.instance('kept'), heldModule()];
  await kept.apply({ module });
  await kept.plan({ inputs: { value: 'superseded' } });
  const { planId } = await kept.plan({ inputs: { value: 'two' } });
  const applying = world.tempeh.instance('beside-gc').apply({ module: held.module });
  await held.reached();

  // The workers' own entries stay fresh, or a rotation would take them for dead.
  const passAMonth = () => {
    for (const top of ['blobs', 'trash', 'instances', 'records']) age(join(world.home, 'store', top), 31);
  };
  passAMonth();
  expect((await world.cli(['gc', '--dry-run'])).stdout).toContain('Would trash');
  expect(JSON.parse((await world.cli(['gc', '--json'])).stdout).trashed.count).toBeGreaterThan(0);
  passAMonth();
  expect((await world.tempeh.gc()).removed.blobs.count).toBeGreaterThan(0);

  held.release();
  await applying;
  expect((await kept.approve(planId as string)).outputs).toEqual({ value: 'two' });
  expect(await kept.history()).toHaveLength(2);
  const seen = readFileSync(join(held.dir, held.runs()[0] as string), 'utf8');
  for (const secret of [OLD_KEY, 'for-the-store-alone']) expect(seen).not.toContain(secret);
});

test('a rotation strands neither a running apply nor a worker that lacks the new key', async () => {
  const [held, fresh] = [heldModule(), generateKey()];
  const rotate = (...flags: string[]) =>
    world.cli(['key', 'rotate', ...flags], { env: { TEMPEH_KEY: `${fresh},${OLD_KEY}` } });
  const instance = world.tempeh.instance('beside-rotation');
  const applying = instance.apply({ module: held.module });
  await held.reached();
  expect(JSON.parse((await rotate('--json')).stdout)).toMatchObject({
    retired: false,
    waitingFor: { workers: expect.arrayContaining([startOf(worker).host]), instances: ['beside-rotation'] },
  });
  held.release();
  await applying;
  await instance.refresh();

  expect((await rotate('--retire')).stdout).toContain('No older key opens the store');
  expect((await world.cli(['list'])).stderr).toContain('wrong key');
  expect((await world.cli(['history', 'beside-rotation'], { env: { TEMPEH_KEY: fresh } })).exitCode).toBe(0);
});

test('a worker that has lost Temporal says that it is unwell', async () => {
  await world.server.stop();
  const response = await fetch(`${startOf(worker).monitor}/healthz`);
  expect([response.status, await response.json()]).toEqual([503, { ok: false, store: true, temporal: false }]);
});
