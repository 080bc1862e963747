import { join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { olderEngine, scratch, tools } from '../../support/tools.js';
import { folderWith, type World } from '../../support/world.js';
import { expectMasked, secretsModule, TOKEN, worldWith } from './support.js';

const NOTE = `
variable "file" {}
data "local_file" "note" { filename = var.file }
output "note" { value = data.local_file.note.content }
`;

// 1.7 has no function that tells a sensitive value, and that of 1.8 is wrong about one that is not yet known.
describe.each(['1.7.5', '1.8.5'])('terraform %s', (version) => {
  const dir = folderWith({ note: 'first' });
  let world: World;
  beforeAll(async () => {
    world = await worldWith('terraform', version);
  });

  test('masks derived secrets, and nothing else', async () => {
    const instance = world.tempeh.instance('masked');
    const module = folderWith({ 'main.tf': secretsModule() + NOTE });
    const inputs = { token: TOKEN, file: join(dir, 'note') };
    await expectMasked(instance, await instance.apply({ module, engine: 'terraform', inputs }));
    const plan = await instance.plan({ inputs: { generation: 2 } });
    await expectMasked(instance, plan, await instance.approve(plan.planId));
    expect((await instance.plan({ preview: true })).changed).toBe(false);
  });

  test('saves a refresh that changes only an output', async () => {
    const instance = world.tempeh.instance('masked');
    folderWith({ note: 'second' }, dir);
    expect(await instance.refresh()).toMatchObject({ drift: [], outputsChanged: ['note'] });
    expect((await instance.outputs()).note?.value).toBe('second');
  });

  test('is exported as a folder that it and the newest version plan no change for', async () => {
    const { directory } = await world.tempeh.instance('masked').export(scratch());
    const plain = execa({ cwd: directory, env: tools.env, extendEnv: false });
    await plain(tools.terraform, ['init']);
    for (const program of [olderEngine('terraform', version), tools.terraform])
      expect((await plain(program, ['plan'])).stdout).toContain('No changes.');
  });
});
