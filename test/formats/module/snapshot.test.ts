import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { type SnapshotOptions, snapshotModule } from '../../../src/formats/module/snapshot.js';
import { LIMITS } from '../../../src/model/limits.js';
import { folderWith, refusal } from './tree.js';

const snapshot = (dir: string, options: Partial<SnapshotOptions> = {}) =>
  snapshotModule(join(dir, 'm'), { include: [], layout: 'wrapped', ...options });

async function copied(dir: string, options: Partial<SnapshotOptions> = {}): Promise<string[]> {
  return (await snapshot(dir, options)).entries.filter(({ content }) => content).map(({ path }) => path);
}

describe('the copy', () => {
  it('is refused where it would lack a file whose name is not text', async () => {
    const dir = folderWith({ 'm/main.tf': '' });
    writeFileSync(Buffer.concat([Buffer.from(join(dir, 'm/caf')), Buffer.of(0xe9)]), '');
    expect(await refusal(snapshot(dir))).toContain('not UTF-8');
  });

  it('holds dotfiles, modes and linked content, and no history, cache, state or pipe', async () => {
    const names = [
      'main.tf',
      '.env',
      'run.sh',
      '.git/HEAD',
      '.terraform/x',
      'a.tfstate',
      'sub/terraform.tfstate.backup',
    ];
    const dir = folderWith({ ...Object.fromEntries(names.map((name) => [`m/${name}`, ''])), 'lib/a': 'linked' });
    chmodSync(join(dir, 'm/run.sh'), 0o750);
    symlinkSync('../lib', join(dir, 'm/lib'));
    symlinkSync('../m', join(dir, 'lib/back'));
    symlinkSync('nowhere', join(dir, 'm/.#main.tf'));
    execFileSync('mkfifo', [join(dir, 'm/pipe')]);
    expect(await copied(dir)).toEqual(['.env', 'lib/a', 'main.tf', 'run.sh']);
    const before = await snapshot(dir);
    expect(before.entries.find(({ path }) => path === 'run.sh')?.mode).toBe(0o750);
    utimesSync(join(dir, 'm/main.tf'), 1, 1);
    expect(await snapshot(dir)).toEqual(before);
  });

  it('follows calls through siblings, and takes included paths', async () => {
    const dir = folderWith({
      'm/main.tf': 'module "a" { source = "../a" }\nmodule "r" { source = "x/y/z" }',
      'a/main.tf.json': '{"module": {"b": {"source": "../b/"}}}',
      'b/main.tofu': 'locals { x = file("${path.module}/../data/x") }',
      'data/x': '',
      'data/y': '',
      'extra/z': '',
    });
    expect(await copied(dir, { include: [join(dir, 'extra')] })).toEqual([
      '../a/main.tf.json',
      '../b/main.tofu',
      '../data/x',
      '../extra/z',
      'main.tf',
    ]);
  });

  it.each([
    'file("${path.module}/../my data/x.txt")',
    'templatefile("${abspath(path.module)}/../my data/${var.name}.txt", {})',
    'fileset(path.module, "../my data/*.txt")',
    'fileset("${path.module}/..", "my data/**")',
    'fileset("${path.module}/../my data", "*")',
    'file(format("%s/../my data/%s", path.module, var.name))',
    'file(join("/", [path.module, "..", "my data", "x.txt"]))',
    '"${dirname(path.module)}/my data"',
    'fileset(dirname(abspath(path.module)), "my data/*")',
    '"${local.here}/../my data"',
    `"sh \${path.module}/run.sh '\${path.module}/../my data/x.txt' \${var.name}"`,
    '<<-EOT\n cat "${path.module}/../my data/x.txt"\n EOT',
    '"../my data/x.txt"',
  ])('brings what %s names, and no more', async (expression) => {
    const config = `locals {\nhere = path.module\nx = ${expression}\n}\n# file("\${path.module}/../other")`;
    const dir = folderWith({ 'm/main.tf': config, 'my data/x.txt': '', other: '' });
    expect(await copied(dir)).toEqual(['../my data/x.txt', 'main.tf']);
  });

  it('climbs one folder for each dirname', async () => {
    const config = `locals {
      x = fileset("\${dirname(dirname(abspath(path.module)))}/data", "*")
      name = basename(dirname(path.module))
    }`;
    const dir = folderWith({ 'a/m/main.tf': config, 'a/other': '', 'data/x': '' });
    expect(await copied(join(dir, 'a'))).toEqual(['../../data/x', 'main.tf']);
  });

  it('brings what a description reads, and not what it mentions', async () => {
    const config = `resource "a" "b" { description = "\${file("\${path.module}/../read")} See ../other" }
      variable "c" { description = "As in file(\\"main.tf\\") or ../other" }`;
    expect(await copied(folderWith({ 'm/main.tf': config, read: '', other: '' }))).toEqual(['../read', 'main.tf']);
  });

  it.each(['module "b" { source = "../b" }', 'locals { x = fileset("${path.module}/../b", "*") }'])(
    'refuses %s behind a link, where the copy has another b',
    async (config) => {
      const dir = folderWith({
        'm/main.tf': 'module "b" { source = "./b" }\nmodule "a" { source = "./a" }',
        'm/b/main.tf': '',
        'lib/a/main.tf': config,
        'lib/b/main.tf': '',
      });
      symlinkSync('../lib/a', join(dir, 'm/a'));
      expect(await refusal(snapshot(dir))).toMatch(/both .*m\/b and .*lib\/b/);
    },
  );

  it('asks for --include where a computed path could lead anywhere above', async () => {
    const dir = folderWith({ 'm/main.tf': '\nlocals { x = fileset("${path.module}/../${var.d}", "*") }', 'a/x': '' });
    expect(await refusal(snapshot(dir))).toMatch(/main.tf, line 2: .*--include/);
    expect(await copied(dir, { include: [join(dir, 'a')] })).toEqual(['../a/x', 'main.tf']);
  });

  it.each(['file("x")', 'fileset(".", "*.txt")', 'file("${path.root}/x")', 'fileset("../up", "*")'])(
    'copies what %s names, which a wrapped instance of the first edition is refused',
    async (expression) => {
      const dir = folderWith({ 'm/main.tf': `\nlocals { x = ${expression} }`, 'm/x': '', 'm/x.txt': '', 'up/y': '' });
      expect(await refusal(snapshot(dir, { edition: 1 }))).toMatch(/main.tf.*path.module.*--upgrade/);
      for (const layout of ['root', 'wrapped'] as const)
        expect(await copied(dir, { layout })).toContain(expression.includes('up') ? '../up/y' : 'x');
    },
  );

  it.each([
    'fileset(".", "**")',
    'fileset(".", "*.json")',
    'fileset(".", "x*")',
    'file("main.tf")',
    'fileset("..", "*/x")',
  ])("refuses %s when wrapped, since it would find the wrapper's files", async (expression) => {
    const dir = folderWith({ 'm/main.tf': `\nlocals { x = ${expression} }`, 'm/x': '' });
    expect(await refusal(snapshot(dir))).toMatch(/main.tf.*path.module.*--root/);
  });

  it('takes all of a package and nothing beyond it', async () => {
    const dir = folderWith({ 'p/m/main.tf': '', 'p/examples/broken.tf': '{', outside: '' });
    const packageDir = join(dir, 'p');
    expect(await copied(packageDir, { packageDir })).toEqual(['../examples/broken.tf', 'main.tf']);
    writeFileSync(join(dir, 'p/m/main.tf'), 'locals { x = file("${path.module}/../../outside") }');
    expect(await refusal(snapshot(packageDir, { packageDir }))).toMatch(/leaves the module's package/);
    writeFileSync(join(dir, 'p/m/main.tf'), '');
    symlinkSync('../../outside', join(dir, 'p/m/link'));
    expect(await refusal(snapshot(packageDir, { packageDir }))).toMatch(/outside the module's package/);
  });

  it('is not stopped by the rest of its package', async () => {
    const dir = folderWith({ 'p/m/main.tf': '', 'p/module/a': '', 'p/docs/b': '', outside: '' });
    const packageDir = join(dir, 'p');
    symlinkSync('../../outside', join(dir, 'p/docs/link'));
    writeFileSync(Buffer.concat([Buffer.from(join(dir, 'p/docs/caf')), Buffer.of(0xe9)]), '');
    expect(await copied(packageDir, { packageDir })).toEqual(['../docs/b', 'main.tf']);

    writeFileSync(join(dir, 'p/m/main.tf'), 'locals { x = file("${path.module}/../module/../docs/b") }');
    writeFileSync(join(dir, 'p/video'), '');
    truncateSync(join(dir, 'p/video'), LIMITS.moduleBytes + 1);
    const { entries, info } = await snapshot(packageDir, { packageDir });
    expect(entries.map(({ path }) => path)).toEqual(['../docs/b', 'main.tf']);
    expect(info.cautions).toMatchObject([{ summary: 'The folder .. is too large to be copied with the module' }]);
  });

  it("is not stopped by a repository's large file, where a local value only names the repository", async () => {
    const config = 'locals {\n repo = "${path.module}/.."\n x = file("${local.repo}/data/x")\n}';
    const dir = folderWith({ 'm/main.tf': config, 'data/x': '', video: '' });
    truncateSync(join(dir, 'video'), LIMITS.moduleBytes + 1);
    expect(await copied(dir)).toEqual(['../data/x', 'main.tf']);
  });

  it.each([
    ['as on Unix', (text: string) => text],
    ['from Windows', (text: string) => `\uFEFF${text.replaceAll('\n', ' \r\n')}`],
  ])('follows a .terraformignore saved %s, except for configuration and what is named', async (_, saved) => {
    const names = ['a.log', 'keep.log', 'deep/b.log', 'build/c', 'build/named', 'build/included', 'local.tf', 'sub/d'];
    const dir = folderWith({
      ...Object.fromEntries(names.map((name) => [`m/${name}`, ''])),
      'm/main.tf': 'locals { x = file("${path.module}/build/named") }\nmodule "s" { source = "./sub" }',
      'm/sub/main.tf': '',
      'm/.terraformignore': saved('*.log\n# a comment\n!keep.log\n/build/\nlocal.tf\nsub\n'),
    });
    const include = [join(dir, 'm/build/included')];
    const kept = ['build/included', 'build/named', 'keep.log', 'local.tf', 'main.tf', 'sub/d', 'sub/main.tf'];
    expect(await copied(dir, { include })).toEqual(['.terraformignore', ...kept]);
    expect((await snapshot(dir)).info.ignored).toEqual(['a.log', 'build', 'deep/b.log']);
    expect(await copied(dir, { edition: 1 })).toEqual(expect.arrayContaining(names));
  });

  it('keeps a link that stays inside the module, with what it leads to', async () => {
    const dir = folderWith({
      'm/main.tf': 'module "a" { source = "./alias" }',
      'm/.terraformignore': 'tool/',
      'm/tool/cli.js': '',
      'm/lib/a/main.tf': 'module "b" { source = "../b" }',
      'm/lib/b/main.tf': '',
      'm/lib/shared.txt': 'variable "v" {}',
    });
    symlinkSync(join(dir, 'm/tool/cli.js'), join(dir, 'm/lib/absolute'));
    symlinkSync('lib/a', join(dir, 'm/alias'));
    symlinkSync('..', join(dir, 'm/lib/top'));
    symlinkSync('lib/shared.txt', join(dir, 'm/variables.tf'));
    const links = async (options = {}) =>
      (await snapshot(dir, options)).entries.flatMap(({ path, link }) => (link ? `${path} > ${link}` : []));
    expect(await links()).toEqual(['alias > lib/a', 'lib/absolute > ../tool/cli.js', 'lib/top > ..']);
    expect(await copied(dir)).toContain('tool/cli.js');
    expect(Object.keys((await snapshot(dir)).info.variables)).toEqual(['v']);
    expect(await links({ edition: 1 })).toEqual([]);
  });

  it('follows the calls of each module that a computed source may name', async () => {
    const dir = folderWith({
      'm/main.tf': 'module "a" { source = "../mods/${var.flavour}" }',
      'mods/a/main.tf': 'module "b" { source = "../../shared" }',
      'mods/broken/main.tf': '{',
      'shared/main.tf': '',
    });
    expect(await copied(dir)).toContain('../shared/main.tf');
  });

  it.each([
    ['zip -r out.zip src', 'names "out.zip"'],
    ['./build.sh', 'names "out.zip"'],
    ['tar czf /tmp/a.tgz src', 'works on "src"'],
    ['./build.sh", working_dir = "${path.module}', undefined],
    ['cd ${path.module} && zip -r out.zip src', undefined],
    ['cat src/a && python3 src/a ${path.module}/out.zip', undefined],
  ])('warns of the command %s only where links would mislead it', async (command, expected) => {
    const dir = folderWith({
      'm/main.tf': `locals { package = "\${path.module}/out.zip" }
        resource "terraform_data" "a" {
          provisioner "local-exec" {
            command = "${command.replace(', working', '\nworking')}"
          }
        }`,
      'm/build.sh': '#!/bin/sh\ndate > out.zip',
      'm/src/a': '',
    });
    const { cautions = [] } = (await snapshot(dir)).info;
    expect(cautions.map(({ detail }) => detail)).toEqual(expected ? [expect.stringContaining(expected)] : []);
    expect((await snapshot(dir, { layout: 'root' })).info.cautions).toBeUndefined();
  });

  it.each([
    [{ x: '' }, /does not exist/],
    [{ m: '' }, /is a file/],
    [{ 'm/README.md': '' }, /holds no .tf/],
    [{ 'm/main.tf': '\n\nresource "a" {' }, /main.tf, line 3: this is not valid HCL/],
    [{ 'm/main.tf.json': '{\n"a" 1}' }, /main.tf.json, line 2/],
    [{ 'm/main.tf': 'module "a" { source = "../gone" }' }, /module "a" in .*main.tf needs .*gone/],
    [{ 'm/main.tf': 'module "a" { source = "../m" }' }, /calls itself/],
    [{ 'm/main.tf': 'module "a" { source = "../module" }', 'module/a.tf': '' }, /uses the name "module"/],
    [{ 'm/main.tf': 'locals { x = "${path.module}/../a.tfstate" }', 'a.tfstate': '' }, /is a state file/],
  ])('refuses %j', async (files, expected) => {
    expect(await refusal(snapshot(folderWith(files)))).toMatch(expected);
  });

  it('refuses a module past the size limit', async () => {
    const dir = folderWith({ 'm/main.tf': '', 'm/big': '' });
    truncateSync(join(dir, 'm/big'), LIMITS.moduleBytes + 1);
    expect(await refusal(snapshot(dir))).toMatch(/limit of 256 MiB at .*big/);
  });
});

describe('what a module declares', () => {
  const files = {
    'm/main.tf': `
      terraform {
        backend "s3" {}
        required_providers {
          api = { source = "acme/api", configuration_aliases = [api.eu] }
        }
      }
      provider "aws" { region = "x" }
      provider "tls" {}
      variable "a" { type = list(string) }
      variable "__proto__" { default = "$\${x}" }
      output "o" { value = terraform.workspace }`,
    'm/a_override.tf.json': '{"variable": {"a": {"default": null, "sensitive": true}}}',
    'm/b.tf': 'variable "for_terraform" {}',
    'm/b.tofu': 'variable "for_tofu" {}',
  };

  it('includes every block of a JSON file that repeats a key, from the second edition', async () => {
    const dir = folderWith({
      'm/main.tf.json': `{
        "variable": {"a": {"sensitive": true, "default": 1}}, "variable": {"b": {}}, "variable": [{"c": {}}],
        "module": {"x": {"source": "../x"}}, "module": {"r": {"source": "x/y/z"}},
        "provider": {"aws": {"region": "x"}, "aws": {"alias": "eu", "region": "y"}},
        "terraform": {"backend": {"s3": {}}}, "terraform": {"required_version": ">= 1"}
      }`,
      'x/main.tf': '',
    });
    const stored = new Map<string, string>();
    const cache = {
      get: async (key: string) => stored.get(key),
      set: async (key: string, json: string) => void stored.set(key, json),
    };
    expect(Object.keys((await snapshot(dir, { edition: 1, cache })).info.variables)).toEqual(['c']);
    expect((await snapshot(dir, { cache })).info).toMatchObject({
      variables: { a: { sensitive: true, default: '1' }, b: {}, c: {} },
      providerBlocks: { aws: 'main.tf.json', 'aws.eu': 'main.tf.json' },
      backend: 's3',
    });
    expect(await copied(dir)).toContain('../x/main.tf');
  });

  it('is merged from the files that the engine reads', async () => {
    const dir = folderWith(files);
    const { info } = await snapshot(dir);
    expect(Object.entries(info.variables)).toEqual([
      ['for_tofu', { required: true, sensitive: false, ephemeral: false }],
      ['__proto__', { default: '"${x}"', required: false, sensitive: false, ephemeral: false }],
      ['a', { type: 'list(string)', default: 'null', required: false, sensitive: true, ephemeral: false }],
    ]);
    expect(info).toMatchObject({ backend: 's3', usesWorkspace: true, usesAbsolutePath: false });
    expect(info.providerBlocks).toEqual({ aws: 'main.tf' });
    expect(info.requiredProviders).toEqual({ api: { source: 'acme/api', aliases: ['eu'] } });
    expect((await snapshot(dir, { engine: 'terraform' })).info.variables).toHaveProperty('for_terraform');
  });

  it('is cached once a folder, until its configuration changes', async () => {
    const dir = folderWith(files);
    const stored = new Map<string, string>();
    let writes = 0;
    const cache = {
      get: async (key: string) => stored.get(key),
      set: async (key: string, value: string) => {
        writes++;
        stored.set(key, value);
      },
    };
    expect(await snapshot(dir, { cache })).toEqual(await snapshot(dir, { cache }));
    expect(writes).toBe(1);
    writeFileSync(join(dir, 'm/c.tf'), 'variable "c" {}');
    expect((await snapshot(dir, { cache })).info.variables).toHaveProperty('c');
  });
});
