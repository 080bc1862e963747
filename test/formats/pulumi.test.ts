import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readVariableFile } from '../../src/formats/files/variables.js';
import { snapshotModule } from '../../src/formats/module/snapshot.js';
import { readPulumiExport } from '../../src/formats/pulumi.js';
import { plainState } from '../../src/formats/state/saved.js';
import { asPowerShell } from '../support/plain-engine.js';
import { encrypted, newShape, oldShape, secret, stack } from '../support/pulumi-stack.js';
import { folderWith, refusal } from './module/tree.js';

const STATE = `{
  "version": 4,
  "serial": 3,
  "lineage": "a",
  "outputs": { "url": { "value": "https://zoë/#1 // 日本語", "type": "string" }, "n": { "value": 9007199254740993 } },
  "resources": []
}
`;
const holding = (instances: string) =>
  STATE.replace('[]', `[{"mode": "managed", "type": "a", "name": "b", "instances": [${instances}]}]`);
const text = (bytes: Uint8Array) => Buffer.from(bytes).toString();

describe('a saved state', () => {
  it.each([
    ['as the engine wrote it', STATE],
    ['with a BOM', `\uFEFF${STATE}`],
    ['with CRLF', Buffer.from(STATE.replaceAll('\n', '\r\n'))],
    ['in UTF-16', asPowerShell(STATE)],
  ])('gives the same bytes %s', async (_, given) => expect(text(await plainState(given))).toBe(STATE));

  it('may repeat a key in other objects, as a value, or in another case within attributes', async () => {
    const state = holding('{"attributes": {"a": {"id": "id"}, "id": "\\"id\\":", "ID": 1}}, {"deposed": "0000abcd"}');
    expect(text(await plainState(state))).toBe(state);
  });

  it('may have comments', async () => {
    expect(text(await plainState(`// pulled today\n${STATE}`)).trim()).toBe(STATE.trim());
  });

  it.each([
    [STATE.slice(0, 50), /^f, line 4: The state is truncated/],
    ['', /^f: The state is empty/],
    [Buffer.from(STATE, 'latin1'), /^f, line 5: this is not UTF-8/],
    [Buffer.from([0x50, 0x4b, 3, 4, 0, 0xff]), /saved plan/],
    [JSON.parse(STATE), /text or the bytes/],
    [STATE.replace('"resources"', '"outputs": {},\n"resources"'), /^f, line 6: The state sets a key twice/],
    [holding('{"attributes": {"id": "}", "\\u0069d" : 1}}'), /^f, line 6: The state sets a key twice/],
    [STATE.replace('"resources"', '"Resources"'), /not in lower case/],
    [STATE.replace('"type"', '"Sensitive": true, "type"'), /not in lower case/],
    [holding('{"\u017ftatus": "tainted"}'), /not in lower case/],
    [holding('{"index_key": 0}, {"index_key": 0}'), /one resource instance twice/],
  ])('is refused by name and cause (%#)', async (given, expected) => {
    expect(await refusal(plainState(given, 'f'))).toMatch(expected);
  });
});

describe('a constant expression in a .tfvars file', () => {
  const read = (content: string) => readVariableFile(join(folderWith({ 'v.tfvars': content }), 'v.tfvars'));

  it.each(['60*60', '(1 + 2) * 3', '[for n in [1] : "a${n}"]', '{ a = !true }', '"${1 + 1}"'])(
    '%s is left to the engine',
    async (source) => {
      expect(await read(`b = -1\na = ${source} # why\n`)).toEqual({ a: { hcl: source }, b: { json: '-1' } });
    },
  );

  it('keeps its long strings', async () => {
    expect((await read(`a = [1 + 1, "${'x'.repeat(2000)}$\${y}"]`)).a).toEqual({
      hcl: expect.stringContaining('xx$${y}"'),
    });
  });

  it.each(['upper("hunter2")', '1 + var.hunter2', '[for n in [1] : hunter2]', '{ k = 1 + 1, k = "hunter2" }'])(
    '%s is refused',
    async (source) => {
      expect(await refusal(read(`\na = ${source}`))).toMatch(/^(?!.*hunter2).*v\.tfvars, line 2/);
    },
  );
});

