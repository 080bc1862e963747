import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import type { Instance } from '../../../dist/index.js';
import { scratch } from '../../support/tools.js';
import { activitiesIn, folderWith, startWorld, textOf, type World } from '../../support/world.js';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const MODULE = {
  'main.tf': `variable "dir" {}
    resource "local_file" "page" {
      filename = "\${var.dir}/page"
      content  = "page"
    }
    resource "terraform_data" "item" { count = 11 }
    module "part" { source = "./part" }`,
  'part/main.tf': 'resource "terraform_data" "x" {}',
};

async function applied(name: string, options = {}) {
  const [instance, dir] = [world.tempeh.instance(name), scratch()];
  await instance.apply({ module: folderWith(MODULE), inputs: { dir }, ...options });
  return { instance, page: join(dir, 'page') };
}

const planned = async (instance: Instance) =>
  (await instance.plan({ preview: true })).changes.map(({ action, address }) => `${action} ${address}`).sort();

test.each([
  ['tofu', false],
  ['terraform', true],
] as const)("edits take the user's addresses on %s, with root %s", async (engine, root) => {
  const { instance, page } = await applied(`edit-${engine}`, { engine, root });
  const { state } = instance;

  expect(await state.taint('module.part.terraform_data.x')).toMatchObject({
    stateVersion: 2,
    changes: [{ action: 'taint', address: 'module.part.terraform_data.x' }],
  });
  expect(await planned(instance)).toEqual(['replace module.part.terraform_data.x']);
  expect(await state.taint('module.part.terraform_data.x')).toMatchObject({ changed: false, changes: [] });
  await state.untaint('module.part.terraform_data.x');

  const { changes } = await state.mv('terraform_data.item', 'module.part.terraform_data.moved');
  expect(changes).toHaveLength(11);
  expect(changes[10]).toEqual({
    action: 'move',
    previousAddress: 'terraform_data.item[10]',
    address: 'module.part.terraform_data.moved[10]',
  });
  await state.mv('module.part.terraform_data.moved', 'terraform_data.item');

  await state.rm(['local_file.page', 'module.part']);
  expect(existsSync(page)).toBe(true);
  expect(await planned(instance)).toEqual(['create local_file.page', 'create module.part.terraform_data.x']);
  expect((await instance.history()).map(({ why }) => why.replace('state ', ''))).toEqual(
    'apply taint untaint mv mv rm'.split(' '),
  );
  const events = await world.events(`tempeh/${instance.name}`);
  expect(activitiesIn(events)).toContain('editState');
  expect(textOf(events)).toContain('newState');
});

test('an edit is saved only as it was shown and agreed to', async () => {
  const { instance } = await applied('asked');
  const rm = (confirm: () => Promise<boolean>) => instance.state.rm('local_file.page', { confirm });
  const { stdout, stderr, exitCode } = await world.cli(['state', 'rm', 'asked', 'local_file.page']);
  expect([stdout, stderr, exitCode]).toEqual([
    expect.stringContaining('forget local_file.page'),
    expect.stringContaining('Add --yes'),
    1,
  ]);
  await expect(rm(async () => false)).rejects.toMatchObject({ code: 'cancelled' });
  await expect(rm(async () => (await instance.state.taint('terraform_data.item[0]')).changed)).rejects.toThrow(
    /from version 1 to 2 since the edit was shown/,
  );
  const protect = () => instance.set({ protect: true }).then(() => true);
  await expect(rm(protect)).rejects.toThrow('asked is protected');
  expect((await instance.history()).at(-1)).toMatchObject({ version: 2 });

  await instance.set({ protectExcept: ['terraform_data.item'] });
  await expect(instance.state.mv('terraform_data.item[1]', 'terraform_data.other')).rejects.toThrow('is protected');
  await expect(instance.state.taint('local_file.page')).rejects.toThrow('is protected');
  expect((await instance.state.rm('terraform_data.item[1]', { confirm: async () => true })).stateVersion).toBe(3);
  await instance.set({ protectExcept: [] });
  const untaint = await world.cli(['state', 'untaint', 'asked', 'terraform_data.item[0]', '--yes', '--json']);
  expect(JSON.parse(untaint.stdout)).toMatchObject({ name: 'asked', changed: true, changes: [{ action: 'untaint' }] });
});

test('a bad edit says why, shows no secret, and leaves the instance ready', async () => {
  const instance = world.tempeh.instance('bad');
  const module = folderWith({
    'main.tf': `variable "key" {}
      resource "terraform_data" "a" { for_each = toset([nonsensitive(var.key)]) }
      resource "terraform_data" "b" {}`,
  });
  await instance.apply({ module, secrets: { key: 'hidden-key-77' } });
  const { state } = instance;
  await expect(state.rm(['terraform_data.b', 'terraform_data.c'])).rejects.toThrow('nothing at terraform_data.c');
  await expect(state.rm('-state=x')).rejects.toThrow('is not an address');
  await expect(state.rm([])).rejects.toThrow('from 1 to 500 addresses');
  const clash = await state.mv('terraform_data.b', 'terraform_data.a["hidden-key-77"]').catch((error) => error);
  expect(clash).toMatchObject({ code: 'engine', message: expect.stringContaining('already') });
  expect(clash.message).not.toMatch(/hidden-key|module\.main/);
  expect(await instance.status()).toMatchObject({ status: 'ready', stateVersion: 1 });

  const { changes } = await state.rm('terraform_data.a');
  expect(changes).toEqual([{ action: 'forget', address: 'terraform_data.a["(redacted)"]' }]);
  expect(textOf(await world.events('tempeh/bad'))).not.toContain('hidden-key');
});

test('--no-refresh gets past a resource that cannot be read, and leaves known drift standing', async () => {
  const [instance, dir] = [world.tempeh.instance('blind'), scratch()];
  const module = folderWith({
    'main.tf': `variable "dir" {}
      variable "n" { default = 1 }
      resource "local_file" "gone" {
        filename = "\${var.dir}/gone"
        content  = "x"
      }
      resource "local_file" "unreadable" {
        filename = "\${var.dir}/sub/file"
        content  = "x"
      }
      resource "terraform_data" "n" { input = var.n }`,
  });
  await instance.apply({ module, inputs: { dir } });
  rmSync(join(dir, 'gone'));
  await instance.refresh();
  rmSync(join(dir, 'sub'), { recursive: true });
  writeFileSync(join(dir, 'sub'), '');
  await expect(instance.plan({ preview: true })).rejects.toMatchObject({ code: 'engine' });

  const before = await instance.status();
  const { all } = await world.cli(['apply', 'blind', '--var', 'n=2', '--no-refresh', '--yes']);
  expect(all).toMatch(/knows of no drift.*Applied blind/s);
  expect(await instance.status()).toMatchObject({
    stateVersion: 3,
    drift: before.drift,
    lastGoodCheck: before.lastGoodCheck,
  });
});
