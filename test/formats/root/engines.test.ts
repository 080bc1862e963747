import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { unzipSync } from 'fflate';
import { parse } from 'lossless-json';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parseProviders } from '../../../src/formats/files/providers.js';
import { inputFromValue } from '../../../src/formats/files/values.js';
import { readVariableFile } from '../../../src/formats/files/variables.js';
import type { Input } from '../../../src/model/spec.js';
import { folderWith } from '../module/tree.js';
import { render, workdir } from './workdir.js';

const ECHO = fileURLToPath(new URL('../../fixtures/echo', import.meta.url));
const input = (value: unknown): Input => ({ value: inputFromValue(value, 'test') });
const secret = (value: unknown): Input => ({ ...input(value), secret: true });
const planText = (cwd: string) => Buffer.concat(Object.values(unzipSync(readFileSync(join(cwd, 'plan'))))).toString();

async function echoInputs(file: string): Promise<Record<string, Input>> {
  const values = await readVariableFile(join(ECHO, 'var-files', file));
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value }]));
}

/** Answers every request for an object, and notes the headers that it came with. */
const requests: { url?: string; headers: Record<string, unknown> }[] = [];
const server = createServer(({ url, headers }, response) => {
  requests.push({ url, headers });
  response.statusCode = url === '/state' ? 404 : 200;
  response.end('{"id": "1"}');
});
let uri: string;
beforeAll(async () => {
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  uri = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
});
afterAll(() => void server.close());

const apiObject = (name: string, provider = '') =>
  `resource "restapi_object" "${name}" {\n${provider && `provider = ${provider}`}\npath = "/${name}"\ndata = "{\\"id\\": \\"1\\"}"\n}\n`;
const headersOf = (name: string) => requests.findLast(({ url }) => url === `/${name}`)?.headers;

it.each(readdirSync(join(ECHO, 'var-files')))('gives the same variables for %s as for plain JSON', async (file) => {
  const variablesOf = async (name: string) =>
    (await render(join(ECHO, 'module'), { inputs: await echoInputs(name) })).root.variables;
  expect(await variablesOf(file)).toEqual(await variablesOf('plain.tfvars.json'));
});

