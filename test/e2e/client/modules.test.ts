import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startGitServer, startRegistry } from '../../support/module-servers.js';
import { ENGINES, scratch, tools } from '../../support/tools.js';
import { bytesUnder, folderWith, startWorld, textOf, type World } from '../../support/world.js';

const PASSWORD = 'git-pass-93ab7e';
let world: World;
let git: Awaited<ReturnType<typeof startGitServer>>;
let registry: Awaited<ReturnType<typeof startRegistry>>;

beforeAll(async () => {
  [git, registry] = await Promise.all([
    startGitServer({ password: PASSWORD }),
    startRegistry({ token: 'registry-token' }),
  ]);
  // Each of the first three would break the engine if it reached it.
  const hostile = { TF_WORKSPACE: 'other', TF_CLI_ARGS_plan: '-destroy', TF_HTTP_PASSWORD: 'leftover' };
  // Stands in for the worker's own ssh, and runs git's side of the exchange here.
  const ssh = { GIT_SSH_COMMAND: `sh ${folderWith({ ssh: 'shift; exec sh -c "$1"' })}/ssh`, GIT_SSH_VARIANT: 'simple' };
  world = await startWorld({ env: { ...hostile, ...registry.env, ...ssh } });
});
afterAll(() => Promise.all([git.close(), registry.close()]));

const says = (word: string) => ({
  'main.tf': `resource "terraform_data" "a" { input = "${word}" }\noutput "word" { value = terraform_data.a.input }`,
});
const apply = (name: string, main: string, options = {}) =>
  world.tempeh.instance(name).apply({ module: folderWith({ 'main.tf': main }), ...options });

describe('sources', () => {
  it("reaches an SSH address by way of the worker's own ssh", async () => {
    const repository = folderWith(says('over ssh'));
    const run = execa({ cwd: repository, env: tools.env, extendEnv: false });
    await run`git init`;
    await run`git add .`;
    await run`git -c user.name=test -c user.email=test@example.com commit -m module`;
    const { outputs } = await world.tempeh.instance('ssh').apply({ module: `git::ssh://git@127.0.0.1${repository}` });
    expect(outputs).toEqual({ word: 'over ssh' });
  });

  it('pins a git module until --upgrade, and shows the password in its address nowhere', async () => {
    const files = (word: string) => ({
      'a/main.tf': 'module "b" { source = "../b" }\noutput "word" { value = module.b.word }',
      'b/main.tf': says(word)['main.tf'],
    });
    await git.publish('mods', files('one'));
    const instance = world.tempeh.instance('git');
    const refused = await instance
      .apply({ module: `${git.source('mods').replace('://', '://git:wrong-pass-1@')}//a` })
      .catch((error) => error);
    expect(refused.message).toMatch(/module download of git failed/);
    expect(refused.message).not.toContain('wrong-pass-1');

    const module = `${git.source('mods').replace('://', `://git:${PASSWORD}@`)}//a`;
    expect((await instance.apply({ module })).outputs).toEqual({ word: 'one' });
    await git.publish('mods', files('two'));
    expect((await instance.plan({ module })).changed).toBe(false);
    const upgraded = await instance.apply({ upgrade: true });
    expect(upgraded.outputs).toEqual({ word: 'two' });
    expect(upgraded.plan.notes).toContainEqual(expect.stringMatching(/files differ from the pinned copy/));

    const seen = [await world.events('tempeh/git'), await instance.status(), await instance.logs(), world.worker.log()];
    expect(textOf(seen) + bytesUnder(join(world.home, 'store'))).not.toMatch(new RegExp(`${PASSWORD}|wrong-pass-1`));
  });

  it("takes a version from a private registry with the worker's token, and destroys after the registry is gone", async () => {
    for (const version of ['1.0.0', '2.0.0']) await registry.publish('acme/word/any', version, says(version));
    const instance = world.tempeh.instance('registry');
    expect((await instance.apply({ module: registry.source('acme/word/any'), version: '~> 1.0' })).outputs).toEqual({
      word: '1.0.0',
    });
    const { outputs, plan } = await instance.apply({ version: '2.0.0' });
    expect(outputs).toEqual({ word: '2.0.0' });
    expect(plan.notes).toContain("The module's pinned version changes from 1.0.0 to 2.0.0.");
    await registry.close();
    expect((await instance.destroy()).plan.changes).toMatchObject([{ action: 'delete' }]);
  });
});

