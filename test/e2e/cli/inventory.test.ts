import { appendFileSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { execa } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { Tempeh } from '../../../dist/index.js';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { listRecords, readRecord } from '../../../dist/store/records.js';
import { blobKey } from '../../../dist/store/store.js';
import { MASKED } from '../../../src/model/changes.js';
import { tools } from '../../support/tools.js';
import { folderWith, startWorld, type World } from '../../support/world.js';

const MODULE = `
variable "region" { type = string }
variable "token" { default = "" }
variable "url" { default = "" }
variable "body" { default = "nothing much" }
variable "pin" {
  default   = 1
  sensitive = true
}
variable "session" {
  default   = ""
  ephemeral = true
}
variable "app" {
  type    = object({ release = string, replicas = number })
  default = null
}
resource "random_pet" "site" { prefix = var.region }
resource "random_id" "link" {
  byte_length = 1
  keepers     = { url = var.url }
}
resource "random_pet" "link" { prefix = var.url == "" ? "none" : var.url }
resource "terraform_data" "keyed" { for_each = toset([var.url]) }
resource "local_sensitive_file" "note" {
  filename = "\${path.module}/note"
  content  = var.body
}
resource "random_pet" "copy" { prefix = var.body }
output "text" { value = "one\\r\\n\\"two\\"" }
output "small" { value = 0.0000001 }
output "list" { value = [9007199254740993] }
output "pin" {
  value     = var.pin
  sensitive = true
}`;

const MANIFEST = `
defaults: { module: ./tenant, labels: { tier: paid } }
instances:
  acme: { inputs: { region: Europe, app: { release: 1.10, replicas: 2 } } }
  bolt: { inputs: { region: america }, root: true, engine: terraform }`;

const SECRETS = /first-t0ken|second-t0ken|private-body|a-session|another-modules/;

let world: World;
let tempeh: Tempeh;
let repository: string;
let first: string;
const notices: string[] = [];

const git = (...args: string[]) =>
  execa('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd: repository });
const json = async (...args: string[]) => JSON.parse((await world.cli([...args, '--json'])).stdout);
const specOf = async (name: string) => (await tempeh.instance(name).status()).spec;
const where = async (...where: string[]) => (await tempeh.list({ where })).map(({ name }) => name);
const versionOf = async (engine: 'tofu' | 'terraform') =>
  JSON.parse((await execa(tools[engine], ['version', '-json'], { env: tools.env })).stdout).terraform_version;

beforeAll(async () => {
  world = await startWorld();
  tempeh = await Tempeh.connect({ env: world.env, onNotice: (text) => notices.push(text) });
  repository = folderWith({ 'tenant/main.tf': MODULE, 'tempeh.yaml': MANIFEST });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'First']]) await git(...args);
  first = (await git('rev-parse', 'HEAD')).stdout;
  const shared = join(folderWith({ 'shared.json': '{"unknown": "another-modules"}' }), 'shared.json');
  await Promise.all([
    tempeh.up({ file: join(repository, 'tempeh.yaml') }),
    tempeh.instance('cove').apply({
      module: `git::file://${repository}//tenant`,
      varFiles: [shared],
      vars: { region: 'asia', url: 'https://first-t0ken@host', body: 'private-body', pin: '7', session: 'a-session' },
      secrets: { token: 'first-t0ken' },
    }),
  ]);
  return () => tempeh.close();
});

describe('status', () => {
  test('shows the spec, with inputs as their declared types read them', async () => {
    const { spec } = await json('status', 'acme');
    expect(spec).toEqual({
      inputs: { region: 'Europe', app: { release: '1.10', replicas: 2 } },
      layout: 'wrapped',
      moduleDigest: expect.stringMatching(/^[0-9a-f]{12}$/),
      commit: first,
      engine: { name: 'tofu', version: await versionOf('tofu') },
      providers: {
        'hashicorp/local': expect.stringMatching(/^2\./),
        'hashicorp/random': expect.stringMatching(/^3\./),
      },
    });
    expect(await specOf('bolt')).toMatchObject({
      layout: 'root',
      engine: { name: 'terraform', version: await versionOf('terraform') },
    });
  });

  test("masks every kind of secret input, and gives a git source's commit", async () => {
    const masked = { token: MASKED, url: MASKED, body: MASKED, pin: MASKED, session: MASKED };
    const spec = await specOf('cove');
    expect([spec?.inputs, spec?.commit]).toEqual([{ region: 'asia', ...masked }, first]);
    const { stdout } = await world.cli(['status', 'cove']);
    expect(stdout).toMatch(new RegExp(`Commit: +${first.slice(0, 12)}\n.*region = "asia".*token = \\(sensitive`, 's'));
    expect(stdout).not.toMatch(SECRETS);
  });
});