describe("a root's encryption block", () => {
  const copied = async (name: string, content: string) => {
    const { entries } = await snapshotModule(folderWith({ [name]: content }), { include: [], layout: 'root' });
    return text(entries[0]?.content as Uint8Array);
  };

  it('loses only its state and plan, and no line moves', async () => {
    const kept =
      'resource "a" "b" {\n  state { x = "}" }\n}\nterraform {\n  # state {\n  encryption {\n    method "m" "n" {}\n';
    const copy = await copied(
      'main.tf',
      `${kept}    state {\n      fallback {}\n    }\n    plan { enforced = true }\n  }\n}\n`,
    );
    expect(copy.replace(/ +$/gm, '')).toBe(`${kept}\n\n\n\n  }\n}\n`);
  });

  it('loses them in JSON too', async () => {
    const copy = await copied('main.tf.json', '{"terraform": [{}, {"encryption": {"state": {"enforced": true}}}]}');
    expect(JSON.parse(copy).terraform[1].encryption).toEqual({ '//': { enforced: true } });
  });
});

describe('a Pulumi stack export', () => {
  const state = secret(STATE);
  const two = stack([...newShape({ name: 'a', state }), ...oldShape({ name: 'b', state })]);

  it('gives the source, the provider settings and inputs with nested secrets', async () => {
    const inputs = { plain: 'a $${b}', live: '${1}', deep: { list: [secret('hunter2')] } };
    const settings = { google_beta: secret('{"project":"p"}'), aws: { region: 'r' }, executor: 'tofu' };
    const given = stack(newShape({ name: 'a', state, inputs }), settings, { module: 'x/y/aws', version: '1.2.3' });
    expect(await readPulumiExport(asPowerShell(given))).toMatchObject({
      call: 'a',
      source: 'x/y/aws',
      version: '1.2.3',
      providers: { 'google-beta': '{"project":"p"}', aws: '{"region":"r"}' },
      inputs: {
        plain: { value: { json: '"a ${b}"' } },
        deep: { value: { json: '{"list":["hunter2"]}' }, secret: true },
      },
      notes: [expect.stringContaining('The input live')],
    });
  });

  it('takes no name for the module call that the engine would evaluate', async () => {
    const name = 'a}${1}';
    const odd = holding('').replace('"mode"', `"module": "module.${name}", "mode"`);
    expect((await readPulumiExport(stack(newShape({ name, state: secret(odd) })))).call).toBeUndefined();
  });

  it('names a resource outside the module, which it drops', async () => {
    const { notes } = await readPulumiExport(stack(newShape({ name: 'a', state: secret(holding('{}')) })));
    expect(notes).toEqual([expect.stringContaining('"a.b" is outside the module')]);
  });

  it('takes an output with no word on its secrecy for a secret, and keeps its digits', async () => {
    const converted = text((await readPulumiExport(two, { preferred: 'b' })).state);
    expect(JSON.parse(converted).outputs.tempeh_sensitive.value).toEqual({ url: true, n: true });
    expect(converted).toContain('9007199254740993');
  });

  it.each([
    [two, {}, /several modules.*--pulumi-resource: a, b/],
    [two, { resource: 'c' }, /no module "c"/],
    [stack(newShape({ name: 'a', state: encrypted })), {}, /encrypted.*--show-secrets/],
    [stack([]), {}, /has no module/],
    [two.slice(0, 300), {}, /line \d+: this is truncated/],
    [STATE, {}, /Use --state/],
  ])('is refused with its cause (%#)', async (given, choice, expected) => {
    expect(await refusal(readPulumiExport(given, choice))).toMatch(expected);
  });
});
