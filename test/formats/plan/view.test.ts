import { beforeAll, describe, expect, test } from 'vitest';
import { plannedAddresses, plannedSteps, sensitiveAttributes } from '../../../src/formats/plan/steps.js';
import { viewPlan } from '../../../src/formats/plan/view.js';
import { readOutputs } from '../../../src/formats/state/outputs.js';
import { MASKED, type PlanView, UNKNOWN } from '../../../src/model/changes.js';
import { ENGINES } from '../../support/tools.js';
import { Sandbox } from './sandbox.js';

const source = (v: 1 | 2) => `
resource "random_password" "db" { length = 20 }
resource "terraform_data" "copy" {
  input = { password = random_password.db.result, v = ${v}, marked = sensitive("x${v}"), by_key = { "given-secret" = ${v} } }
}
resource "terraform_data" "values" {
  input = {
    big       = 1234567890123456789${v}
    __proto__ = "p${v}"
    list      = ["a", "b", "c", ${v === 2 ? '"new", ' : ''}"d"]
    policy    = jsonencode({ Effect = "Allow", Level = ${v} })
    script    = "one\\ntwo ${v}\\nthree\\n"
    nasty     = "\\u001b[2J\\u009b${v}"
    long      = "${'x'.repeat(9000)}${v}"
    same      = true
  }
}
resource "random_id" "server" {
  byte_length = 4
  keepers     = { v = ${v} }
}
resource "terraform_data" "counted" { count = ${v === 1 ? 2 : 1} }
data "local_file" "unknown" { filename = random_id.server.hex == "" ? "" : "tempeh.tf.json" }
data "local_file" "pending" {
  filename   = "tempeh.tf.json"
  depends_on = [terraform_data.values]
}
output "password" {
  value     = random_password.db.result
  sensitive = true
}
output "plain" { value = { v = ${v} } }
output "later" { value = { hex = random_id.server.hex, part = sensitive("unseen-${v}") } }
${v === 1 ? FIRST_ONLY : SECOND_ONLY}`;

const FIRST_ONLY = `
resource "terraform_data" "orphan" {}
resource "terraform_data" "old" {}
resource "terraform_data" "dropped" {}
output "gone" { value = "bye" }`;

const SECOND_ONLY = `
resource "terraform_data" "renamed" {}
moved {
  from = terraform_data.old
  to   = terraform_data.renamed
}
removed {
  from = terraform_data.dropped
  lifecycle { destroy = false }
}
resource "terraform_data" "pair" { count = 2 }
resource "terraform_data" "setup" {
  input      = [random_id.server.hex, terraform_data.pair[0].id]
  depends_on = [terraform_data.values]
  provisioner "local-exec" { command = "true" }
}`;

