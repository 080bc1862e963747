import { expect, test } from 'vitest';
import { packArchive } from '../../../src/formats/archive.js';
import { uploadedEntries } from '../../../src/formats/module/uploaded.js';

const file = (path: string, more = {}) => ({ path, mode: 0o644, content: Buffer.from('x'), ...more });
const link = (path: string, to: string) => ({ path, mode: 0o777, link: to });

test('what a copy of a module can hold passes', () => {
  const entries = [
    file('../shared/a.tf'),
    { path: 'bin', mode: 0o755 },
    link('bin/here', '..'),
    link('bin/tool', '../main.tf'),
    file('main.tf'),
  ];
  expect(uploadedEntries(packArchive(entries))).toEqual(entries);
});

test.each([
  ['an absolute path', [file('/etc/profile')], 'is not a plain relative path'],
  ['a path that turns back', [file('a/../../../b')], 'is not a plain relative path'],
  ['a path that climbs without end', [file(`${'../'.repeat(100)}a`)], 'is not a plain relative path'],
  ['a folder above', [{ path: '../..', mode: 0 }], 'is not a plain relative path'],
  ['a set-user-id file', [file('a', { mode: 0o4755 })], 'has a special mode'],
  ['an absolute link', [link('a', '/')], "leaves the module's folder"],
  ['a link upwards', [link('a/b', '../../key')], "leaves the module's folder"],
  ['a link that climbs through another', [link('a', '.'), link('b', 'a/..')], "leaves the module's folder"],
  ['a link beside the module', [link('../a', 'b')], "leaves the module's folder"],
  ['a link under a link', [link('a/b', '..'), link('a/b/c', '../..')], 'lies under a file or a link'],
  ['too many files', Array.from({ length: 20_001 }, (_, n) => file(`${n}`)), 'more than 20,000 files'],
])('%s is refused', (_, entries, message) => {
  expect(() => uploadedEntries(packArchive(entries))).toThrow(message);
});

test('bytes that are no archive are the fault of the caller, not damage to the store', () => {
  expect(() => uploadedEntries(Buffer.from('PK\x03\x04'))).toThrow(expect.objectContaining({ code: 'invalid-input' }));
});
