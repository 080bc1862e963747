import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { Tempeh } from '../../../dist/index.js';
import { TOP_KEYS, withManifest } from '../../../src/formats/fleet/manifest.js';
import { PACE_KEYS } from '../../../src/formats/fleet/pace.js';
import { ROW_KEYS } from '../../../src/formats/fleet/row.js';
import { scratch, tools } from '../../support/tools.js';
import { folderWith } from '../../support/world.js';

const fromRoot = (path: string) => readFileSync(fileURLToPath(new URL(`../../../${path}`, import.meta.url)), 'utf8');
const MODULE = 'variable "size" { default = 1 }\noutput "id" { value = 1 }';
const fileOf = (text: string | Uint8Array) =>
  join(folderWith({ 'tempeh.yaml': text, 'm/main.tf': MODULE }), 'tempeh.yaml');
const rowsOf = (text: string | Uint8Array) => withManifest(fileOf(text), ({ rows }) => rows);
const HEAD = 'defaults:\n  module: ./m\ninstances:\n';

describe('up refuses, with its line and before anything runs,', () => {
  it.each([
    [
      'a cycle',
      '  a: { dependsOn: b }\n  b:\n    inputs:\n      size: { $output: a.id }',
      /line 7: .*cycle: a -> b -> a/,
    ],
    [
      'an unknown instance',
      '  net:\n  b:\n    dependsOn:\n      - net\n      - nett',
      /line 8: .*no instance "nett". Did you mean "net"/,
    ],
    ['an unknown key', '  a:\n    depends_on: []', /line 5: "depends_on" is not a known key. Did you mean "dependsOn"/],
    ['a duplicate name', '  a:\n  b:\n  a:', /line 6: the instance "a" is listed twice, first on line 4/],
    ['a missing module', '  a:\n  b:\n    module: ./gone', /line 6: .*gone/],
    ['an unknown output', '  a:\n  b:\n    inputs: { size: { $output: a.idd } }', /line 6: .*no output "idd"/],
    ['an unknown variable', '  a:\n    inputs:\n      sise: 2', /line 6: .*no variable "sise". Did you mean "size"/],
    [
      'a secret in the clear',
      '  a:\n    secrets: { size: hunter2 }',
      /line 5: size must be env:VAR or file:PATH(?!.*hunter2)/,
    ],
    ['a secret that is not set', '  a:\n    secrets: { size: "env:UNSET" }', /line 5: .*UNSET, which is not set/],
    ['a missing variable file', '  a:\n    varFiles: [no.tfvars]', /line 5: .*does not exist/],
    ['a bad name', '  ../a:', /line 4: .*not a valid instance name/],
  ])('%s', async (_, rows, message) => {
    const tempeh = await Tempeh.connect({ env: { ...tools.env, TEMPEH_HOME: scratch() } });
    await expect(tempeh.up({ file: fileOf(HEAD + rows) })).rejects.toThrow(message);
    expect(await tempeh.runs()).toEqual([]);
  });
});

it('keeps names, versions and labels as they were typed, in a file from Windows', async () => {
  const text =
    '\uFEFFinstances:\r\n\t007:\r\n\t\tmodule: a/b/c\r\n\t\tversion: 1.10\r\n\t\tprotect: yes\r\n\t\tlabels: { land: NO }\r\n';
  const [row] = await rowsOf(Buffer.from(text, 'utf16le'));
  expect([row?.name, row?.version, row?.protect, row?.labels?.get('land')?.value]).toEqual(['007', '1.10', true, 'NO']);
});

it('merges the defaults by key, and lets an instance turn a shared input into a secret', async () => {
  const defaults = 'defaults: { module: ./m, dependsOn: eu.net, inputs: { x: 1, y: 2 } }';
  const [net, row] = await rowsOf(
    `${defaults}\ninstances:\n  a: { inputs: { z: [{ $output: eu.net.id }] }, secrets: { y: "env:Y" } }\n  eu.net:`,
  );
  expect([net?.needs, row?.needs, [...(row?.values.keys() ?? [])]]).toEqual([[], ['eu.net'], ['x']]);
  expect(row?.templates.get('z')?.value.parts).toEqual(['[', { instance: 'eu.net', output: 'id' }, ']']);
});

