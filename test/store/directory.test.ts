import { existsSync, mkdirSync, readdirSync, renameSync, statSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { DirectoryBlobs } from '../../src/store/directory.js';
import { scratch } from '../support/tools.js';

vi.mock('node:fs/promises', { spy: true });

const x = Buffer.from('x');
const make = () => DirectoryBlobs.make(join(scratch(), 'store'));
const contents = (root: string) => readdirSync(root, { recursive: true, encoding: 'utf8' });

test('files and folders are private', async () => {
  const blobs = await make();
  await blobs.put('a/b', x);
  expect(['', 'a', 'a/b'].map((path) => statSync(join(blobs.root, path)).mode & 0o777)).toEqual([0o700, 0o700, 0o600]);
});

test('keys that differ only in case get names that differ in more', async () => {
  const blobs = await make();
  for (const key of ['Acme/x', 'acme/x', 'acme/X']) await blobs.put(key, x);
  const names = contents(blobs.root);
  expect(new Set(names.map((name) => name.toLowerCase())).size).toBe(names.length);
});

test('writers and deleters share folders, and leave none behind', async () => {
  const blobs = await make();
  const churn = async (key: string) => {
    for (let round = 0; round < 25; round++) {
      expect(await blobs.create(key, x)).toBe(true);
      await blobs.delete(key);
    }
  };
  await Promise.all(['a/b/c/1', 'a/b/c/2', 'a/b/3', 'a/4'].map(churn));
  expect(contents(blobs.root)).toEqual(['~drafts']);
});

test('a reader never sees part of a blob', async () => {
  const blobs = await make();
  const versions = [Buffer.alloc(2_000_000, 1), Buffer.alloc(3_000_000, 2)];
  let writing = true;
  const writes = Promise.all([...versions, ...versions].map((version) => blobs.put('big', version))).then(() => {
    writing = false;
  });
  while (writing) {
    const seen = await blobs.get('big');
    expect(!seen || versions.some((version) => version.equals(seen))).toBe(true);
  }
  await writes;
});

test.each(['nothing', 'an empty mount point'])(
  'a store replaced by %s is unavailable until it returns',
  async (left) => {
    const blobs = await make();
    await blobs.put('a/b', x);
    renameSync(blobs.root, `${blobs.root}.away`);
    if (left !== 'nothing') mkdirSync(blobs.root);
    const uses = [blobs.get('a/b'), blobs.list('a/'), blobs.put('a/c', x), blobs.create('d', x), blobs.delete('a/b')];
    await Promise.all(uses.map((use) => expect(use).rejects.toMatchObject({ code: 'unavailable' })));
    expect(existsSync(blobs.root) && contents(blobs.root)).toEqual(left === 'nothing' ? false : []);
    renameSync(`${blobs.root}.away`, blobs.root);
    expect(await blobs.get('a/b')).toEqual(x);
  },
);

test('a full disk is unavailable, and the old blob stays', async () => {
  const blobs = await make();
  await blobs.put('blob', x);
  vi.mocked(fs.open).mockRejectedValueOnce(Object.assign(new Error('no space'), { code: 'ENOSPC' }));
  await expect(blobs.put('blob', Buffer.from('new'))).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('full disk'),
  });
  expect(await blobs.get('blob')).toEqual(x);
});

test('a listing that meets the replacement of a key by the next has the next', async () => {
  const blobs = await DirectoryBlobs.make(scratch());
  await blobs.put('a/1', Buffer.from('old'));
  vi.mocked(fs.stat).mockImplementationOnce(async (path) => {
    await blobs.put('a/2', Buffer.from('new'));
    await blobs.delete('a/1');
    return fs.stat(path);
  });
  expect(await blobs.list('a/')).toMatchObject([{ key: 'a/2' }]);
});
