import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parseProviders } from '../../../src/formats/files/providers.js';
import type { Spec } from '../../../src/model/spec.js';
import { folderWith, refusal } from '../module/tree.js';
import { render } from './workdir.js';

const text = (value: string) => ({ value: { text: value } });
const aws = (key: string, settings = {}) => ({ providers: parseProviders({ [key]: settings }) });
const API = 'terraform {\nrequired_providers {\napi = { source = "acme/api" }\n}\n}';
const ALIASED = 'terraform {\nrequired_providers {\naws = { configuration_aliases = [aws.eu] }\n}\n}';

it.each<[string, Partial<Spec>, RegExp]>([
  ['variable "name" {}', { inputs: { nmae: text('hunter2') } }, /no variable "nmae". Did you mean "name"/],
  ['', { inputs: { constructor: text('hunter2') } }, /no variable "constructor"/],
  ['variable "a" {}\nvariable "toString" {}', {}, /needs a value for the variables a, toString/],
  ['variable "a" { type = number }', { inputs: { a: text('hunter2') } }, /Variable a must be a number/],
  ['variable "a" { type = list(string) }', { inputs: { a: text('hunter2') } }, /variable a, line 1/],
  ['import {\nto = a.b\nid = "1"\n}', {}, /import blocks.*--root/],
  ['provider "aws" { region = "x" }', aws('aws'), /configures the provider aws itself, in main.tf/],
  ['module "s" { source = "./sub" }', aws('google'), /itself, in sub\/main.tf/],
  [ALIASED, aws('aws'), /needs the provider aws.eu/],
  [ALIASED, aws('aws.us'), /no provider aws.us, only aws.eu/],
  ['resource "aws_vpc" "a" {}', aws('asw'), /Did you mean "aws"/],
  [API, aws('api', { $source: 'other/api' }), /"\$source" of api is other\/api, but .* acme\/api/],
  ['', { providers: parseProviders({ a: { $source: 'x/a' }, 'a.b': { $source: 'y/a' } }) }, /a.b is y\/a, but .* x\/a/],
  ['', aws('aws', { token: { $env: 'TOKEN' } }), /aws.token reads the environment variable TOKEN/],
])('refuses a spec that does not fit %j', async (config, spec, expected) => {
  const sub = 'provider "google" { project = "x" }\nresource "google_project" "a" {}';
  const message = await refusal(render(folderWith({ 'main.tf': config, 'sub/main.tf': sub }), spec));
  expect(message).toMatch(expected);
  expect(message).not.toContain('hunter2');
});

it("checks a root's own variable files, and says that only a root reads them", async () => {
  const dir = folderWith({ 'main.tf': 'variable "a" { type = number }', 'terraform.tfvars': 'a = "hunter2"' });
  expect(await refusal(render(dir))).toMatch(/terraform.tfvars is read only with --root/);
  expect(await refusal(render(dir, { layout: 'root' }))).toMatch(/Variable a must be a number/);
});

it("warns where a wrapped module's defaults stand in for its own variable files", async () => {
  const dir = folderWith({
    'main.tf': ['lost', 'same', 'given', 'computed'].map((name) => `variable "${name}" { default = 1 }`).join('\n'),
    'terraform.tfvars': 'lost = "hunter2"\nsame = 1\ngiven = 2\nundeclared = 2',
    'a.auto.tfvars': 'computed = 60 * 60',
  });
  const warnings = async (spec: Partial<Spec>) => (await render(dir, spec)).root.warnings;
  expect(await warnings({ layout: 'root' })).toEqual([]);
  writeFileSync(join(dir, 'broken.auto.tfvars'), 'lost = {');
  const found = await warnings({ inputs: { given: text('3') } });
  expect(found).toMatchObject([
    { where: 'terraform.tfvars', detail: expect.stringMatching(/^It sets lost, and .*--var-file, or use --root/) },
    { where: 'a.auto.tfvars', detail: expect.stringMatching(/^It sets computed, and /) },
  ]);
  expect(JSON.stringify(found)).not.toContain('hunter2');
});

