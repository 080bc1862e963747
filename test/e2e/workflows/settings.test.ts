import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { plainModule } from '../../support/modules.js';
import { folderWith, startWorld, type World } from '../../support/world.js';

const module = plainModule();
let world: World;
beforeAll(async () => {
  world = await startWorld();
});

test('the settings of a plan take effect when it is applied, and not if it is declined or rejected', async () => {
  const instance = world.tempeh.instance('kept');
  const before = { labels: { tier: 'prod' }, protect: true };
  await instance.apply({ module, settings: before });
  const change = { inputs: { value: 'two' }, settings: { labels: { tier: 'dev' }, protect: false, ttl: '1d' } };

  await expect(instance.apply({ ...change, confirm: async () => false })).rejects.toThrow('Nothing was changed');
  const { planId, notes } = await instance.plan(change);
  expect(notes).toContain('Applying it also sets: label tier=dev, protect false, ttl 1d.');
  expect(await instance.status()).toMatchObject({ ...before, expiresAt: null });

  await instance.approve(planId);
  expect(await instance.status()).toMatchObject({
    labels: { tier: 'dev' },
    protect: false,
    expiresAt: expect.any(String),
  });
  await instance.apply({ settings: { ttl: null } });
  expect((await instance.status()).expiresAt).toBeNull();
});

test('protection that a request adds holds its own plan back', async () => {
  const instance = world.tempeh.instance('kept');
  const request = { replace: ['terraform_data.a'], settings: { protect: true } };
  await expect(instance.apply(request)).rejects.toThrow('is protected');
});

test('an instance that was forgotten before it had a state can be applied', async () => {
  const instance = world.tempeh.instance('fresh');
  await instance.plan({ module });
  await instance.forget();
  await instance.approve((await instance.plan({ module })).planId);
  expect((await instance.status()).status).toBe('ready');
});

test("a manifest takes no other module's instance unasked, and leaves nothing on a name that it has destroyed", async () => {
  const dir = folderWith({
    'app/main.tf': 'resource "terraform_data" "app" {}',
    'tempeh.yaml': `defaults: { module: ./app, labels: { from: manifest } }
instances:
  base: {}
  web: { dependsOn: [base] }`,
  });
  const manifest = { file: join(dir, 'tempeh.yaml') };
  const [base, web] = [world.tempeh.instance('base'), world.tempeh.instance('web')];
  await Promise.all([base.apply({ module: join(dir, 'app') }), web.apply({ module })]);
  for (const kind of ['up', 'down'] as const) {
    await expect(world.tempeh[kind](manifest)).rejects.toThrow(/line 4.*web was made outside any manifest/);
  }
  expect((await world.tempeh.up({ ...manifest, takeOver: true })).ok).toBe(true);
  expect((await world.tempeh.down(manifest)).ok).toBe(true);

  await web.apply({ module, settings: { labels: { own: 'yes' } } });
  const { labels, dependsOn } = await web.status();
  expect({ labels, dependsOn }).toEqual({ labels: { own: 'yes' }, dependsOn: [] });
});
