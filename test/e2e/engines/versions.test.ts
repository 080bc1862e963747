import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import type { Instance } from '../../../dist/index.js';
import { plainModule } from '../../support/modules.js';
import { olderEngine } from '../../support/tools.js';
import { folderWith, startWorld, type World } from '../../support/world.js';
import { expectMasked, secretsModule, TOKEN } from './support.js';

let world: World;
beforeAll(async () => {
  world = await startWorld();
  // As if installed earlier, so that nothing is downloaded. PATH has the newest versions.
  for (const [name, version] of [
    ['terraform', '1.5.7'],
    ['tofu', '1.9.1'],
  ] as const) {
    const folder = join(world.home, 'tools', `${name}-${version}`);
    mkdirSync(folder, { recursive: true });
    symlinkSync(olderEngine(name, version), join(folder, name));
  }
});

const writerOf = async (instance: Instance) =>
  JSON.parse(Buffer.from(await instance.state.pull()).toString()).terraform_version;

test('an instance moves from the oldest Terraform to the newest with no change, and back with a warning', async () => {
  const instance = world.tempeh.instance('moving');
  const module = folderWith({ 'main.tf': secretsModule() });
  await instance.apply({ module, engine: 'terraform', engineVersion: '1.5.7', inputs: { token: TOKEN } });
  expect(await writerOf(instance)).toBe('1.5.7');

  expect((await instance.apply({ engineVersion: '1.15.5' })).plan).toMatchObject({
    changes: [],
    outputs: [],
    notes: ['The engine changes from terraform 1.5.7 to terraform 1.15.5.'],
  });
  await expectMasked(instance, await instance.apply({ inputs: { generation: 2 } }));
  expect(await writerOf(instance)).toBe('1.15.5');

  const back = await instance.rollback({ to: 1 });
  expect(back.plan?.warnings).toMatchObject([
    { summary: 'Terraform 1.5.7 is older than 1.15.5, which wrote the state' },
  ]);
  expect(await writerOf(instance)).toBe('1.5.7');
  await expectMasked(instance, back);
});

test('a saved plan is applied with the version that made it', async () => {
  const instance = world.tempeh.instance('saved');
  await instance.apply({ module: plainModule() });
  await instance.approve((await instance.plan({ engineVersion: '1.9.1', inputs: { value: 'two' } })).planId);
  expect(await writerOf(instance)).toBe('1.9.1');
  await instance.approve((await instance.plan({ engineVersion: 'default', inputs: { value: 'three' } })).planId);
  expect(await writerOf(instance)).toBe('1.11.5');
});

test('a rollout moves a fleet to another version, which lasts', async () => {
  const labels = { fleet: 'engines' };
  const instances = ['one', 'two'].map((name) => world.tempeh.instance(name));
  for (const one of instances) await one.apply({ module: plainModule(), engineVersion: '1.9.1', settings: { labels } });

  const run = await world.cli(['rollout', '--label', 'fleet=engines', '--engine-version', '1.11.5', '--yes']);
  expect(run.exitCode, run.all).toBe(0);
  for (const one of instances) {
    await one.apply({ inputs: { value: 'two' } });
    expect(await writerOf(one)).toBe('1.11.5');
  }
});

test('a version that is too old is refused by name, and changes nothing', async () => {
  const instance = world.tempeh.instance('kept');
  await instance.apply({ module: plainModule(), engineVersion: '1.9.1' });
  await expect(instance.apply({ engineVersion: '1.5.0' })).rejects.toThrow('OpenTofu 1.5.0 is too old');
  expect(await instance.apply({ inputs: { value: 'two' } })).toMatchObject({ stateVersion: 2 });
  expect(await writerOf(instance)).toBe('1.9.1');
});
