import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { readSettings } from '../../src/model/settings.js';
import { keyIdOf } from '../../src/store/cipher.js';
import { generateKey, keyOf } from '../../src/store/keys.js';
import { openStore } from '../../src/store/open.js';
import { announce } from '../../src/store/presence.js';
import { rotateKey } from '../../src/store/rotate.js';
import { scratch } from '../support/tools.js';

async function newStore() {
  const home = scratch();
  const settings = (TEMPEH_KEY?: string) => readSettings({ TEMPEH_HOME: home, TEMPEH_KEY });
  const open = (key?: string) => openStore(settings(key));
  const keysInFile = () => readFileSync(join(home, 'key'), 'utf8').trim().split('\n');
  const store = await open();
  const id = await store.putJsonBlob('blob');
  await store.putJson('schedules/s', 'named');
  return {
    store,
    settings,
    open,
    keysInFile,
    old: keysInFile()[0] as string,
    rotate: async (key?: string, options = {}) => rotateKey(await open(key), settings(key), options),
    async expectWhole(key?: string) {
      const opened = await open(key);
      expect([await opened.getJsonBlob(id), await opened.getJson('schedules/s')]).toEqual(['blob', 'named']);
    },
  };
}

test('a rotation puts a new key in the file, seals everything with it, and retires the old one', async () => {
  const { store, old, open, rotate, keysInFile, expectWhole } = await newStore();
  const { keyId, ...rotation } = await rotate();
  expect(rotation).toMatchObject({ resealed: 2, retired: true });
  expect(keysInFile()).toEqual([expect.any(String), old]);
  await store.putJson('from-an-open-store', 1);
  for (const { key } of await store.list('')) expect(keyIdOf(key, (await store.blobs.get(key)) as Buffer)).toBe(keyId);
  await expectWhole(keysInFile()[0]);
  await expect(open(old)).rejects.toThrow('wrong key');
});

test.each([0, 1, 2, 3, 4, 5])('cut off after %i writes, it loses nothing and goes on with one key', async (allowed) => {
  const { old, open, settings, rotate, keysInFile, expectWhole } = await newStore();
  const dying = await open();
  let writes = 0;
  for (const method of ['put', 'create', 'delete'] as const) {
    const real = dying.blobs[method].bind(dying.blobs);
    vi.spyOn(dying.blobs, method).mockImplementation(async (key, bytes) => {
      if (writes++ >= allowed) throw new Error('cut off');
      return real(key, bytes);
    });
  }
  await expect(rotateKey(dying, settings())).rejects.toThrow('cut off');
  await Promise.all([expectWhole(old), expectWhole()]);
  expect((await rotate()).retired).toBe(true);
  expect(keysInFile()).toHaveLength(2);
  await expectWhole(keysInFile()[0]);
});

test('the old key works until every worker has the new one, or it is retired by force', async () => {
  const { store, old, open, settings, rotate, expectWhole } = await newStore();
  await announce(store, settings(old), 'elsewhere');
  await announce(store, settings(), 'same-file');
  const first = await rotate();
  expect(first).toMatchObject({ retired: false, waitingFor: { workers: ['elsewhere'] } });
  await expectWhole(old);
  expect(await rotate(undefined, { retire: true })).toMatchObject({ keyId: first.keyId, retired: true });
  await expect(open(old)).rejects.toMatchObject({ code: 'key' });
});

test('what a straggler writes with a retired key can be read with the newest alone', async () => {
  const { old, open, rotate, keysInFile } = await newStore();
  const straggler = await open(old);
  await rotate();
  await rotate();
  await straggler.putJson('late', 1);
  expect(await (await open(keysInFile()[0])).getJson('late')).toBe(1);
});

test('with TEMPEH_KEY the new key must be given, a rerun is harmless, and there is no way back', async () => {
  const { old, rotate, expectWhole } = await newStore();
  const fresh = generateKey();
  await expect(rotate(old)).rejects.toThrow('NEW,OLD');
  expect(await rotate(`${fresh},${old}`)).toMatchObject({ keyId: keyOf(fresh).id, keyFile: null, retired: true });
  expect(await rotate(`${fresh},${old}`)).toMatchObject({ keyId: keyOf(fresh).id, resealed: 0 });
  await expect(rotate(`${old},${fresh}`)).rejects.toThrow('has retired');
  await expectWhole(fresh);
});

test('someone who would be left without the new key cannot retire the old one', async () => {
  const { store, old, settings, rotate, expectWhole } = await newStore();
  await announce(store, settings(old), 'elsewhere');
  await rotate(`${generateKey()},${old}`);
  await expect(rotate(old, { retire: true })).rejects.toThrow('lacks that key');
  await expectWhole(old);
});

test('a newer key that is given before the last rotation has ended is the one that it ends with', async () => {
  const { store, old, open, settings, rotate, expectWhole } = await newStore();
  const [second, third] = [generateKey(), generateKey()];
  await announce(store, settings(old), 'elsewhere');
  await rotate(`${second},${old}`);
  expect(await rotate(`${old},${second}`)).toMatchObject({ keyId: keyOf(second).id, keyPosition: 2 });

  expect(await rotate(`${third},${second}`)).toMatchObject({ keyId: keyOf(third).id, keyPosition: 1, retired: false });
  await expectWhole(old);
  await rotate(`${third},${second}`, { retire: true });
  await expectWhole(third);
  for (const key of [old, second]) await expect(open(key)).rejects.toThrow('wrong key');
});
