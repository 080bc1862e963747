import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { beforeAll, expect, it } from 'vitest';
import { bookkeepingActivities } from '../../../dist/activities/bookkeeping.js';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { activitiesIn, folderWith, startWorld, until, type World } from '../../support/world.js';

let world: World;
let state: (changes?: object) => string;
const handle = () => world.temporal.workflow.getHandle('tempeh/a');
const instance = () => world.tempeh.instance('a');
const submit = (request: object) => handle().executeUpdate('submit', { args: [request] });
const resultOf = (id: string) => until(`${id} has a result`, () => handle().query('result', id));
const receiptOf = (id: string) =>
  until(`${id} is answered`, async () =>
    (await handle().query('receipts')).find((one) => one.id === id && one.outcome !== 'waiting'),
  );
const waitingFor = () => until('it waits', async () => (await instance().status()).operation?.waitingFor);
const stored = async () => JSON.parse(Buffer.from(await instance().state.pull()).toString());

beforeAll(async () => {
  world = await startWorld({ worker: false });
  // With this name taken for another type, Tempeh cannot have its search attributes in this namespace.
  await world.temporal.connection.operatorService.addSearchAttributes({
    namespace: world.namespace,
    searchAttributes: { TempehStatus: 3 },
  });
  world.worker = await world.startWorker();
  await instance().apply({ module: folderWith({ 'main.tf': 'resource "terraform_data" "a" {}' }) });
  const first = await stored();
  state = (changes) => JSON.stringify({ ...first, ...changes });
});

it('works where it may not register search attributes, and says so', async () => {
  expect((await instance().status()).status).toBe('ready');
  expect(world.worker.log()).toContain('Search attributes could not be registered');
});

it('starts no activity until oldState comes, and then works from the state that it carries', async () => {
  const before = activitiesIn(await world.events('tempeh/a')).length;
  await submit({ id: 'held', kind: 'plan', preview: true, oldState: true });
  expect(await waitingFor()).toBe('the oldState signal');
  expect(activitiesIn(await world.events('tempeh/a'))).toHaveLength(before);

  await handle().signal('oldState', { id: 'given', operation: 'held', inline: state({ serial: 50, resources: [] }) });
  expect((await resultOf('held')).plan.counts).toEqual({ create: 1 });
  expect(await receiptOf('given')).toMatchObject({ outcome: 'accepted', changed: true });
  expect((await instance().status()).stateVersion).toBe(1);
});

it('takes an oldState that arrives before its operation', async () => {
  await handle().signal('oldState', { id: 'early', operation: 'later', inline: state() });
  await submit({ id: 'later', kind: 'refresh', oldState: true });
  expect(await resultOf('later')).toMatchObject({ outcome: 'succeeded', changed: false });
  expect(await receiptOf('early')).toMatchObject({ outcome: 'accepted', changed: false });
});

it('fails an operation whose oldState never comes, rather than take silence for an empty state', async () => {
  await submit({ id: 'silent', kind: 'apply', consent: true, oldState: true, oldStateSeconds: 1 });
  expect((await resultOf('silent')).error.message).toMatch(/No oldState signal came for a/);
  expect(await instance().status()).toMatchObject({ status: 'ready', stateVersion: 1 });
});

it('refuses "empty" when the store has a state', async () => {
  await expect(instance().apply({ state: null })).rejects.toThrow(/says that there is no state, but the store has one/);
});

it('refuses malformed signals in their receipts, and lives on', async () => {
  const bad = {
    none: [{}, /exactly one of/],
    misspelt: [{ empty: true, froce: true }, /unknown field, "froce"/],
    text: [{ inline: 'not a state' }, /JSON/],
    object: [{ inline: { version: 4 } }, /as one string/],
    path: [{ state: { blob: '../key' } }, /id of a blob/],
    missing: [{ state: { blob: 'f'.repeat(32) } }, /missing from the store/],
    big: [{ inline: 'x'.repeat(200_000) }, /131072 bytes at most/],
  };
  for (const payload of [null, 7, 'text', []]) await handle().signal('oldState', payload);
  for (const [id, [payload]] of Object.entries(bad)) await handle().signal('newState', { id, ...payload });
  for (const [id, [, reason]] of Object.entries(bad)) {
    expect(await receiptOf(id)).toMatchObject({ outcome: 'refused', reason: expect.stringMatching(reason) });
  }
  expect(
    (await handle().query('receipts')).filter(({ reason }) => reason?.includes('must be a JSON object')),
  ).toHaveLength(4);
  await expect(submit({ id: 'x', kind: 'explode' })).rejects.toMatchObject({
    cause: { message: expect.stringContaining('"kind" must be one of') },
  });
  expect(await handle().query('status')).toMatchObject({ status: 'ready', stateVersion: 1 });
});

it('refuses a second answer for one operation, and keeps its state in the store', async () => {
  const inline = state({ serial: 60 });
  await handle().signal('newState', { id: 'second', operation: 'later', inline });
  const { outcome, reason, blob } = await receiptOf('second');
  expect({ outcome, reason }).toEqual({ outcome: 'refused', reason: 'its operation already has an answer' });
  const store = await openStore(readSettings(world.env));
  expect(Buffer.from(await store.getBlob(blob)).toString()).toBe(inline);
});

it('answers a request that is sent again with the first operation', async () => {
  await submit({ id: 'later', kind: 'destroy', consent: true });
  // A workflow that has just continued as new answers null until it has its record.
  expect(await until('it answers', () => handle().query('status'))).toMatchObject({
    status: 'ready',
    queued: [],
    operation: null,
  });
});

it('blocks the next operation until newState comes, and commits the state that it carries', async () => {
  await world.worker.kill('SIGTERM');
  const store = await openStore(readSettings(world.env));
  const connection = await NativeConnection.connect({ address: world.server.address });
  const facts = { storeId: store.id, leaseMs: 30_000, searchable: false, webhook: false };
  const withholding = await Worker.create({
    connection,
    namespace: world.namespace,
    taskQueue: 'tempeh',
    workflowBundle: { codePath: fileURLToPath(new URL('../../../dist/workflow-bundle.js', import.meta.url)) },
    activities: { ...bookkeepingActivities(store, facts), pullState: async () => ({ signal: 'never-sent' }) },
  });
  await withholding.runUntil(async () => {
    await handle().signal('oldState', { operation: 'unanswered', inline: state({ serial: 70 }) });
    await submit({ id: 'unanswered', kind: 'restore' });
    await submit({ id: 'next', kind: 'checkout' });
    expect(await waitingFor()).toBe('the newState signal');
    expect(await handle().query('status')).toMatchObject({
      operation: 'unanswered',
      queued: ['next'],
      stateVersion: 1,
    });

    await handle().signal('newState', {
      id: 'foreign',
      operation: 'unanswered',
      inline: state({ serial: 80, lineage: 'other' }),
    });
    expect(await receiptOf('foreign')).toMatchObject({ outcome: 'refused' });
    expect(await handle().query('status')).toMatchObject({ operation: 'unanswered' });

    await handle().signal('newState', { id: 'answer', operation: 'unanswered', inline: state({ serial: 71 }) });
    expect(await receiptOf('answer')).toMatchObject({ outcome: 'accepted', changed: true });
    expect(await resultOf('next')).toMatchObject({ outcome: 'succeeded', stateVersion: 2 });
    expect((await stored()).serial).toBe(71);
  });
  await connection.close();
});
