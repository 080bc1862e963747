import {
  chmodSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { applyPlainly, plain, planPlainly } from '../../support/plain-engine.js';
import { ENGINES, scratch, tools } from '../../support/tools.js';
import { folderWith, startWorld, type World } from '../../support/world.js';

let world: World;
let mirror: string;

const randomIn = (root: string) => join(root, 'registry.opentofu.org/hashicorp/random');

beforeAll(async () => {
  mirror = scratch();
  for (const name of ['registry.opentofu.org', 'registry.terraform.io'].flatMap((registry) =>
    ['local', 'external'].map((provider) => `${registry}/hashicorp/${provider}`),
  )) {
    mkdirSync(join(mirror, name, '..'), { recursive: true });
    cpSync(join(tools.mirror, name), join(mirror, name), { recursive: true });
  }
  cpSync(randomIn(tools.mirror), randomIn(mirror), { recursive: true });
  const config = folderWith({ rc: `provider_installation {\n filesystem_mirror { path = "${mirror}" }\n}` });
  world = await startWorld({ env: { TF_CLI_CONFIG_FILE: join(config, 'rc') } });
});

const summaries = ({ warnings }: { warnings: { summary: string }[] }) => warnings.map(({ summary }) => summary);

describe('a wrapped module', () => {
  it.each(ENGINES)('finds by relative paths what plain %s finds in its own folder', async (engine) => {
    const tree = () => {
      const dir = folderWith({
        'envs/m/main.tf': `variable "dir" { default = "pages" }
          resource "terraform_data" "page" { for_each = fileset(var.dir, "**/*.html") }
          resource "terraform_data" "go" {
            provisioner "local-exec" { command = "./go.sh" }
          }
          data "local_file" "made" {
            filename   = "\${path.module}/pages/made.txt"
            depends_on = [terraform_data.go]
          }
          data "external" "tool" { program = ["\${path.module}/bin/tool"] }
          output "all" {
            value = [keys(terraform_data.page), data.local_file.made.content, data.external.tool.result,
              file("top.txt"), fileset(".", "*.txt"), file("../../shared/far.txt"), fileset("../near", "*")]
          }`,
        'envs/m/go.sh': '#!/bin/sh\ncat top.txt > pages/made.txt',
        'envs/m/top.txt': 'top',
        'envs/m/pages/a.html': '',
        'envs/m/pages/deep/b.html': '',
        'envs/m/lib/tool': '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/answer"',
        'envs/m/lib/answer': '{"v": "ok"}',
        'envs/m/bin/.keep': '',
        'envs/near/n': '',
        'shared/far.txt': 'far',
      });
      const module = join(dir, 'envs/m');
      for (const program of ['go.sh', 'lib/tool']) chmodSync(join(module, program), 0o755);
      symlinkSync('../lib/tool', join(module, 'bin/tool'));
      return module;
    };
    const own = tree();
    await applyPlainly(own, engine);
    const instance = world.tempeh.instance(`paths-${engine}`);
    const plan = await instance.plan({ module: tree(), engine });
    expect(plan.warnings).toEqual([]);
    const { outputs } = await instance.approve(plan.planId);
    expect(outputs.all).toEqual(JSON.parse(await plain(own, 'output -json all', engine)));
    expect((await instance.plan({ preview: true })).changed).toBe(false);

    const { directory } = await instance.export(join(scratch(), 'out'));
    expect(await planPlainly(directory, engine)).toContain('No changes');
  });

  it('is warned of a path in an input that the copy lacks, and finds it with --include', async () => {
    const dir = folderWith({
      'm/main.tf': 'variable "dir" {}\noutput "found" { value = fileset(var.dir, "*") }',
      'm/.terraformignore': 'drafts',
      'm/drafts/a': '',
      'pages/a': '',
    });
    const plan = (value: string, include: string[] = []) =>
      world.tempeh.instance('inputs').plan({ module: join(dir, 'm'), inputs: { dir: value }, include, preview: true });
    for (const [value, remedy] of [
      ['../pages', '--include'],
      ['drafts', '.terraformignore'],
      ['.', '--root'],
    ] as const)
      expect((await plan(value)).warnings).toMatchObject([{ detail: expect.stringContaining(remedy) }]);
    expect(await plan('../pages', [join(dir, 'pages')])).toMatchObject({ warnings: [], outputs: [{ after: '["a"]' }] });
  });

  it('has the providers of its lock file, whenever an instance is added, until --upgrade', async () => {
    const module = folderWith({ 'main.tf': 'resource "random_pet" "p" {}' });
    await plain(module, 'init');
    const newer = join(randomIn(mirror), '3.9.1');
    cpSync(join(randomIn(mirror), '3.9.0'), newer, { recursive: true });
    for (const platform of readdirSync(newer).map((name) => join(newer, name)))
      for (const name of readdirSync(platform))
        renameSync(join(platform, name), join(platform, name.replace('3.9.0', '3.9.1')));

    const instance = world.tempeh.instance('locked');
    expect((await instance.apply({ module })).plan?.notes).toEqual([expect.stringMatching(/random at 3.9.0/)]);
    const { plan } = await instance.apply({ module, upgrade: true });
    expect(plan?.notes).toEqual([expect.stringMatching(/random changes from 3.9.0 to 3.9.1/)]);
    expect((await instance.plan({ module, preview: true })).notes).toEqual([]);
  });
});

it('says where the files are that an apply wrote, and when a plan runs an outdated copy', async () => {
  const main = (content: string) =>
    `resource "local_file" "k" {\n filename = "\${path.module}/out/inventory.ini"\n content = "${content}"\n}`;
  const module = folderWith({ 'main.tf': main('hosts') });
  const { all } = await world.cli(['apply', 'written', '--module', module, '--yes']);
  expect(all).toMatch(/wrote out\/inventory.ini in its copy.*tempeh export written DIR/);
  const instance = world.tempeh.instance('written');
  const { directory, notes } = await instance.export(join(scratch(), 'out'));
  const path = /wrote are there too: (.*)\.$/m.exec(notes.join('\n'))?.[1] ?? '';
  expect(readFileSync(join(directory, path), 'utf8')).toBe('hosts');

  expect((await instance.plan({ preview: true })).notes).toEqual([]);
  for (const edited of [main('edited'), '{']) {
    writeFileSync(join(module, 'main.tf'), edited);
    const stale = await instance.plan({ preview: true });
    expect(stale).toMatchObject({
      changed: false,
      notes: [expect.stringMatching(/has changed.*stored copy.*--module/)],
    });
  }
});

describe.each([false, true])('with root %s', (root) => {
  const preview = (files: Record<string, string>, options = {}) =>
    world.tempeh
      .instance(`preview-${root}`)
      .plan({ module: join(folderWith(files), 'm'), root, preview: true, ...options });

  it('a placeholder backend is refused by naming --ignore-backend, and with it holds no state', async () => {
    const module = folderWith({ 'main.tf': 'terraform {\n backend "s3" {}\n}\nresource "terraform_data" "x" {}' });
    const instance = world.tempeh.instance(`backend-${root}`);
    await expect(instance.apply({ module, root })).rejects.toThrow('--ignore-backend');
    expect((await instance.apply({ module, root, ignoreBackend: true })).plan?.changes).toHaveLength(1);
    expect((await instance.plan({ module, preview: true })).changed).toBe(false);
  });

  it("a shared variable file's other keys are a warning, and a mistyped input an error", async () => {
    const varFiles = [
      join(folderWith({ 'common.tfvars': 'size = "1"\nsizes = 2\nother = "theirs-1234"' }), 'common.tfvars'),
    ];
    const files = { 'm/main.tf': 'variable "size" {}\noutput "size" { value = var.size }' };
    const plan = await preview(files, { varFiles });
    expect(plan.outputs).toMatchObject([{ after: '"1"' }]);
    expect(plan.warnings).toMatchObject([
      { where: 'common.tfvars', detail: expect.stringContaining('other, sizes (did you mean size?)') },
    ]);
    await expect(preview(files, { varFiles, vars: { sizes: '3' } })).rejects.toThrow('no variable "sizes"');
  });

  it.each(ENGINES)("a variable can choose a module's source on %s", async (engine) => {
    const dir = folderWith({
      'm/main.tf': `variable "flavour" {\n type = string\n ${engine === 'terraform' ? 'const = true' : ''}\n}
        module "m" { source = "../mods/\${var.flavour}" }
        output "v" { value = module.m.v }`,
      'mods/a/main.tf': 'resource "terraform_data" "x" {}\noutput "v" { value = "A" }',
      'mods/b/main.tf': 'resource "terraform_data" "x" {}\noutput "v" { value = "B" }',
    });
    const instance = world.tempeh.instance(`const-${engine}-${root}`);
    const { planId } = await instance.plan({ module: join(dir, 'm'), engine, root, vars: { flavour: 'a' } });
    expect((await instance.approve(planId)).outputs).toEqual({ v: 'A' });
    expect((await instance.apply({ vars: { flavour: 'b' } })).outputs).toEqual({ v: 'B' });
    await instance.state.taint('module.m.terraform_data.x');
    expect((await instance.state.untaint('module.m.terraform_data.x')).changed).toBe(true);
    expect((await instance.destroy()).changed).toBe(true);
  });

  it('a local remote state gets its remedy, which works', async () => {
    const dir = folderWith({
      'net/main.tf': 'output "id" { value = "vpc-1" }',
      'm/main.tf': `data "terraform_remote_state" "net" {
          backend = "local"
          config  = { path = "../net/terraform.tfstate" }
        }
        output "id" { value = data.terraform_remote_state.net.outputs.id }`,
    });
    await applyPlainly(join(dir, 'net'));
    const plan = (include: string[]) =>
      world.tempeh.instance(`remote-${root}`).plan({ module: join(dir, 'm'), root, include, preview: true });
    await expect(plan([])).rejects.toThrow(/absolute path, or name that very file with --include/);
    const included = await plan([join(dir, 'net/terraform.tfstate')]);
    expect(included.outputs).toMatchObject([{ after: '"vpc-1"' }]);
    expect(summaries(included)).toEqual([]);
  });
});