describe('an import is refused with its own file and line for', () => {
  it.each([
    [
      'a name that another file has',
      { 'a.yaml': 'instances:\n  top:' },
      /rows\/a.yaml, line 2: the instance "top" is listed in .*tempeh.yaml too/,
    ],
    [
      'an unknown key',
      { 'a.yaml': 'instances:\n  a:\n    imputs: {}' },
      /rows\/a.yaml, line 3: "imputs" is not a known key/,
    ],
    [
      'an import of its own',
      { 'a.yaml': 'instances: {}\nimports: more.yaml' },
      /rows\/a.yaml, line 2: .*Move "imports" to the manifest/,
    ],
    [
      'a module that is not beside it',
      { 'a.yaml': 'defaults:\n  module: ./m\ninstances:\n  a:' },
      /rows\/a.yaml, line 2: .*rows\/m does not exist/,
    ],
    [
      'a glob that matches nothing',
      { 'a.yml': 'instances: {}' },
      /tempeh.yaml, line 1: no file matches "rows\/\*.yaml"/,
    ],
  ])('%s', async (_, files, message) => {
    const file = fileOf(`imports: rows/*.yaml\n${HEAD}  top:`);
    folderWith(files, join(file, '../rows'));
    const tempeh = await Tempeh.connect({ env: { ...tools.env, TEMPEH_HOME: scratch() } });
    await expect(tempeh.up({ file })).rejects.toThrow(message);
  });
});

describe('the JSON Schema', () => {
  const schema = JSON.parse(fromRoot('schema/tempeh.schema.json'));
  const validate = new Ajv({ strict: false }).compile(schema);

  it('is shipped, and has the keys that the reader has', () => {
    expect(JSON.parse(fromRoot('package.json')).files).toContain('schema');
    expect(Object.keys(schema.properties)).toEqual(TOP_KEYS);
    expect(Object.keys(schema.definitions.instance.properties)).toEqual(Object.keys(ROW_KEYS));
    expect(Object.keys(schema.properties.rollout.properties)).toEqual(Object.keys(PACE_KEYS));
  });

  const good = [
    'version: 1.2, engine: terraform, root: true, protect: false, pool: eu, onDoubt: retry, onDrift: heal',
    'ttl: 1h30m, timeout: null, include: a, varFiles: [a, b], providerFiles: [], dependsOn: net',
    'labels: { a/b: 1, gone: null }, env: { A: true }, secrets: { a: "file:x" }, providers: { aws.eu: { a: b } }',
    'inputs: { a: [{ b: { $output: net.id } }], c: null }',
    'protectExcept: [null_resource.archive, module.build]',
    'approvals: 2, planPool: read-only',
  ];
  const bad = [
    'colour: red',
    'engine: pulumi',
    'protect: maybe',
    'ttl: 5',
    'labels: [a]',
    'labels: { "-": a }',
    'env: { A: [] }',
    'secrets: { a: b }',
    'inputs: { a: [{ $output: net }] }',
    'inputs: { a: { $output: net.id, b: 1 } }',
    'dependsOn: { a: b }',
    'providers: { aws: 1 }',
    'pool: a/b',
    'approvals: 11',
    'approvals: -1',
    'approvals: true',
    'planPool: a/b',
    'version: ""',
  ];
  const cases = [
    [fromRoot('examples/fleet/tempeh.yaml'), true],
    ['x-shared: &a { module: ./m }\nname: shop\ninstances: { a: *a }', true],
    ['rollout: { waves: "1,10%", maxFailures: 1, verify: true, bake: 10m, onFailure: rollback }\ninstances: {}', true],
    ['rollout: { waves: [1, 50%] }\ninstances: {}', true],
    ['rollout: { bake: 10 }\ninstances: {}', false],
    ['rollout: { maxFailures: -1 }\ninstances: {}', false],
    ['rollout: { yes: true }\ninstances: {}', false],
    ['defaults: {}', false],
    ['instances: [a]', false],
    ['instance: {}\ninstances: {}', false],
    ...[...good, ...bad].map((row) => [`${HEAD}  net:\n  a: { ${row} }`, good.includes(row)]),
  ] as [string, boolean][];

  it.each(cases)('agrees with the reader on case %#', async (text, sound) => {
    const read = await rowsOf(text).then(
      () => true,
      (error) => (error.code === 'invalid-input' ? false : error),
    );
    expect({ read, valid: validate(parse(text, { merge: true })) }, text).toEqual({ read: sound, valid: sound });
  });
});