describe('search', () => {
  test('finds resources by id, address and type, in any case', async () => {
    expect(await json('search', 'EUROPE-')).toEqual([
      { instance: 'acme', address: 'random_pet.site', type: 'random_pet', id: expect.stringMatching(/^Europe-/) },
    ]);
    const found = async (...args: string[]) =>
      (await json('search', ...args)).map((hit: Record<string, string>) => `${hit.instance} ${hit.address}`);
    expect(await found('link', '--type', 'random_id', '--label', 'tier=paid')).toEqual([
      'acme random_id.link',
      'bolt random_id.link',
    ]);
    expect(await tempeh.search('sensitive_file')).toHaveLength(3);
    await expect(tempeh.search(' ')).rejects.toThrow('Give some text to search for');
  });

  test('never matches a secret, nor the rest of an id that holds one', async () => {
    const state = Buffer.from(await tempeh.instance('cove').state.pull()).toString();
    expect(state).toMatch(/"id": ?"https:\/\/first-t0ken@host-/);
    expect(state).toMatch(/"id": ?"private-body-/);
    for (const guess of ['first-t0ken', 'first-t', 't0ken@', '@host-', 'private-b', MASKED])
      expect(await tempeh.search(guess)).toEqual([]);
    const all = await tempeh.search('_');
    expect(all).toContainEqual({ instance: 'cove', address: 'random_pet.link', type: 'random_pet', id: MASKED });
    expect(JSON.stringify(all)).not.toMatch(SECRETS);
  });
});

test('outputs gives a script one value, or fails', async () => {
  const outputs = (...args: string[]) => world.cli(['outputs', 'cove', ...args]);
  const given = [
    ['text', '--raw'],
    ['small', '--raw'],
    ['list', '--json'],
    ['pin', '--raw', '--show-secrets'],
  ];
  expect((await Promise.all(given.map((args) => outputs(...args)))).map(({ all }) => all)).toEqual([
    'one\r\n"two"',
    '0.0000001',
    '[\n  9007199254740993\n]',
    '7',
  ]);
  expect(await outputs('pin', '--raw')).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: expect.stringContaining('Add --show-secrets'),
  });
  expect((await outputs('--raw')).stderr).toContain('tempeh outputs cove KEY --raw');
  const cove = tempeh.instance('cove');
  await expect(cove.output('list', { raw: true })).rejects.toThrow('the output list is a list. Use --json.');
  await expect(cove.output('constructor')).rejects.toThrow('Its outputs are list, pin, small, text.');
});

test('a filter answers a right guess at a masked input as it does a wrong one', async () => {
  const answers = async (guess: string) => {
    notices.length = 0;
    return [await where(`inputs.token=${guess}`), await where(`inputs.token!=${guess}`), [...notices]];
  };
  const right = await answers('first-t0ken');
  expect(right).toEqual(await answers('wrong'));
  expect(right).toEqual([[], ['acme', 'bolt'], expect.arrayContaining([expect.stringContaining('Left out: cove.')])]);
  expect(await tempeh.countBy('inputs.url')).toContainEqual({ value: MASKED, count: 1, instances: ['cove'] });
});

test('a new commit of the same files changes nothing, and a review of the old one still holds', async () => {
  const file = join(repository, 'tempeh.yaml');
  writeFileSync(file, MANIFEST.replace('Europe', 'africa'));
  await tempeh.up({ file, changed: true, dryRun: true, saveAs: 'move' });
  await git('commit', '-am', 'Move acme');
  const applied = await tempeh.up({ file, reviewed: 'move' });
  expect(applied.instances).toMatchObject([{ name: 'acme', outcome: 'applied' }]);
  expect((await specOf('acme'))?.commit).toBe((await git('rev-parse', 'HEAD')).stdout);
  expect((await tempeh.instance('acme').history())[1]?.spec).toEqual([
    { kind: 'input', name: 'region', before: 'Europe', after: 'africa' },
  ]);

  expect((await tempeh.up({ file, changed: true })).instances).toEqual([]);
  expect((await tempeh.up({ file, names: ['bolt'] })).instances).toMatchObject([{ outcome: 'unchanged' }]);
  expect(await tempeh.instance('bolt').history()).toHaveLength(1);
});