describe.each(['tofu', 'terraform'] as const)('%s', (engine) => {
  it('gets inputs literally, digit for digit, with null overriding a default', async () => {
    const work = await workdir(join(ECHO, 'module'), { engine, inputs: await echoInputs('plain.yaml') });
    expect(parse(await work.apply())).toHaveProperty(
      'tempeh_outputs.value.all',
      parse(readFileSync(join(ECHO, 'expected.json'), 'utf8')),
    );
  });

  it('keeps each input and output as secret or as ephemeral as it is, and finds files beside the module', async () => {
    const dir = folderWith({
      'modules/m/main.tf': `
        variable "names" { type = set(string) }
        variable "given" {}
        variable "declared" { sensitive = true }
        variable "unset" { default = "default" }
        variable "passing" { ephemeral = true }
        resource "terraform_data" "each" { for_each = var.names }
        module "sibling" { source = "../../modules/sibling" }
        output "plain" { value = [var.unset, path.module, module.sibling.files] }
        output "nested" { value = { a = [upper(var.given)] } }
        output "derived" { value = "x\${var.declared}" }
        output "computed-id" { value = terraform_data.each["a"].id }
        output "nothing" { value = null }
        output "passing" {
          value     = var.passing
          ephemeral = true
        }`,
      'modules/sibling/main.tf': 'output "files" { value = fileset("${path.module}/../../data", "*") }',
      'data/x': '',
    });
    const inputs = { names: input(['a']), given: secret('one1'), declared: input('two2'), passing: input('three3') };
    const work = await workdir(join(dir, 'modules/m'), { engine, inputs });
    const outputs = JSON.parse(await work.apply());
    expect(outputs.tempeh_outputs.value).toEqual({
      plain: ['default', '_/_/_/module', ['x']],
      nested: { a: ['ONE1'] },
      derived: 'xtwo2',
      'computed-id': expect.any(String),
      nothing: null,
    });
    expect(outputs.tempeh_sensitive).toMatchObject({
      sensitive: false,
      value: { plain: false, nested: true, derived: true, 'computed-id': false, nothing: false },
    });
    expect(planText(work.cwd)).not.toContain('three3');
  });

  it('configures aliases, nested blocks and sub-modules, and applies a saved plan with a new token', async () => {
    const requirement = (extra: string) =>
      `terraform {\nrequired_providers {\nrestapi = { source = "hashicorp/restapi"${extra} }\n}\n}\n`;
    const dir = folderWith({
      'main.tf': `${requirement(', configuration_aliases = [restapi.eu]')}${apiObject('eu', 'restapi.eu')}
        module "sub" { source = "./sub" }`,
      'sub/main.tf': `${apiObject('sub')}resource "tls_private_key" "k" { algorithm = "ED25519" }`,
    });
    const providers = parseProviders({
      restapi: { uri, write_returns_object: true, headers: { 'X-Token': { $env: 'TOKEN' }, 'X-Text': '${a} %{b}' } },
      'restapi.eu': { uri, write_returns_object: true, timeout: 30, headers: { 'X-Token': 'european' } },
      tls: { proxy: { from_env: false } },
    });
    const planned = await workdir(dir, { engine, providers }, { env: { TOKEN: 'expired' } });
    await planned.run('init');
    expect(await planned.plan()).not.toContain('Warning');
    expect(planText(planned.cwd)).not.toMatch(/expired|european/);
    await (await workdir(dir, { engine, providers }, { env: { TOKEN: 'fresh' } }, planned.dir)).applyPlan();
    expect(headersOf('sub')).toMatchObject({ 'x-token': 'fresh', 'x-text': '${a} %{b}' });
    expect(headersOf('eu')).toMatchObject({ 'x-token': 'european' });
  });

  it.each(['wrapped', 'root'] as const)("fills in a module's empty provider block, %s", async (layout) => {
    const dir = folderWith({ 'main.tf': `provider "restapi" {}\n${apiObject('empty')}` });
    const token = `${engine}-${layout}`;
    const providers = parseProviders({ restapi: { uri, write_returns_object: true, headers: { 'X-Token': token } } });
    await (await workdir(dir, { engine, layout, providers })).apply();
    expect(headersOf('empty')).toMatchObject({ 'x-token': token });
  });

  it('runs a root with its own variable files and paths, under inputs that override them', async () => {
    const dir = folderWith({
      'm/main.tf': `
        terraform {
          backend "local" { path = "elsewhere.tfstate" }
        }
        variable "own" {}
        variable "both" { type = set(string) }
        variable "from_env" {}
        variable "token" {}
        resource "terraform_data" "a" { input = var.token }
        output "all" { value = [var.own, var.both, var.from_env, file("../x"), path.module] }
        ${apiObject('added', 'restapi.eu')}`,
      'm/terraform.tfvars': 'own = 60 * 60\nboth = ["file"]\ntoken = "old"',
      x: 'beside',
    });
    const work = await workdir(join(dir, 'm'), {
      engine,
      layout: 'root',
      inputs: { both: input(['input', 1]), token: secret('hunter2') },
      env: { TF_VAR_from_env: 'env', TF_VAR_token: 'older' },
      providers: parseProviders({ 'restapi.eu': { uri, write_returns_object: true } }),
    });
    expect(JSON.parse(await work.apply()).all.value).toEqual([3600, ['1', 'input'], 'env', 'beside', '.']);
    expect(await work.run('show', 'plan')).not.toContain('hunter2');
    expect(readdirSync(work.cwd)).toContain('terraform.tfstate');
  });

  it.each(['wrapped', 'root'] as const)('applies a saved plan with TF_VAR values of any type, %s', async (layout) => {
    const types = { a: 'set(string)', b: 'map(number)', c: 'number', d: 'bool', e: 'string' };
    const declared = Object.entries(types).map(([name, type]) => `variable "${name}" { type = ${type} }\n`);
    const dir = folderWith({
      'main.tf': `${declared.join('')}output "all" { value = [var.a, var.b, var.c, var.d, var.e] }`,
    });
    const env = { TF_VAR_a: '["y", "x"]', TF_VAR_b: '{ n = 1 }', TF_VAR_c: '2', TF_VAR_d: 'true', TF_VAR_e: '[3]' };
    const outputs = JSON.parse(await (await workdir(dir, { engine, layout, env })).apply());
    expect(outputs.all?.value ?? outputs.tempeh_outputs.value.all).toEqual([['x', 'y'], { n: 1 }, 2, true, '[3]']);
  });

  it.each(['wrapped', 'root'] as const)('takes state over http whatever the module says, %s', async (layout) => {
    const dir = folderWith({
      'main.tf': 'terraform {\nbackend "local" {}\n}',
      // Were this block ever to win, the engine would still call only this test's server.
      'zzz_override.tf': `terraform {\ncloud {\nhostname = "${new URL(uri).host}"\norganization = "x"\n}\n}`,
    });
    const env = { TF_HTTP_ADDRESS: `${uri}/state` };
    const work = await workdir(dir, { engine, layout, env }, { backend: true });
    await work.run('init');
    expect(JSON.parse(readFileSync(join(work.cwd, '.terraform/terraform.tfstate'), 'utf8')).backend.type).toBe('http');
  });

  it.each(['wrapped', 'root'] as const)(
    'imports by a literal id, and destroys past a broken output, %s',
    async (layout) => {
      const resource = 'resource "terraform_data" "a" { for_each = toset(["k.1"]) }\n';
      const id = '${a} $${b} %{c}';
      const imports = [{ address: 'terraform_data.a["k.1"]', id }];
      const good = folderWith({ 'm/main.tf': `${resource}output "o" { value = terraform_data.a["k.1"].id }` });
      const work = await workdir(join(good, 'm'), { engine, layout }, { imports });
      expect(await work.apply()).toContain(JSON.stringify(id));

      const broken = folderWith({ 'm/main.tf': `${resource}output "o" { value = file("\${path.module}/gone") }` });
      const destroy = await workdir(join(broken, 'm'), { engine, layout }, { outputs: false }, work.dir);
      await destroy.plan('-destroy');
      expect(await destroy.applyPlan()).toContain('1 destroyed');
    },
  );
});
