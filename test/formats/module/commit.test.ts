import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { commitOf } from '../../../src/formats/module/commit.js';
import { folderWith } from './tree.js';

const copyOf = (...paths: string[]) => paths.map((path) => ({ path, mode: 0o644, content: new Uint8Array() }));

async function repository() {
  const files = ['app/main.tf', 'shared/main.tf', 'shared/more.tf', 'policy.json', 'README.md', 'build/main.tf'];
  const top = folderWith({ ...Object.fromEntries(files.map((file) => [file, ''])), '.gitignore': 'build/' });
  const git = (words: string) => execa('git', words.split(' '), { cwd: top });
  for (const words of ['init', 'add .', '-c user.name=test -c user.email=test@example.com commit -m first'])
    await git(words);
  const copied = copyOf('main.tf', '../shared/main.tf', '../policy.json');
  const isDirty = async () => (await commitOf(join(top, 'app'), copied))?.dirty;
  return { top, git, isDirty, id: (await git('rev-parse HEAD')).stdout };
}

test('a change to what was not copied leaves the commit clean', async () => {
  const { top, id, isDirty } = await repository();
  writeFileSync(join(top, 'README.md'), 'changed');
  expect([await commitOf(join(top, 'app')), await isDirty()]).toEqual([{ id, dirty: false }, false]);
});

test.each(['app/main.tf', 'app/new.tf', 'shared/main.tf', 'policy.json'])('writing %s makes it dirty', async (file) => {
  const { top, git, isDirty } = await repository();
  await git('config status.showUntrackedFiles no');
  writeFileSync(join(top, file), 'changed');
  expect(await isDirty()).toBe(true);
});

test('so does deleting a file of a module that it calls', async () => {
  const { top, isDirty } = await repository();
  rmSync(join(top, 'shared/more.tf'));
  expect(await isDirty()).toBe(true);
});

test('files that git ignores or cannot see are in no commit', async () => {
  const { top, id } = await repository();
  expect(await commitOf(join(top, 'build'))).toEqual({ id, dirty: true });
  expect(await commitOf(join(top, 'app'), copyOf('../../elsewhere/main.tf'))).toEqual({ id, dirty: true });
  expect(await commitOf(folderWith({ 'main.tf': '' }))).toBeUndefined();
});
