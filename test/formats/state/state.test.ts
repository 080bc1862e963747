import { beforeAll, describe, expect, test } from 'vitest';
import { formatJson } from '../../../src/formats/exact-json.js';
import { plannedSteps } from '../../../src/formats/plan/steps.js';
import { diffStates, sameState } from '../../../src/formats/state/diff.js';
import { renderGraph } from '../../../src/formats/state/graph.js';
import { canonicalState, readStateHeader, withSerial } from '../../../src/formats/state/header.js';
import { parseJson, stringifyJson } from '../../../src/formats/state/json.js';
import { editState, listObjects } from '../../../src/formats/state/objects.js';
import { readOutputs } from '../../../src/formats/state/outputs.js';
import { secretsInState } from '../../../src/formats/state/secrets.js';
import { renderState, viewState } from '../../../src/formats/state/view.js';
import { MASKED } from '../../../src/model/changes.js';
import { LIMITS } from '../../../src/model/limits.js';
import { textOf } from '../../../src/model/text.js';
import { ENGINES } from '../../support/tools.js';
import { MODULE_DIR, Sandbox } from '../plan/sandbox.js';

const source = (v: number) => String.raw`
resource "random_password" "db" {
  length  = 20
  special = false
  keepers = { v = ${v} }
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = "test ${v} = 1" }
}
resource "terraform_data" "a" {
  input = { big = 12345678901234567891, __proto__ = "kept", list = ["open", sensitive("nested-secret")], html = "<a>" }
}
resource "terraform_data" "b" { input = terraform_data.a.id }
resource "terraform_data" "c" {
  count = 11
  input = [terraform_data.a.id, terraform_data.b.id]
}
resource "terraform_data" "odd" { for_each = toset(["q\"\\\n\t${'$${x}%%{y}'}$é😀\u001b\u007f\u00a0\u200b\U000e0001<]"]) }
data "local_file" "self" { filename = "${MODULE_DIR}/note" }
output "big" { value = 12345678901234567891 }
output "copy" { value = "has given-secret inside" }
output "login" {
  value     = { user = "admin", port = 5432, token = "login-token" }
  sensitive = true
}`;

const edited = (bytes: Uint8Array, edit: (text: string) => string) => Buffer.from(edit(textOf(bytes)));