describe.each(ENGINES)('a plan by %s', (engine) => {
  const box = new Sandbox(engine);
  let json: Uint8Array;
  let plan: PlanView;
  let password: string;
  const change = (address: string) => plan.changes.find((item) => item.address === address);

  beforeAll(async () => {
    await box.module(source(1)).init();
    password = JSON.parse(readOutputs(await box.apply(), box.view()).password?.json ?? '');
    json = await box.module(source(2)).plan();
    plan = viewPlan(json, box.view('given-secret'));
  });

  test('names each action and its reason in the terms of the module', () => {
    expect(plan.changes.map(({ address, action }) => `${action} ${address}`)).toEqual([
      'read data.local_file.pending',
      'read data.local_file.unknown',
      'replace random_id.server',
      'update terraform_data.copy',
      'delete terraform_data.counted[1]',
      'forget terraform_data.dropped',
      'delete terraform_data.orphan',
      'create terraform_data.pair[0]',
      'create terraform_data.pair[1]',
      'move terraform_data.renamed',
      'create terraform_data.setup',
      'update terraform_data.values',
    ]);
    expect(change('terraform_data.counted[1]')?.reason).toBe('delete_because_count_index');
    for (const words of [
      'its index is out of range for count',
      'it is no longer in the configuration',
      'its configuration has values that are not yet known',
      'it depends on a resource or module with changes pending',
      'terraform_data.old has moved to terraform_data.renamed',
      'Plan: 1 to move, 3 to create, 2 to update, 1 to replace, 2 to delete, 1 to forget, 2 to read.',
    ]) {
      expect(plan.text).toContain(words);
    }
    expect(plan.text).not.toMatch(/module\.app|tempeh_/);
  });

  test('shows what differs inside values, to the last digit', () => {
    expect(change('terraform_data.values')?.attributes).toEqual(
      expect.arrayContaining([
        { path: 'input.big', before: '12345678901234567891', after: '12345678901234567892' },
        { path: 'input.__proto__', before: '"p1"', after: '"p2"' },
        { path: 'input.list[3]', after: '"new"' },
      ]),
    );
    expect(plan.text).toMatch(/jsonencode\(\{\n +~ Level = 1 -> 2\n +# \(1 unchanged element hidden\)/);
    expect(plan.text).toMatch(/<<-EOT\n +one\n +- two 1\n +\+ two 2\n +three\n +EOT/);
  });

  test('says what forces a replacement, and what is not yet known', () => {
    expect(plan.text).toContain('-/+ resource "random_id" "server" {');
    expect(plan.text).toMatch(/~ keepers += \{ # forces replacement/);
    const attributes = change('random_id.server')?.attributes;
    expect(attributes).toContainEqual({ path: 'keepers.v', before: '"1"', after: '"2"', forcesReplacement: true });
    expect(attributes).toContainEqual(expect.objectContaining({ path: 'hex', after: UNKNOWN }));
  });

  test('holds no secret, whether marked, copied unmarked or used as a key', () => {
    const all = JSON.stringify(plan);
    for (const secret of [JSON.stringify(password).slice(1, -1), 'given-secret', 'unseen-'])
      expect(all).not.toContain(secret);
    expect(change('terraform_data.copy')?.attributes).toContainEqual({
      path: 'input.marked',
      before: MASKED,
      after: MASKED,
    });
  });

  test('escapes control characters and shortens very long values', () => {
    expect(plan.text).not.toMatch(/(?!\n)\p{Cc}/u);
    expect(plan.text).toContain('(8900 unchanged characters)');
    expect(plan.text).not.toContain('x'.repeat(3000));
  });

  test("lists the module's own outputs", () => {
    expect(plan.outputs).toEqual([
      { name: 'gone', action: 'delete', before: '"bye"' },
      { name: 'later', action: 'update', before: MASKED, after: UNKNOWN },
      { name: 'plain', action: 'update', before: '{"v":1}', after: '{"v":2}' },
    ]);
  });

  test('tells the journal what precedes a provisioned create, and nothing that might not', () => {
    const steps = plannedSteps(json);
    const setup = steps.find(({ provisioned }) => provisioned);
    expect(setup).toMatchObject({ address: 'module.app.terraform_data.setup', builtin: true });
    expect(setup?.after.sort()).toEqual(
      ['random_id.server', 'terraform_data.pair[0]', 'terraform_data.values'].map((address) => `module.app.${address}`),
    );
    expect(steps.find(({ action }) => action === 'move')?.previousAddress).toBe('module.app.terraform_data.old');
    expect(steps.find(({ type }) => type === 'random_id')?.builtin).toBe(false);
    expect(steps).toHaveLength(10);
  });

  test('knows unchanged addresses, and the attributes that providers call sensitive', () => {
    expect(plannedAddresses(json, box.view())).toEqual(
      expect.arrayContaining(['random_password.db', 'data.local_file.pending']),
    );
    expect(sensitiveAttributes(json).random_password).toEqual(['bcrypt_hash', 'result']);
  });

  test('tells apart a tainted object, a deposed one and an import in a root module', async () => {
    const root = new Sandbox(engine, 'root');
    const server = (v: number) => `
      resource "terraform_data" "server" {
        triggers_replace = ${v}
        lifecycle { create_before_destroy = true }
        provisioner "local-exec" { command = "test ${v} = 1" }
      }
      `;
    await root.module(server(1)).apply();
    expect(viewPlan(await root.plan(), root.view())).toEqual({
      changed: false,
      changes: [],
      outputs: [],
      text: 'No changes.',
    });

    await root.module(server(2)).events('apply', '-auto-approve');
    root.module(`${server(2)}
      resource "terraform_data" "found" {}
      import {
        to = terraform_data.found
        id = "abc"
      }
      output "token" {
        value     = "root-token"
        sensitive = true
      }`);
    const { changes, outputs, text } = viewPlan(await root.plan(), root.view());
    expect(changes).toMatchObject([
      { action: 'import', importing: true },
      { action: 'replace', reason: 'replace_because_tainted' },
      { action: 'delete', deposed: expect.stringMatching(/^\w{8}$/) },
    ]);
    expect(outputs).toEqual([{ name: 'token', action: 'create', after: MASKED }]);
    expect(text).toMatch(
      /is tainted, so it must be replaced[\s\S]*\+\/- resource[\s\S]*\(deposed object \w{8}\) will be destroyed/,
    );
  });
});
