import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, type World } from '../../support/world.js';
import { onDemand } from '../drift/support.js';

// OpenTofu 1.11.5 calls every refresh-only plan of these modules invalid.

const EPHEMERAL = 'ephemeral "random_password" "p" { length = 10 }\n';
const PAGES = `
variable "dir" {}
variable "session" {
  ephemeral = true
  validation {
    condition     = var.session == "open"
    error_message = "There is no session."
  }
}
resource "local_file" "page" {
  for_each = toset(["a", "b"])
  filename = "\${var.dir}/\${each.key}"
  content  = each.key
}
data "local_file" "health" { filename = "\${var.dir}/health" }
output "health" { value = data.local_file.health.content }
check "health" {
  assert {
    condition     = data.local_file.health.content == "good"
    error_message = "It is unwell."
  }
}
`;
const [A, B] = ['local_file.page["a"]', 'local_file.page["b"]'];

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

async function applied(name: string, files: Record<string, string>, root = false) {
  const dir = folderWith({ health: 'good' }, scratch());
  const instance = world.tempeh.instance(name);
  await instance.apply({ module: folderWith(files), root, inputs: { dir, session: 'open' } });
  const state = async () => JSON.parse(Buffer.from(await instance.state.pull()).toString());
  return { instance, dir, state };
}

test.each([
  ['wrapped', { 'main.tf': PAGES + EPHEMERAL }],
  ['root', { 'main.tf': `${PAGES}module "sub" { source = "./sub" }`, 'sub/main.tf': EPHEMERAL }],
])('a refresh of a %s module finds drift and saves it, and changes nothing in the world', async (layout, files) => {
  const { instance, dir, state } = await applied(layout, files, layout === 'root');
  const { serial, lineage } = await state();
  expect(await instance.refresh()).toMatchObject({ changed: false, drift: [], stateVersion: 1 });

  for (const page of ['a', 'b']) rmSync(join(dir, page));
  expect(await instance.refresh({ targets: [A] })).toMatchObject({ partial: true, drift: [{ address: A }] });

  folderWith({ health: 'bad' }, dir);
  const found = await instance.refresh();
  expect(found).toMatchObject({ drift: [{ address: A }, { address: B }], outputsChanged: ['health'], stateVersion: 3 });
  expect(await instance.status()).toMatchObject({ status: 'drifted', failingChecks: [{ address: 'check.health' }] });
  expect(JSON.stringify(await instance.logs())).not.toContain('Invalid refresh-only plan');
  expect(await state()).toMatchObject({ lineage, serial: serial + 2, resources: [{ mode: 'data' }] });
  expect(JSON.stringify((await state()).check_results)).toContain('It is unwell.');
  expect(['a', 'b'].filter((page) => existsSync(join(dir, page)))).toEqual([]);
});

test('a scheduled check heals it, and a refresh that really fails still fails', async () => {
  const { instance, dir } = await applied('healed', { 'main.tf': PAGES + EPHEMERAL });
  await instance.set({ onDrift: 'heal' });
  const sweep = await onDemand(world, 'healed', { instance: 'healed' });
  rmSync(join(dir, 'a'));
  expect(await sweep()).toMatchObject({ healed: ['healed'], failed: [] });
  expect(existsSync(join(dir, 'a'))).toBe(true);

  rmSync(join(dir, 'health'));
  await expect(instance.refresh()).rejects.toThrow('Read local file data source error');
});
