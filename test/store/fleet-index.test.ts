import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { TempehError } from '../../src/model/errors.js';
import { newRecord } from '../../src/model/record.js';
import { readSettings } from '../../src/model/settings.js';
import { throughIndex } from '../../src/store/fleet-index.js';
import { collectGarbage } from '../../src/store/gc.js';
import { openStore } from '../../src/store/open.js';
import { listRecords, scanRecords, writeRecord } from '../../src/store/records.js';
import { rotateKey } from '../../src/store/rotate.js';
import { scratch } from '../support/tools.js';

const namesOf = (count: number) => Array.from({ length: count }, (_, number) => `n${number}`);

async function fleet(count: number) {
  const settings = readSettings({ TEMPEH_HOME: scratch() });
  const store = await openStore(settings);
  const save = (name: string, revision: number) =>
    writeRecord(store, { ...newRecord(name, store.id), life: 'live', revision });
  await Promise.all(namesOf(count).map((name) => save(name, 1)));
  const get = vi.spyOn(store.blobs, 'get');
  const scan = async () => {
    get.mockClear();
    const found = await scanRecords(store);
    return { ...found, reads: get.mock.calls.filter(([key]) => key.startsWith('records/')).length };
  };
  return { store, settings, save, scan };
}

test('a store gains an index by itself, and then only the records that differ are read', async () => {
  const { save, scan } = await fleet(40);
  const first = await scan();
  expect([first.reads, await scan()]).toEqual([40, { ...first, reads: 0 }]);

  await Promise.all([save('n7', 2), save('new', 1)]);
  const { records, reads } = await scan();
  expect([reads, records.length, records.find(({ name }) => name === 'n7')?.revision]).toEqual([2, 41, 2]);

  await Promise.all(namesOf(20).map((name) => save(name, 3)));
  expect([(await scan()).reads, (await scan()).reads]).toEqual([21, 0]);
});

test('a record that is damaged or mended under its own key is seen', async () => {
  const { store, scan } = await fleet(20);
  await scan();
  const key = (await listRecords(store)).get('n3')?.key as string;
  const record = await store.getJson<object>(key);
  writeFileSync(join(store.location, key), 'damaged');
  expect((await scan()).damaged).toMatchObject([{ name: 'n3' }]);
  await store.putJson(key, { ...record, module: 'mended' });
  expect((await scan()).records.find(({ name }) => name === 'n3')?.module).toBe('mended');
});

test('an index that is damaged or cannot be written gives the same answers', async () => {
  const { store, scan } = await fleet(20);
  const first = await scan();
  for (const { key } of await store.list('cache/index/')) writeFileSync(join(store.location, key), 'damaged');
  const put = vi.spyOn(store.blobs, 'put').mockRejectedValue(new TempehError('unavailable', 'It is read-only.'));
  expect([await scan(), await scan()]).toEqual([first, first]);
  put.mockRestore();
  expect([(await scan()).reads, (await scan()).reads]).toEqual([20, 0]);
});

test('a large index is in parts, and asking for some instances forgets no other', async () => {
  const { store } = await fleet(0);
  const read = vi.fn(async (name: string) => name.length);
  const ask = (names: string[], stamp: string) =>
    throughIndex(store, 'test', { stamps: new Map(names.map((name) => [name, stamp])), read });
  await ask(namesOf(5000), 'a');
  expect(await store.list('cache/index/')).toHaveLength(4);
  await ask(namesOf(20), 'b');
  read.mockClear();
  expect([...(await ask(namesOf(5000), 'a'))]).toEqual(namesOf(5000).map((name) => [name, name.length]));
  expect(read).toHaveBeenCalledTimes(20);
});

test('a dry run of gc writes no index, and a damaged one does not stop a rotation', async () => {
  const { store, settings, scan } = await fleet(20);
  await collectGarbage(store, { dryRun: true });
  expect(await store.list('cache/')).toEqual([]);
  const { records } = await scan();
  for (const { key } of await store.list('cache/')) writeFileSync(join(store.location, key), 'damaged');
  expect([(await rotateKey(store, settings)).retired, (await scan()).records]).toEqual([true, records]);
});
