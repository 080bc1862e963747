import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { readSettings } from '../../src/model/settings.js';
import type { Blobs } from '../../src/store/blobs.js';
import { DirectoryBlobs } from '../../src/store/directory.js';
import { generateKey } from '../../src/store/keys.js';
import { openStore, openStoreWith } from '../../src/store/open.js';
import { S3Blobs } from '../../src/store/s3.js';
import { type S3Server, startS3 } from '../support/s3.js';
import { scratch } from '../support/tools.js';

let s3: S3Server;
beforeAll(async () => {
  s3 = await startS3();
});
afterAll(() => s3?.stop());

const bytes = (text: string) => Buffer.from(text);
const newLocation = () => `s3://${s3.bucket}/${randomBytes(4).toString('hex')}/store`;

describe.each([
  ['a directory', (): Promise<Blobs> => DirectoryBlobs.make(scratch())],
  ['S3', (): Promise<Blobs> => S3Blobs.connect({ ...s3, location: newLocation() })],
])('blobs in %s', (_, open) => {
  let blobs: Blobs;
  beforeEach(async () => {
    blobs = await open();
  });
  const text = async (key: string) => Buffer.from((await blobs.get(key)) ?? 'absent').toString();
  const keys = async (prefix: string, after?: string) => (await blobs.list(prefix, { after })).map(({ key }) => key);

  test('are absent, then written, replaced and deleted', async () => {
    expect(await blobs.get('a/b/c')).toBeUndefined();
    await blobs.put('a/b/c', bytes('one'));
    await blobs.put('a/b/c', bytes('two'));
    expect(await text('a/b/c')).toBe('two');
    await blobs.delete('a/b/c');
    await blobs.delete('a/b/c');
    expect(await blobs.get('a/b/c')).toBeUndefined();
    expect(await keys('a/')).toEqual([]);
  });

  test.each([0, 10_000_000])('may have %i bytes', async (size) => {
    const content = randomBytes(size);
    await blobs.put('sized', content);
    expect(content.equals((await blobs.get('sized')) ?? bytes('absent'))).toBe(true);
  });

  test('let exactly one of several creators win', async () => {
    const won = await Promise.all([0, 1, 2, 3].map((i) => blobs.create('slots/1', bytes(`writer ${i}`))));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await text('slots/1')).toBe(`writer ${won.indexOf(true)}`);
  });

  test('tell a repeated create from a rival', async () => {
    expect(await blobs.create('slot', bytes('ours'))).toBe(true);
    expect(await blobs.create('slot', bytes('ours'))).toBe(true);
    expect(await blobs.create('slot', bytes('theirs'))).toBe(false);
  });

  test('are listed at any depth, in byte order, after a key', async () => {
    const all = ['p/A', 'p/a-1', 'p/a.x/1', 'p/a/1', 'p/a/2/deep', 'p/a0', 'p/b'];
    for (const key of [...all.toReversed(), 'pq/other', 'o']) await blobs.put(key, bytes(key));
    expect(await keys('p/')).toEqual(all);
    expect(await keys('p/', 'p/a/1')).toEqual(all.slice(4));
    expect(await keys('p/', 'p/b')).toEqual([]);
    expect(await keys('p/', 'o')).toEqual(all);
    expect(await keys('')).toEqual(['o', ...all, 'pq/other']);
    expect(await blobs.list('pq/')).toMatchObject([{ key: 'pq/other', size: 8, modifiedMs: expect.any(Number) }]);
    const walked = [];
    for await (const page of blobs.walk('p/')) walked.push(...page.map(({ key }) => key));
    expect(walked.sort()).toEqual(await keys('p/'));
  });

  test('are listed past one page', async () => {
    const all = Array.from({ length: 1005 }, (_, i) => `many/${String(i).padStart(4, '0')}`);
    for (let i = 0; i < all.length; i += 15)
      await Promise.all(all.slice(i, i + 15).map((key) => blobs.put(key, bytes(''))));
    expect(await keys('many/')).toEqual(all);
  });

  test('become recent when touched, and keep their bytes', async () => {
    expect(await blobs.touch?.('t/blob')).toBe(false);
    await blobs.put('t/blob', bytes('kept'));
    const modified = async () => (await blobs.list('t/'))[0]?.modifiedMs ?? 0;
    const before = await modified();
    await vi.waitFor(
      async () => {
        expect(await blobs.touch?.('t/blob')).toBe(true);
        expect(await modified()).toBeGreaterThan(before);
      },
      { timeout: 20_000, interval: 200 },
    );
    expect(await text('t/blob')).toBe('kept');
  });

  test.each(['', '../x', 'a/./b', '/a', 'a/', 'a b', 'é'])('refuse the key "%s"', async (key) => {
    await expect(blobs.put(key, bytes('x'))).rejects.toThrow('cannot name a blob');
  });
});

describe('a store on S3', () => {
  const open = (env: NodeJS.ProcessEnv) =>
    openStore(readSettings({ ...s3.env, TEMPEH_HOME: scratch(), TEMPEH_STORE_ENDPOINT: s3.endpoint, ...env }));

  test('is shared by all who have its key, and by nobody else', async () => {
    const env = { TEMPEH_STORE: newLocation(), TEMPEH_KEY: generateKey() };
    const [first, second] = await Promise.all([open(env), open(env)]);
    expect(second.id).toBe(first.id);
    expect(first.remote).toBe(true);
    const id = await first.putJsonBlob({ hello: 'world' });
    const child = await openStoreWith(JSON.parse(JSON.stringify(second.access())));
    expect(await child.getJsonBlob(id)).toEqual({ hello: 'world' });
    expect((await first.list('')).map(({ key }) => key)).toEqual([`blobs/${id}`, 'tempeh-store']);
    await expect(open({ ...env, TEMPEH_KEY: generateKey() })).rejects.toMatchObject({ code: 'key' });
  });

  test('says when the credentials are wrong', async () => {
    const env = { TEMPEH_STORE: newLocation(), TEMPEH_KEY: generateKey(), AWS_SECRET_ACCESS_KEY: 'mistyped' };
    await expect(open(env)).rejects.toThrow(/403.*credentials, in TEMPEH_STORE_/);
  });
});
