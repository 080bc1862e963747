import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { type InstanceRecord, newRecord } from '../../src/model/record.js';
import { readSettings } from '../../src/model/settings.js';
import { collectGarbage } from '../../src/store/gc.js';
import { Journal } from '../../src/store/journal.js';
import { openStore } from '../../src/store/open.js';
import { writeRecord } from '../../src/store/records.js';
import { age } from '../support/modules.js';
import { scratch } from '../support/tools.js';

async function newStore() {
  const store = await openStore(readSettings({ TEMPEH_HOME: scratch() }));
  return {
    store,
    blob: (text: string) => store.putBlob(Buffer.from(text)),
    keys: async (prefix = '') => (await store.list(prefix)).map(({ key }) => key),
    record: (name: string, more: Partial<InstanceRecord> | object = {}) =>
      writeRecord(store, { ...newRecord(name, store.id), life: 'live', ...more }),
    gcAfter(days: number, options = {}) {
      age(store.location, days);
      return collectGarbage(store, options);
    },
  };
}

const running = { id: 'now', kind: 'apply', by: 'test', since: new Date().toISOString() };

test('an unused blob stays for the retention, is then trashed but readable, and goes a day later', async () => {
  const { store, blob, gcAfter } = await newStore();
  const id = await blob('a refused state');
  expect((await gcAfter(29)).trashed.count).toBe(0);
  expect((await gcAfter(31)).trashed.count).toBe(1);
  expect((await gcAfter(0.9, { retention: '1s' })).removed.blobs.count).toBe(0);
  await store.getBlob(id);
  expect((await gcAfter(1.1)).removed.blobs.count).toBe(1);
  await expect(store.getBlob(id)).rejects.toMatchObject({ code: 'damaged' });
});

test('a dry run reports what a real run does, and changes nothing', async () => {
  const { store, blob, keys, gcAfter } = await newStore();
  await Promise.all([blob('unused'), store.putJson('instances/a/operations/x/result', {})]);
  const before = await keys();
  const dry = await gcAfter(31, { dryRun: true });
  expect(await keys()).toEqual(before);
  expect(dry).toMatchObject({ trashed: { count: 1 }, removed: { operations: { count: 1 } } });
  expect(await gcAfter(31)).toEqual({ ...dry, dryRun: false });
});

test.each(['schedules/s/1', 'fleet/unfinished/plan', 'instances/a/operations/last/log/0', 'from/a/later/release'])(
  'a reference in %s keeps a blob and all that it leads to',
  async (key) => {
    const { store, blob, record, gcAfter } = await newStore();
    await record('a', { lastOperation: 'last' });
    const middle = await store.putJsonBlob({ text: `\u0001${await blob('leaf')}` });
    await store.putJson(key, { deep: [await store.putJsonBlob({ [middle]: true })] });
    expect((await gcAfter(31)).trashed.count).toBe(0);
  },
);

test('a recent blob keeps the old ones that it names', async () => {
  const { store, blob } = await newStore();
  const old = await blob('a module');
  age(store.location, 31);
  await store.putJsonBlob({ archive: old });
  expect((await collectGarbage(store)).trashed.count).toBe(0);
});

test('a blob that a writer takes up just as it is trashed is never lost', async () => {
  const { store, blob, keys, record, gcAfter } = await newStore();
  const id = await blob('old state');
  const remove = store.blobs.delete.bind(store.blobs);
  vi.spyOn(store.blobs, 'delete').mockImplementationOnce(async (key) => {
    await record('a', { deployment: await blob('old state') });
    await remove(key);
  });
  await gcAfter(31);
  expect(await keys('blobs/')).toEqual([]);
  await store.getBlob(id);
  expect(await gcAfter(31)).toMatchObject({ restored: { count: 1 }, removed: { blobs: { count: 0 } } });
  expect(await keys('blobs/')).toEqual([`blobs/${id}`]);
});

test('the trash waits for an operation that was running when it was filled', async () => {
  const { blob, record, gcAfter } = await newStore();
  await blob('an input that only a workflow knows of');
  await record('a', { running: { ...running, since: new Date(Date.now() - 3 * 86_400_000).toISOString() } });
  await gcAfter(31);
  expect((await gcAfter(2)).removed.blobs.count).toBe(0);
});

test('journals stay while an instance runs or is interrupted, and a seal stays for good', async () => {
  const { store, keys, record, gcAfter } = await newStore();
  await Promise.all([record('busy', { running }), record('hurt', { interruption: { journal: 'j' } })]);
  const endings = { busy: 'end', hurt: 'seal', done: 'end', sealed: 'seal', open: 'alive' } as const;
  for (const [name, kind] of Object.entries(endings)) {
    await new Journal(store, name, 'j').take(0, { kind: 'start', writer: 'w' });
    await new Journal(store, name, 'j').take(1, { kind, writer: 'w' });
  }
  await gcAfter(31);
  const left = (await keys('instances/')).map((key) => `${key.split('/')[1]}${key.at(-1)}`);
  expect(left).toEqual(['busy0', 'busy1', 'hurt0', 'hurt1', 'open0', 'open1', 'sealed1']);
  expect((await gcAfter(31)).removed.journals.count).toBe(0);
});

test('a fleet run goes only once its result is older than the retention', async () => {
  const { store, keys } = await newStore();
  for (const key of ['old/plan', 'old/result', 'open/plan', 'late/plan']) await store.putJson(`fleet/${key}`, {});
  age(store.location, 31);
  await store.putJson('fleet/late/result', {});
  await collectGarbage(store);
  expect(await keys('fleet/')).toEqual(['fleet/late/plan', 'fleet/late/result', 'fleet/open/plan']);
});

test('nothing is removed if something that may hold references cannot be read', async () => {
  const { store, blob, keys, record, gcAfter } = await newStore();
  const deployment = await store.putJsonBlob({ pins: await blob('pins') });
  await record('a', { deployment });
  writeFileSync(join(store.location, 'blobs', deployment), 'rotten');
  const before = await keys();
  await expect(gcAfter(31)).rejects.toMatchObject({ code: 'damaged' });
  expect(await keys()).toEqual(before);
});
