import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { type RestApi, startRestApi } from '../../support/rest-api.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { onDemand } from './support.js';

const TOKEN = 'worker-token-x7q';
let world: World;
let api: RestApi;
beforeAll(async () => {
  [world, api] = await Promise.all([startWorld({ worker: false }), startRestApi()]);
  world.worker = await world.startWorker({ API_TOKEN: TOKEN });
});
afterAll(() => api.close());

const PAGE = 'variable "file" {}\nresource "local_file" "page" {\n filename = var.file\n content = "page"\n}';
const REST = `terraform {
    required_providers {
      restapi = { source = "hashicorp/restapi" }
    }
  }
  variable "id" {}
  resource "restapi_object" "web" {
    path = "/objects"
    data = jsonencode({ id = var.id })
  }`;

async function page(name: string, settings = {}) {
  const [instance, file] = [world.tempeh.instance(name), join(scratch(), 'page')];
  await instance.apply({ module: folderWith({ 'main.tf': PAGE }), inputs: { file }, settings });
  return { instance, file };
}

async function rest(name: string, token: unknown, labels = {}) {
  const instance = world.tempeh.instance(name);
  const restapi = { uri: api.url, write_returns_object: true, headers: { Token: token } };
  await instance.apply({
    module: folderWith({ 'main.tf': REST }),
    inputs: { id: name },
    providers: { restapi },
    settings: { labels },
  });
  await until('it has a recording', async () => (await instance.check()).quick);
  return instance;
}

/** The provider processes that quick checks have running. Each has a run of its own. */
const providerRuns = () => readdirSync(join(world.home, 'work', 'runs')).filter((name) => name.startsWith('quick-'));

test('a fleet is checked quickly from its second check on, and drift gets a full check and a heal', async () => {
  const labels = { set: 'pages' };
  const [a, b, c] = await Promise.all([
    page('a', { labels }),
    page('b', { labels }),
    page('c', { labels, onDrift: 'heal' }),
  ]);
  const check = async (...flags: string[]) => {
    const { stdout, exitCode } = await world.cli([
      'check',
      '--label',
      'set=pages',
      '--json',
      '--detailed-exitcode',
      ...flags,
    ]);
    return [...JSON.parse(stdout).map(({ name, outcome, quick }) => `${name} ${outcome} ${quick}`), exitCode];
  };
  expect(await check()).toEqual(['a clean false', 'b clean false', 'c clean false', 0]);
  // Not all events, since a check's result is stored before its last activity has ended.
  const workOfA = async () =>
    (await world.events('tempeh/a')).filter(
      (event) =>
        event.activityTaskScheduledEventAttributes ??
        event.workflowExecutionUpdateAcceptedEventAttributes ??
        event.workflowExecutionSignaledEventAttributes,
    ).length;
  const [full, work] = [await a.instance.status(), await workOfA()];
  expect(await check()).toEqual(['a clean true', 'b clean true', 'c clean true', 0]);
  const quick = await a.instance.status();
  expect([quick.lastFullCheck, String(quick.lastGoodCheck) > String(full.lastGoodCheck)]).toEqual([
    full.lastGoodCheck,
    true,
  ]);

  const sweep = await (await onDemand(world, 'pages', { labels }))();
  expect(sweep).toMatchObject({ checked: ['a', 'b', 'c'], quick: ['a', 'b', 'c'] });
  const activities = (await world.events(sweep.workflowId)).filter((event) =>
    event.activityTaskScheduledEventAttributes?.activityType?.name?.startsWith('check'),
  );
  expect([activities.length, await workOfA()]).toEqual([2, work]);

  for (const { file } of [b, c]) rmSync(file);
  expect(await check()).toEqual(['a clean true', 'b drifted false', 'c healed false', 2]);
  rmSync(a.file);
  expect(await (await onDemand(world, 'pages', { labels }))()).toMatchObject({
    checked: ['a', 'b', 'c'],
    drifted: ['a', 'b'],
  });
  expect((await world.tempeh.audit({ instance: 'c' })).at(-1)).toMatchObject({ action: 'check', result: 'succeeded' });
});

test('a quick check gives way to an apply, and does not count for the state that follows', async () => {
  const instance = await rest('overtaken', 'own');
  let [waiting, release] = [false, () => {}];
  api.before = () => {
    api.before = undefined;
    waiting = true;
    return new Promise((resolve) => {
      release = () => resolve(undefined);
    });
  };
  const checking = instance.check();
  await until('the provider has asked', () => waiting);
  await instance.apply({ replace: ['restapi_object.web'] });
  expect((await checking).quick).toBe(false);
  release();
});

test('a check that is withdrawn leaves its instance as it was', async () => {
  const asked = new Promise<void>((resolve) => {
    api.before = () => new Promise(() => resolve());
  });
  const checking = world.cli(['check', 'overtaken', '--full']);
  await asked;
  checking.kill('SIGINT');
  expect((await checking).exitCode).toBe(1);
  api.before = undefined;
  const instance = world.tempeh.instance('overtaken');
  await until(
    'its workflow is idle',
    async () => !(await world.temporal.workflow.getHandle('tempeh/overtaken').query('status')).operation,
  );
  expect((await instance.status()).status).toBe('ready');
});

test('instances share a provider only if it is configured alike, and a value of $env is never stored', async () => {
  const labels = { set: 'rest' };
  const fromEnv = { $env: 'API_TOKEN' };
  await Promise.all([rest('x', fromEnv, labels), rest('y', fromEnv, labels), rest('z', 'own', labels)]);
  const seen = new Set(providerRuns());
  const started = new Set<string>();
  api.before = () => {
    for (const run of providerRuns()) if (!seen.has(run)) started.add(run);
  };
  expect((await world.tempeh.check({ labels })).map(({ quick }) => quick)).toEqual([true, true, true]);
  expect(started.size).toBe(2);

  const store = await openStore(readSettings(world.env));
  const requestsOf = async (name: string) => {
    const { sessions } = await store.getJson(`cache/checks/1/${name}/recording`);
    return sessions
      .flatMap(({ configure, reads }) => [configure, ...reads].map(({ request }) => Buffer.from(request, 'base64')))
      .join();
  };
  expect(await requestsOf('z')).toContain(api.url);
  expect(await requestsOf('x')).not.toContain(TOKEN);
});

test('no provider outlives its worker, and the next one has only what was stored', async () => {
  await world.tempeh.check({ labels: { set: 'rest' } });
  const providers = () =>
    readdirSync('/proc').filter((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(join(world.home, 'work'));
      } catch {
        return false;
      }
    });
  expect(providers()).not.toEqual([]);
  await world.worker?.kill();
  await until('they are gone', () => providers().length === 0);

  await world.startWorker({ API_TOKEN: TOKEN });
  expect(providerRuns()).toEqual([]);
  expect((await world.tempeh.instance('x').check()).quick).toBe(false);
  expect((await world.tempeh.instance('z').check()).quick).toBe(true);
});

test("a quick check runs only in its instance's pool", async () => {
  const instance = world.tempeh.instance('z');
  await instance.set({ pool: 'apart' });
  const worker = await world.startWorker({ TEMPEH_PROVIDER_PROXY: 'off' }, ['--pool', 'apart']);
  expect(await instance.check()).toMatchObject({ outcome: 'clean', quick: false });
  expect((await instance.status()).noQuickCheck).toContain('the proxy does not serve');
  await worker.kill('SIGTERM');
});