describe.each(ENGINES)('with %s', (engine) => {
  it('gives a module the files that it wrote, to the nanosecond, in a saved plan and on its next run', async () => {
    const module = folderWith({
      'build.sh': `[ -e "$1/built" ] || { echo content > "$1/built"; chmod 751 "$1/built"; }
        stat -c '{"stamp": "%y %a"}' "$1/built"`,
      'main.tf': `data "external" "build" { program = ["sh", "\${path.module}/build.sh", path.module] }
        resource "terraform_data" "package" {
          triggers_replace = [data.external.build.result.stamp, abspath(path.module)]
          provisioner "local-exec" { command = "cp \${path.module}/built \${path.module}/shipped" }
        }
        output "stamp" { value = data.external.build.result.stamp }`,
    });
    const instance = world.tempeh.instance(`files-${engine}`);
    const { outputs } = await instance.approve((await instance.plan({ module, engine })).planId);
    expect(outputs.stamp).toMatch(/\.\d{9} .* 751$/);
    writeFileSync(join(module, 'more.tf'), 'output "shipped" { value = file("${path.module}/shipped") }');
    const again = await instance.apply({ module });
    expect(again.plan.changes).toEqual([]);
    expect(again.outputs.shipped).toBe('content\n');
    expect(existsSync(join(module, 'built'))).toBe(false);
  });

  it('destroys an instance whose output is broken', async () => {
    const dir = folderWith({ 'needed.txt': 'x' });
    const main = `resource "terraform_data" "a" {}\noutput "text" { value = file("${dir}/needed.txt") }`;
    for (const root of [false, true]) await apply(`broken-${root}-${engine}`, main, { engine, root });
    rmSync(join(dir, 'needed.txt'));
    for (const root of [false, true]) {
      const instance = world.tempeh.instance(`broken-${root}-${engine}`);
      await instance.destroy();
      expect((await instance.state.show()).resources).toEqual([]);
    }
  });

  it('keeps an ephemeral input out of the saved plan and the state, and still applies with it', async () => {
    const dir = scratch();
    const module = folderWith({
      'main.tf': `variable "pass" { ephemeral = true }
        resource "terraform_data" "a" {
          provisioner "local-exec" { command = "printf %s \${var.pass} > ${dir}/seen" }
        }
        output "pass" {
          value     = var.pass
          ephemeral = true
        }`,
    });
    const instance = world.tempeh.instance(`ephemeral-${engine}`);
    const { outputs } = await instance.approve(
      (await instance.plan({ module, engine, inputs: { pass: 'passing-through' } })).planId,
    );
    expect(readFileSync(join(dir, 'seen'), 'utf8')).toBe('passing-through');
    expect(Object.getOwnPropertyNames(outputs)).toEqual([]);
    expect(Buffer.from(await instance.state.pull()).toString()).not.toContain('passing-through');
  });
});

it('finds a sibling module and an included folder after both are gone', async () => {
  const tree = folderWith({
    'app/main.tf': `variable "from" {}\nmodule "word" { source = "../word" }
      resource "terraform_data" "each" { for_each = fileset("\${path.module}/\${var.from}", "*") }`,
    'word/main.tf': says('sibling')['main.tf'],
    'data/a.txt': '',
  });
  const instance = world.tempeh.instance('tree');
  const { plan } = await instance.apply({
    module: join(tree, 'app'),
    include: [join(tree, 'data')],
    inputs: { from: '../data' },
  });
  expect(plan.changes.map(({ address }) => address).sort()).toEqual([
    'module.word.terraform_data.a',
    'terraform_data.each["a.txt"]',
  ]);
  rmSync(tree, { recursive: true });
  expect((await instance.plan()).changed).toBe(false);
});

it('runs a root with its own provider, tfvars and import blocks, and keeps that layout', async () => {
  const module = folderWith({
    'main.tf': `provider "random" {}\nvariable "id" {}\nresource "random_id" "old" { byte_length = 2 }
      import {
        to = random_id.old
        id = var.id
      }
      output "hex" { value = "\${random_id.old.hex}\${file("suffix")}" }`,
    'terraform.tfvars': 'id = "q80"',
    suffix: '!',
  });
  const instance = world.tempeh.instance('root');
  const { outputs, plan } = await instance.apply({ module, root: true });
  expect(plan.changes).toMatchObject([{ address: 'random_id.old', action: 'import' }]);
  expect(outputs).toEqual({ hex: 'abcd!' });
  expect((await instance.plan({ module })).changed).toBe(false);
});

it('destroys past a failing data source with --no-refresh, and says to', async () => {
  const dir = folderWith({ 'needed.txt': 'x' });
  await apply(
    'source',
    `data "local_file" "a" { filename = "${dir}/needed.txt" }\nresource "terraform_data" "a" { input = data.local_file.a.content }`,
  );
  rmSync(join(dir, 'needed.txt'));
  const instance = world.tempeh.instance('source');
  await expect(instance.destroy()).rejects.toThrow(/add --no-refresh/);
  await instance.destroy({ refresh: false });
  expect((await instance.status()).status).toBe('destroyed');
});