test('list tells which tenants are still on the old module', async () => {
  const old = (await specOf('acme'))?.moduleDigest;
  appendFileSync(join(repository, 'tenant/main.tf'), '\n# Newer\n');
  await tempeh.up({ file: join(repository, 'tempeh.yaml'), names: ['acme'] });
  const { moduleDigest, commit } = (await specOf('acme')) ?? {};
  expect(commit).toMatch(/^[0-9a-f]{40}-dirty$/);

  const flags = ['--label', 'tier=paid', '--where', `moduleDigest!=${moduleDigest}`, '--show', 'inputs.region,layout'];
  expect(await json('list', ...flags)).toMatchObject([
    { name: 'bolt', fields: { 'inputs.region': 'america', layout: 'root' } },
  ]);
  expect((await world.cli(['list', '--count-by', 'engine.name'])).stdout).toMatch(
    /COUNT.*\ntofu +2 +acme, cove\nterraform +1 +bolt$/,
  );
  expect((await tempeh.list())[0]).not.toHaveProperty('spec');
  expect((await tempeh.instance('acme').history()).at(-1)?.spec).toMatchObject([
    { kind: 'module', before: old, after: moduleDigest },
    { kind: 'commit', after: expect.stringContaining('with uncommitted changes') },
  ]);

  expect(await where('inputs.regoin=asia')).toEqual([]);
  expect(notices.at(-1)).toContain('Did you mean inputs.region?');
  await expect(tempeh.countBy('colour')).rejects.toThrow('"colour" is not a field');
});

test('history says of a secret only that it changed, and masks one that was declared so later', async () => {
  const cove = tempeh.instance('cove');
  await cove.apply({ vars: { url: 'https://second-t0ken@host' }, secrets: { token: 'second-t0ken', region: 'asia' } });
  const history = await cove.history();
  expect(history[1]?.spec).toEqual(['region', 'token', 'url'].map((name) => ({ kind: 'secret', name })));
  const { stdout } = await world.cli(['history', 'cove']);
  expect(stdout).toContain('secret token: changed');
  expect(stdout + JSON.stringify(history)).not.toMatch(new RegExp(`asia|${SECRETS.source}`));
});

test('an adopted state does not lend its engine version, and a plan alone stores no spec', async () => {
  const module = folderWith({ 'main.tf': 'resource "terraform_data" "a" {}' });
  await execa(tools.terraform, ['apply', '-auto-approve'], { cwd: module, env: tools.env });
  await tempeh.instance('taken').adopt({ module, state: readFileSync(join(module, 'terraform.tfstate')) });
  expect(await specOf('taken')).toMatchObject({ commit: null, engine: { version: await versionOf('tofu') } });

  await tempeh.instance('planned').plan({ module });
  expect(await specOf('planned')).toBeNull();
  expect(await where('layout!=wrapped')).toEqual(['bolt', 'taken']);
});

test("an input stays masked when the apply fails before the state has it as a sensitive attribute's value", async () => {
  const blocked = join(folderWith({ file: '' }), 'file/below');
  const module = folderWith({ 'main.tf': MODULE.replace(/\$\{path.module\}\/note/, blocked) });
  const failed = tempeh.instance('failed');
  await expect(failed.apply({ module, vars: { region: 'x', body: 'private-body' } })).rejects.toThrow('failed');
  expect((await specOf('failed'))?.inputs).toEqual({ region: 'x', body: MASKED });
  expect(JSON.stringify(await failed.history())).not.toMatch(SECRETS);
  expect(inspect([await failed.state.show(), await failed.outputs()], { depth: null })).not.toMatch(SECRETS);
  expect(await tempeh.search('private-b')).toEqual([]);
});

test('a destroyed instance runs nothing, and its inputs stay masked', async () => {
  await tempeh.instance('cove').destroy();
  expect((await specOf('cove'))?.inputs.body).toBe(MASKED);
  expect(await where('layout=wrapped')).toEqual(['acme', 'failed']);
  expect(await where('layout=wrapped', 'status=destroyed')).toEqual(['cove']);
});

test('a damaged instance is named, and hides no other', async () => {
  const store = await openStore(readSettings(world.env));
  const keys = [
    blobKey((await readRecord(store, 'acme'))?.head?.state.blob ?? ''),
    (await listRecords(store)).get('failed')?.key,
  ];
  for (const key of keys) truncateSync(join(world.home, 'store', key ?? ''), 20);

  for (const args of [
    ['search', 'random_pet.site'],
    ['list', '--where', 'inputs.region!='],
  ]) {
    const { stdout, stderr, exitCode } = await world.cli(args);
    expect([
      exitCode,
      stdout
        .split('\n')
        .map((line) => line.split(' ')[0])
        .slice(1),
    ]).toEqual([0, ['bolt']]);
    expect(stderr).toMatch(/failed is left out/);
    expect(stderr).toMatch(/acme is left out/);
  }
  expect(await tempeh.instance('acme').status()).toMatchObject({
    spec: null,
    damage: expect.stringContaining('blobs/'),
  });
  expect((await tempeh.list({ show: ['commit'] })).filter(({ damage }) => damage)).toHaveLength(2);
});
