import { readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { packArchive, unpackArchive, writeEntries } from '../../src/formats/archive.js';
import type { ArchiveEntry } from '../../src/model/spec.js';
import { scratch } from '../support/tools.js';

const file = (path: string, more: Partial<ArchiveEntry> = {}) => ({
  path,
  mode: 0o644,
  content: Buffer.from(path),
  ...more,
});

it('packs the same bytes in any order, and notices damage and newer formats', () => {
  const entries = [
    { path: 'a', mode: 0o755 },
    file('a/empty', { content: Buffer.alloc(0) }),
    file('b', { mtimeNs: '1' }),
  ];
  const bytes = packArchive(entries);
  expect(packArchive(entries.toReversed())).toEqual(bytes);
  expect(unpackArchive(bytes)).toEqual(entries);
  expect(() => unpackArchive(bytes.subarray(0, -1))).toThrow(/damaged/);
  expect(() => unpackArchive(bytes.with(8, 9))).toThrow(/Upgrade/);
});

it('restores exact modes and times, over what was there', async () => {
  const dir = scratch();
  await writeEntries([file('run', { mode: 0o400 })], dir);
  await writeEntries([file('run', { mode: 0o777, mtimeNs: '1700000000123456789' }), file('plain')], dir, {
    mtimeMs: 5000,
  });
  expect(statSync(join(dir, 'run'), { bigint: true })).toMatchObject({
    mode: 0o100777n,
    mtimeNs: 1700000000123456789n,
  });
  expect(statSync(join(dir, 'plain')).mtimeMs).toBe(5000);
});

it('stays within its bounds and writes through no link', async () => {
  const [within, outside] = [scratch(), scratch()];
  const dir = join(within, 'root');
  await writeEntries([file('../sibling/a')], dir, { within });
  expect(readFileSync(join(within, 'sibling/a'), 'utf8')).toBe('../sibling/a');
  await expect(writeEntries([file('../../a')], dir, { within })).rejects.toMatchObject({ code: 'invalid-input' });

  symlinkSync(outside, join(dir, 'old'));
  await writeEntries([file('old/a'), { path: 'new', mode: 0o777, link: outside }, file('new/a')], dir);
  expect(readdirSync(outside)).toEqual([]);
});
