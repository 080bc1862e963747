import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { kill } from '../../support/processes.js';
import { olderEngine, scratch, tools } from '../../support/tools.js';
import { folderWith, type World } from '../../support/world.js';
import { LEASE, scene } from '../crash/scene.js';
import { expectMasked, secretsModule, TOKEN, worldWith } from './support.js';

const PAGE = `
variable "dir" {}
module "page" {
  source = "./page"
  file   = "\${var.dir}/page"
  text   = "generation \${var.generation}"
}
resource "terraform_data" "taken" { count = var.generation > 2 ? 1 : 0 }
output "taken" { value = one(terraform_data.taken[*].id) }
check "page" {
  assert {
    condition     = var.generation != 2
    error_message = "The second generation is unwell."
  }
}
`;
const SUB_MODULE = `
variable "file" {}
variable "text" {}
resource "local_file" "this" {
  filename = var.file
  content  = var.text
}
`;
const FILE = 'module.page.local_file.this';

describe.each([
  ['terraform', '1.5.7'],
  ['tofu', '1.9.1'],
] as const)('%s %s', (engine, version) => {
  let world: World;
  beforeAll(async () => {
    world = await worldWith(engine, version, LEASE);
  });

  test.each(['wrapped', 'root'] as const)('runs the life of a %s module', async (layout) => {
    const [instance, dir, root] = [world.tempeh.instance(layout), scratch(), layout === 'root'];
    const page = join(dir, 'page');
    const module = folderWith({ 'main.tf': secretsModule(root) + PAGE, 'page/main.tf': SUB_MODULE });

    const created = await instance.apply({ module, engine, root, inputs: { dir, token: TOKEN } });
    await expectMasked(instance, created);
    expect(JSON.parse(Buffer.from(await instance.state.pull()).toString()).terraform_version).toBe(version);
    expect(await instance.refresh()).toMatchObject({ changed: false, drift: [] });

    const plan = await instance.plan({ inputs: { generation: 2 } });
    expect(plan.changes.map(({ action }) => action)).toEqual(['replace', 'replace', 'replace']);
    await expectMasked(instance, plan);
    await expectMasked(instance, plan, await instance.approve(plan.planId));
    expect(readFileSync(page, 'utf8')).toBe('generation 2');
    expect((await instance.status()).failingChecks).toMatchObject([{ address: 'check.page' }]);

    rmSync(page);
    expect(await instance.refresh()).toMatchObject({ changed: true, drift: [{ address: FILE, kind: 'vanished' }] });
    expect(existsSync(page)).toBe(false);

    const id = ['$', '{not-a-template}'].join('');
    const imported = await instance.apply({ inputs: { generation: 3 }, imports: { 'terraform_data.taken[0]': id } });
    expect(imported.outputs.taken).toBe(id);
    expect(await instance.status()).toMatchObject({ status: 'ready', drift: [], failingChecks: [] });

    await instance.state.taint(FILE);
    expect((await instance.state.untaint(FILE)).changes).toEqual([{ action: 'untaint', address: FILE }]);
    await instance.state.rm('terraform_data.taken');
    await instance.apply();

    const { directory } = await instance.export(scratch());
    const plain = execa({ cwd: directory, env: tools.env, extendEnv: false });
    await plain(olderEngine(engine, version), ['init']);
    expect((await plain(olderEngine(engine, version), ['plan'])).stdout).toContain('No changes.');

    await instance.destroy();
    expect(existsSync(page)).toBe(false);
    expect((await instance.status()).status).toBe('destroyed');
  });

  test('names every create that a kill left unsaved, and recovers with no duplicate', async () => {
    const { cloud, instance, spec, holdAt, inDoubt, addresses } = await scene(world, 'killed');
    const run = await holdAt('POST b', () => instance.apply({ ...spec, engine }));
    await kill(...run.engines);
    expect(await run.ended).toMatchObject({ code: 'interrupted' });
    // Terraform 1.5.7 cannot save after every change.
    const doubts = await inDoubt();
    expect(doubts).toEqual(engine === 'tofu' ? ['restapi_object.b'] : ['restapi_object.a', 'restapi_object.b']);

    const imports = Object.fromEntries(doubts.map((address) => [address, `/objects/${cloud.idOf(address.slice(-1))}`]));
    await instance.recover({ imports });
    expect(cloud.names()).toEqual(['a', 'b', 'c']);
    expect(await addresses()).toHaveLength(3);
  });
});
