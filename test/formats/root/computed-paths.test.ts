import { expect, test } from 'vitest';
import { computedPathWarnings } from '../../../src/formats/root/computed-paths.js';

const warned = (files: Record<string, string>, layout: 'wrapped' | 'root' = 'wrapped') =>
  computedPathWarnings(
    Object.entries(files).map(([path, text]) => ({ path, mode: 0o644, content: Buffer.from(text) })),
    layout,
  ).map(({ where }) => where);

test.each([
  'name = "ex-${basename(path.cwd)}"',
  'name = basename(abspath(path.module))',
  'd = "."\nf = fileset(local.d, "*")',
])('%s differs only when it is wrapped', (text) => {
  expect([warned({ 'main.tf': text }), warned({ 'main.tf': text }, 'root')]).toEqual([['main.tf'], []]);
});

test("a sub-module's own name and a listing of a literal folder are the same in a workdir", () => {
  expect(
    warned({ 'sub/main.tf': 'a = basename(path.module)', 'main.tf': 'd = "."\nf = fileset(path.module, "*")' }),
  ).toEqual([]);
});

test('a folder that a data file names must be in the copy', () => {
  const files = { 'main.tf': 'f = fileset(local.config.dir, "*")', 'config.yaml': 'dir: ../policies\n' };
  expect(warned(files, 'root')).toEqual(['config.yaml']);
  expect(warned({ ...files, '../policies/a.json': '{}' }, 'root')).toEqual([]);
});