describe.each(ENGINES)('a state by %s', (engine) => {
  const box = new Sandbox(engine);
  let plan: Uint8Array;
  let first: Uint8Array;
  /** After a replacement whose provisioner failed. */
  let failed: Uint8Array;
  const passwords = () => [...textOf(failed).matchAll(/"result": ?"(\w+)"/g)].map(([, password]) => password ?? '');

  beforeAll(async () => {
    await box.module(source(1)).write(`${MODULE_DIR}/note`, 'hi').init();
    plan = await box.plan();
    first = await box.apply('saved');
    await box.module(source(2)).events('apply', '-auto-approve');
    failed = box.state();
  });

  test('has a header that counts deposed objects and data sources', () => {
    expect(readStateHeader(failed)).toMatchObject({
      resources: 16,
      entries: 17,
      engineVersion: expect.stringMatching(/^1\./),
    });
    expect(readStateHeader(withSerial(first, 99))).toEqual({ ...readStateHeader(first), serial: 99 });
  });

  test('has one canonical form however it is written, which every digit affects', () => {
    const rewritten = edited(first, (text) =>
      stringifyJson(parseJson(text), 4).replace(/("terraform_version": ")1/, '$19'),
    );
    expect(textOf(canonicalState(rewritten))).toBe(textOf(canonicalState(first)));
    const nudged = edited(first, (text) => text.replace('12345678901234567891', '12345678901234567892'));
    expect(textOf(canonicalState(nudged))).not.toBe(textOf(canonicalState(first)));
    expect(sameState(first, nudged)).toBe(false);
    expect(sameState(first, withSerial(rewritten, 99))).toBe(true);
  });

  test('is refused, each time by its own message, when it is not whole and readable', () => {
    const version = (to: number) => edited(first, (text) => text.replace(/"version": ?4/, `"version":${to}`));
    const cases: [Uint8Array, RegExp][] = [
      [Buffer.from(' \n'), /is empty/],
      [first.subarray(0, first.length - 40), /truncated/],
      [Buffer.from('password = "nested-secret"'), /not JSON/],
      [Buffer.from('{"serial":1,"lineage":"a","encrypted_data":"x","encryption_version":"v0"}'), /encrypted/],
      [version(5), /newer/],
      [version(3), /older/],
      [plan, /show -json/],
      [Buffer.from('{"name":"x"}'), /not a state/],
      [Buffer.from('{"version":4,"serial":1,"lineage":"a","resources":[null]}'), /malformed/],
      [Buffer.alloc(LIMITS.stateBytes + 1), /too large/],
    ];
    for (const [bytes, message] of cases) {
      expect(() => readStateHeader(bytes)).toThrow(message);
      expect(() => readStateHeader(bytes)).not.toThrow(/nested-secret/);
    }
  });

  test('gives up its secrets, nested and deposed ones too, but not the plain facts beside them', () => {
    const secrets = secretsInState(failed);
    expect(passwords()).toHaveLength(2);
    expect(secrets).toEqual(expect.arrayContaining([...passwords(), 'nested-secret', 'login-token']));
    for (const plain of ['admin', '5432', 'open', '12345678901234567891']) expect(secrets).not.toContain(plain);
  });

  test("gives the module's outputs with their types and secrecy", () => {
    expect(readOutputs(first, box.view('given-secret'))).toMatchObject({
      big: { json: '12345678901234567891', type: 'number', sensitive: false },
      copy: { sensitive: true },
      login: { json: '{"port":5432,"token":"login-token","user":"admin"}', sensitive: true },
    });
  });

  test('is shown sorted and masked', () => {
    const view = viewState(failed, box.view('given-secret'));
    const addresses = view.resources.map(({ address }) => address);
    expect(addresses.indexOf('terraform_data.c[10]')).toBe(addresses.indexOf('terraform_data.c[9]') + 1);
    expect(view.resources[1]).toMatchObject({
      address: 'random_password.db',
      provider: 'hashicorp/random',
      tainted: true,
      deposed: [expect.stringMatching(/^\w{8}$/)],
      attributes: { result: MASKED, length: 20 },
    });
    expect(view.resources[3]?.dependencies).toEqual(['terraform_data.a']);
    const text = renderState(view);
    expect(text).toMatch(/__proto__ = "kept"\n +big += 12345678901234567891/);
    expect(text).not.toMatch(/(?!\n)\p{Cc}|private|module\.app/u);
    for (const secret of [...passwords(), 'nested-secret', 'login-token', 'given-secret']) {
      expect(text + formatJson(view)).not.toContain(secret);
    }
  });

  test('is masked by type where an older engine recorded no marks', () => {
    const old = edited(failed, (text) => text.replaceAll('"sensitive_attributes"', '"unknown_field"'));
    const text = renderState(viewState(old, { ...box.view(), sensitive: { random_password: ['result'] } }));
    for (const password of passwords()) expect(text).not.toContain(password);
  });

  test('has a graph without the edges that others imply', () => {
    const view = viewState(first, box.view());
    expect(renderGraph(view, 'dot').match(/".*" -> ".*"/g)).toEqual([
      '"terraform_data.b" -> "terraform_data.a"',
      '"terraform_data.c" -> "terraform_data.b"',
    ]);
    expect(renderGraph(view, 'mermaid')).toMatch(
      /n4\["terraform_data.c \(11 instances\)"\][\s\S]*n3 --> n2\n {2}n4 --> n3$/,
    );
  });

  test('is compared with another by instance', () => {
    expect(diffStates(first, failed, box.view())).toEqual({
      added: [],
      changed: ['random_password.db'],
      removed: [],
      outputs: [],
    });
    expect(diffStates(undefined, first, box.view()).outputs).toEqual(['big', 'copy', 'login']);
  });

  test('spells addresses as the plan does', () => {
    const addresses = (items: { address: string }[]) => items.map(({ address }) => address).sort();
    expect(addresses(listObjects(first))).toEqual(addresses(plannedSteps(plan)));
  });

  test('can be edited so that the engine redoes just what was named', async () => {
    const odd = listObjects(first).at(-1)?.address ?? '';
    const state = editState(first, { remove: [odd], taint: ['module.app.terraform_data.c[3]'], serial: 50 });
    box.module(source(1)).write('terraform.tfstate', textOf(state));
    expect(plannedSteps(await box.plan())).toMatchObject([
      { address: 'module.app.terraform_data.c[3]', action: 'replace' },
      { address: odd, action: 'create' },
    ]);
    expect(readStateHeader(state).serial).toBe(50);
  });
});