it.each(['caf\xe9', 'a\rb'])('lets a comment hold %j, as the engine does', async (comment) => {
  const saved = (line: string) => Buffer.from(`# ${comment}\r\n${line}\r\n`, 'latin1');
  const dir = folderWith({
    'main.tf': saved('variable "a" { sensitive = true }'),
    'terraform.tfvars': saved('a = "hunter2"'),
  });
  expect((await render(dir, { layout: 'root' })).root.secrets).toEqual(['hunter2']);
});

it('passes TF_VAR values of the spec on to a wrapped module', async () => {
  const { root } = await render(folderWith({ 'main.tf': 'variable "a" {}' }), { env: { TF_VAR_a: 'x' } });
  expect(root.variables.map(({ content }) => JSON.parse(content))).toEqual([{ a: 'x' }]);
});

it.each(['a', 'module.a', 'data.a.b', 'a.b[k]', 'a.b["${x}"]', 'a.b.c'])('refuses to import to %s', async (address) => {
  const call = render(folderWith({ 'main.tf': '' }), {}, { imports: [{ address, id: '1' }] });
  expect(await refusal(call)).toMatch(/not a resource's address/);
});

it("declares the publisher of a sub-module's provider, or the one that is given", async () => {
  const dir = folderWith({
    'main.tf': 'module "s" { source = "./sub" }',
    'sub/main.tf': 'terraform {\nrequired_providers {\napi = { source = "acme/api" }\n}\n}',
  });
  const { root } = await render(dir, { providers: parseProviders({ api: {}, dns: { $source: 'other/dns' } }) });
  expect(JSON.parse(String(root.files[0]?.content)).terraform.required_providers).toEqual({
    api: { source: 'acme/api' },
    dns: { source: 'other/dns' },
  });
});

it('lists every secret, and writes none into the configuration', async () => {
  const dir = folderWith({
    'main.tf': `
      variable "plain" {}
      variable "given" { type = any }
      variable "filed" { sensitive = true }
      variable "preset" {
        sensitive = true
        default   = "s-default"
      }`,
    'zzz.auto.tfvars': 'filed = "s-filed"\nplain = "open"',
  });
  const spec: Partial<Spec> = {
    layout: 'root',
    module: { kind: 'remote', source: 'https://s-source@example.com/m.zip' },
    inputs: { given: { value: { json: '{"a": ["s-given", 123456, true]}' }, secret: true } },
    env: { KEY: 's-env', AWS_REGION: 'eu-west-1' },
    ...aws('aws', { region: 'us-east-1', skip: true, role: { id: 's-setting', token: { $env: 'T' } } }),
  };
  const { root } = await render(dir, spec, {
    env: { T: 's-token' },
    engine: { name: 'tofu', supportsEphemeral: false },
  });
  const expected = ['123456', 's-default', 's-env', 's-filed', 's-given', 's-setting', 's-source', 's-token'];
  expect(root.secrets.sort()).toEqual(expected);
  expect(root.files.map(({ content }) => String(content)).join()).not.toMatch(/"s-|us-east|ephemeral/);
  expect(root.variables.map(({ name }) => name > 'zzz.auto.tfvars' && name.endsWith('.auto.tfvars.json'))).toEqual([
    true,
  ]);
});

it('keeps its paths fixed, and pads further only for a module that reaches higher', async () => {
  const dir = folderWith({
    'a/b/c/near/main.tf': 'locals { x = file("${path.module}/../../../x") }',
    'a/b/c/far/main.tf': 'locals { x = file("${path.module}/../../../../x") }',
    'a/x': '',
    x: '',
  });
  const paths = async (name: string, layout: Spec['layout']) => {
    const { root } = await render(join(dir, 'a/b/c', name), { layout });
    return [root.cwd, root.moduleDir];
  };
  expect(await paths('near', 'wrapped')).toEqual(['root', 'root/_/_/_/module']);
  expect(await paths('near', 'root')).toEqual(['_/_/_/near', '_/_/_/near']);
  expect(await paths('far', 'wrapped')).toEqual(['root', 'root/_/_/_/_/module']);
});