it('refreshes and destroys with a new token once the stored one has expired, and shows neither', async () => {
  let valid = 'token-first-1111';
  const objects = new Set<string>();
  const server = createServer(({ method, headers }, response) => {
    if (headers.authorization !== valid) return response.writeHead(401).end(`${headers.authorization} has expired`);
    if (method === 'POST') objects.add('1');
    if (method === 'DELETE') objects.delete('1');
    response.end('{"id": "1"}');
  }).listen(0, '127.0.0.1');
  await new Promise((resolve) => server.once('listening', resolve));
  const module = folderWith({
    'main.tf': `terraform {
        required_providers { restapi = { source = "hashicorp/restapi" } }
      }
      resource "restapi_object" "a" {
        path = "/things"
        data = jsonencode({ id = "1" })
      }`,
  });
  const providers = {
    restapi: { uri: `http://127.0.0.1:${server.address().port}`, headers: { Authorization: { $env: 'API_TOKEN' } } },
  };
  const instance = world.tempeh.instance('expired');
  await instance.apply({ module, providers, env: { API_TOKEN: valid } });

  valid = 'token-second-2222';
  const failure = await instance.refresh().catch((error) => error);
  expect(failure.message).toContain('(redacted) has expired');
  expect((await instance.status()).status).toBe('failed');
  await instance.refresh({ env: { API_TOKEN: valid } });
  expect((await instance.status()).status).toBe('ready');
  await instance.destroy();
  expect(objects.size).toBe(0);
  expect(textOf([await world.events('tempeh/expired'), world.worker.log(), failure.message])).not.toMatch(
    /token-(first|second)/,
  );
  server.close();
});

it("sends the backend's credential to no remote state of the module's own", async () => {
  const credentials = [];
  const server = createServer(({ headers }, response) => {
    credentials.push(headers.authorization);
    response.end('{"version": 4, "serial": 1, "lineage": "x", "outputs": {"a": {"value": "b", "type": "string"}}}');
  }).listen(0, '127.0.0.1');
  await new Promise((resolve) => server.once('listening', resolve));
  const main = `data "terraform_remote_state" "other" {
      backend = "http"
      config  = { address = "http://127.0.0.1:${server.address().port}/" }
    }
    output "a" { value = data.terraform_remote_state.other.outputs.a }`;
  expect((await apply('remote', main)).outputs).toEqual({ a: 'b' });
  expect(new Set(credentials)).toEqual(new Set([undefined]));
  server.close();
});

it('shows the delete when a block with prevent_destroy is removed', async () => {
  await apply('guarded', 'resource "terraform_data" "a" {\n lifecycle { prevent_destroy = true }\n}');
  const instance = world.tempeh.instance('guarded');
  await expect(instance.destroy()).rejects.toThrow(/prevent_destroy/);
  const { changes } = await instance.plan({ module: folderWith({ 'main.tf': 'locals {}' }) });
  expect(changes).toMatchObject([
    { address: 'terraform_data.a', action: 'delete', reason: 'delete_because_no_resource_config' },
  ]);
});

it('hides secrets that the engine shows: in ids, unmarked copies, provisioners and their errors', async () => {
  const main = `variable "given" {}
    resource "random_password" "made" {
      length  = 24
      special = false
    }
    resource "random_id" "named" {
      byte_length = 2
      prefix      = var.given
    }
    resource "terraform_data" "copy" { input = nonsensitive(var.given) }
    resource "terraform_data" "talk" {
      provisioner "local-exec" { command = "echo env $FROM_ENV key \${nonsensitive(random_password.made.result)} store $TEMPEH_HOME" }
    }
    resource "terraform_data" "fail" {
      depends_on = [terraform_data.talk, terraform_data.copy, random_id.named]
      provisioner "local-exec" { command = "echo \${upper(var.given)}; exit 1" }
    }`;
  const instance = world.tempeh.instance('talkative');
  const failure = await apply('talkative', main, {
    secrets: { given: 'given-8c1d44' },
    env: { FROM_ENV: 'env-27aa90' },
  }).catch((error) => error);
  expect(failure).toMatchObject({ code: 'engine', message: expect.stringContaining('local-exec provisioner error') });
  const log = await instance.logs();
  expect(textOf(log)).toMatch(/env \(redacted\) key \(redacted\) store$/m);
  const state = JSON.parse(Buffer.from(await instance.state.pull()).toString());
  const made = state.resources.find(({ name }) => name === 'made').instances[0].attributes.result;
  const next = await instance.plan({ secrets: { given: 'given-other-5' } });
  const seen = [
    failure.message,
    log,
    next,
    await instance.state.show(),
    await instance.status(),
    await world.events('tempeh/talkative'),
    world.worker.log(),
  ];
  expect(textOf(seen)).not.toMatch(new RegExp(`given-8c1d44|given-other-5|env-27aa90|${made}`, 'i'));
});

it('takes an input, a plan and a state of 10 MB', async () => {
  const big = Array.from({ length: 1_000_000 }, (_, n) => String(n).padStart(10, '-')).join('');
  const dir = scratch();
  const main = `variable "big" {}\nresource "local_file" "a" {\n filename = "${dir}/big"\n content = var.big\n}`;
  await apply('big', main, { inputs: { big } });
  expect(readFileSync(join(dir, 'big'), 'utf8') === big).toBe(true);
  const instance = world.tempeh.instance('big');
  expect((await instance.state.pull()).length).toBeGreaterThan(10_000_000);
  await instance.destroy();
  expect(readdirSync(dir)).toEqual([]);
  expect((await world.temporal.workflow.getHandle('tempeh/big').describe()).historySize).toBeLessThan(200_000);
});
