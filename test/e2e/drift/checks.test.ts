import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { checkInstance } from '../../../dist/activities/check-instance.js';
import { openSession } from '../../../dist/client/client.js';
import { readSettings } from '../../../src/model/settings.js';
import { type RestApi, startRestApi } from '../../support/rest-api.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, textOf, until, type World } from '../../support/world.js';
import { onDemand, type Receiver, startReceiver, watched } from './support.js';

let world: World;
let receiver: Receiver;
let api: RestApi;
let site: Awaited<ReturnType<typeof watched>>;
let sweep: Awaited<ReturnType<typeof onDemand>>;
beforeAll(async () => {
  [receiver, api] = await Promise.all([startReceiver(), startRestApi()]);
  world = await startWorld({ env: receiver.env });
  site = await watched(world, 'site');
  sweep = await onDemand(world, 'site', { instance: 'site' });
});
afterAll(() => Promise.all([receiver.close(), api.close()]));

const filesInStore = () =>
  readdirSync(readSettings(world.env).store, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
    .length;
const submits = async (name: string) =>
  (await world.events(`tempeh/${name}`)).filter((event) => event.workflowExecutionUpdateCompletedEventAttributes)
    .length;

test('a check that finds nothing adds nothing to the store, and history does not grow with checks', async () => {
  expect(await sweep()).toMatchObject({ checked: ['site'], drifted: [], summary: { checked: { count: 1 } } });
  const [files, { lastGoodCheck }] = [filesInStore(), await site.instance.status()];
  const workflow = world.temporal.workflow.getHandle('tempeh/site');
  const { runId } = await workflow.describe();
  await until(
    'the workflow has continued as new',
    async () => (await sweep()) && (await workflow.describe()).runId !== runId,
  );

  expect((await workflow.describe()).historyLength).toBeLessThan(300);
  expect(filesInStore()).toBe(files);
  const status = await site.instance.status();
  expect(status).toMatchObject({ status: 'ready', stateVersion: 1 });
  expect(String(status.lastGoodCheck) > String(lastGoodCheck)).toBe(true);
});

test('a second attempt at a check gets the answer of the first, though its result has left the store', async () => {
  const session = await openSession({ env: world.env }, () => Promise.reject(new Error('There is a worker.')));
  const request = { schedule: 'site', sweep: 'retried', name: 'site', timeoutMs: 120_000 };
  const attempt = () => checkInstance(session, request, new AbortController().signal);
  const [reads, files] = [site.reads(), filesInStore()];
  expect([await attempt(), await attempt()]).toEqual([{ outcome: 'clean' }, { outcome: 'clean' }]);
  expect([site.reads(), filesInStore()]).toEqual([reads + 1, files]);
  await session.close();
});

test("two schedules' checks of one instance are one check, which does not show in its status", async () => {
  const other = await onDemand(world, 'other', { instance: 'site' });
  const [reads, submitted] = [site.reads(), await submits('site')];
  const first = await site.holding(sweep);
  const second = other();
  await until('both have asked', async () => (await submits('site')) === submitted + 2);
  expect((await site.instance.status()).status).toBe('ready');
  site.remove('hold');
  expect(await Promise.all([first.done, second])).toMatchObject([{ checked: ['site'] }, { checked: ['site'] }]);
  expect(site.reads()).toBe(reads + 1);
});

test("a person's refresh answers a check, and refreshes that wait behind it are one", async () => {
  const [reads, submitted] = [site.reads(), await submits('site')];
  const first = await site.holding(() => site.instance.refresh());
  const rest = Promise.all([sweep(), site.instance.refresh(), site.instance.refresh()]);
  await until('all have asked', async () => (await submits('site')) === submitted + 4);
  site.remove('hold');
  const [[swept, second, third]] = await Promise.all([rest, first.done]);
  expect(swept.checked).toEqual(['site']);
  expect(second.operationId).toBe(third.operationId);
  expect(site.reads()).toBe(reads + 2);
});

test("a check gives way to a person's operation, and the next sweep passes a busy instance by", async () => {
  const check = await site.holding(sweep);
  const plan = site.instance.plan();
  expect((await check.done).skipped).toEqual([{ name: 'site', reason: expect.stringContaining('gave way') }]);
  await until('it plans', async () => (await site.instance.status()).status === 'planning');
  expect((await sweep()).skipped).toEqual([{ name: 'site', reason: expect.stringContaining('busy with its plan') }]);
  site.remove('hold');
  await plan;
  expect(await site.instance.status()).toMatchObject({ status: 'ready', failure: null });
});

test('a failed check shows as failed with the last good one, is told once, and ends with the next good one', async () => {
  const { lastGoodCheck } = await site.instance.status();
  site.put('broken');
  for (const _ of [1, 2]) expect(await sweep()).toMatchObject({ checked: [], failed: [{ name: 'site' }] });
  expect(await site.instance.status()).toMatchObject({ status: 'failed', lastGoodCheck });
  expect((await world.cli(['status', 'site'])).stdout).toMatch(new RegExp(`Last good check: +${lastGoodCheck}`));
  expect(JSON.stringify(await site.instance.logs())).toContain('External Program Execution Failed');

  site.remove('broken');
  await sweep();
  expect(await site.instance.status()).toMatchObject({ status: 'ready', failure: null });
  expect(await receiver.events('site', 1)).toEqual(['failed']);
});

test('a sweep gives up on a check that hangs, and it counts as failed', async () => {
  const hasty = await onDemand(world, 'hasty', { instance: 'site', timeout: '2s' });
  site.put('hold');
  const reason = expect.stringContaining("passed its schedule's timeout of 2s");
  expect((await hasty()).failed).toEqual([{ name: 'site', reason }]);
  site.remove('hold');
  expect(await site.instance.status()).toMatchObject({ status: 'failed', failure: { message: reason } });
});

test('healing waits when every object has vanished, drops that plan when they are back, and backs off', async () => {
  const pair = await watched(world, 'pair', { onDrift: 'heal' }, ['a', 'b']);
  const check = await onDemand(world, 'pair', { instance: 'pair' });
  for (const page of ['a', 'b']) pair.remove(page);
  expect(await check()).toMatchObject({ drifted: ['pair'], healed: [] });
  const waiting = await pair.instance.status();
  expect(waiting).toMatchObject({ status: 'awaiting-approval', stateVersion: 1 });
  expect(JSON.stringify(await pair.instance.logs())).toContain('how wrong credentials look');
  await check();
  expect((await pair.instance.status()).pendingPlan).toEqual(waiting.pendingPlan);

  for (const page of ['a', 'b']) pair.put(page, page);
  expect((await check()).drifted).toEqual([]);
  expect(await pair.instance.status()).toMatchObject({ status: 'ready', stateVersion: 1, pendingPlan: null });
  expect(await receiver.events('pair', 3)).toEqual(['drift-found', 'awaiting-approval', 'drift-gone']);

  for (const healed of [['pair'], ['pair'], []]) {
    pair.remove('a');
    expect(await check()).toMatchObject({ drifted: ['pair'], healed });
  }
  expect([pair.has('a'), (await pair.instance.status()).status]).toEqual([false, 'drifted']);
});

const KEYED = `
terraform {
  required_providers {
    restapi = { source = "hashicorp/restapi" }
  }
}
variable "url" {}
variable "token" {}
variable "size" { default = "small" }
provider "restapi" {
  uri                  = var.url
  write_returns_object = true
}
resource "restapi_object" "user" {
  for_each = toset([nonsensitive(var.token)])
  path     = "/objects"
  data     = jsonencode({ id = each.key, size = var.size })
}
`;

test('a check saves nothing under a pending plan, and a secret key or id is in no report', async () => {
  const token = 'tok-4f9a8c1e77';
  const instance = world.tempeh.instance('keyed');
  await instance.apply({ module: folderWith({ 'main.tf': KEYED }), inputs: { url: api.url }, secrets: { token } });
  const check = await onDemand(world, 'keyed', { instance: 'keyed' });
  const { planId } = await instance.plan({ inputs: { size: 'large' } });
  api.objects.set(token, { id: token, size: 'huge' });

  const { workflowId, drifted } = await check();
  const status = await instance.status();
  expect(drifted).toEqual(['keyed']);
  expect(status).toMatchObject({ stateVersion: 1, pendingPlan: { id: planId } });
  expect(status.drift).toMatchObject([{ address: 'restapi_object.user["(redacted)"]', kind: 'changed' }]);

  const refreshed = await instance.refresh();
  const history = await instance.history();
  expect(history.at(-1)?.changed).toEqual(['restapi_object.user["(redacted)"]']);
  const told = await receiver.notices('keyed', 2);
  const shown = [status, refreshed, history, told, await instance.state.show(), await instance.state.graph()];
  expect(JSON.stringify([shown, await instance.logs(), world.worker?.log()])).not.toContain(token);
  expect(textOf([await world.events('tempeh/keyed'), await world.events(workflowId)])).not.toContain(token);

  api.objects.set(token, { id: token, size: 'small' });
  expect((await check()).drifted).toEqual([]);
  expect((await instance.status()).status).toBe('ready');
});

const CHAINED = `
variable "dir" {}
resource "local_file" "page" {
  filename = "\${var.dir}/page"
  content  = "page"
}
resource "random_id" "follower" {
  byte_length = 4
  keepers     = { page = local_file.page.id }
}
`;

test('a heal that would replace something waits, and a person can approve it', async () => {
  const [dir, instance] = [scratch(), world.tempeh.instance('chained')];
  await instance.apply({ module: folderWith({ 'main.tf': CHAINED }), inputs: { dir }, settings: { onDrift: 'heal' } });
  folderWith({ page: 'edited' }, dir);
  expect(await (await onDemand(world, 'chained', { instance: 'chained' }))()).toMatchObject({ healed: [] });
  expect(JSON.stringify(await instance.logs())).toContain('would replace random_id.follower');
  await instance.approve((await instance.status()).pendingPlan?.id as string);
  expect(await instance.status()).toMatchObject({ status: 'ready', drift: [] });
});
