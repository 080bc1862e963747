import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { decodeText, readText } from '../../../src/formats/files/text.js';
import { inputJson } from '../../../src/formats/files/values.js';
import { readVariableFile } from '../../../src/formats/files/variables.js';
import { scratch, tools } from '../../support/tools.js';
import { folderWith, refusal } from '../module/tree.js';

const read = (name: string, content: string | Uint8Array) =>
  readVariableFile(join(folderWith({ [name]: content }), name));

async function json(name: string, content: string, type?: string): Promise<string> {
  const { a } = await read(name, content);
  return inputJson(a ?? { json: '"absent"' }, type, 'a');
}

describe('text', () => {
  const text = 'a = "Zoë 日本語 🌱"\nb = 1\n';
  const utf16 = (bom: string) => Buffer.from(bom + text.replaceAll('\n', '\r\n'), 'utf16le');

  it.each([
    ['UTF-8 with a BOM', Buffer.from(`\uFEFF${text}`)],
    ['UTF-16LE with a BOM', utf16('\uFEFF')],
    ['UTF-16LE', utf16('')],
    ['UTF-16BE with a BOM', utf16('\uFEFF').swap16()],
    ['UTF-16BE', utf16('').swap16()],
  ])('decodes %s', (_, bytes) => expect(decodeText(bytes, 'f')).toBe(text));

  it('refuses another encoding at its first bad line', () => {
    expect(() => decodeText(Buffer.from('a\nZoë', 'latin1'), 'f')).toThrow(/f, line 2.*Save the file as UTF-8/);
  });

  it('names a missing file, a folder and a file that is too large', async () => {
    const dir = folderWith({ big: 'x'.repeat(11) });
    const options = { limit: 10, what: 'state' };
    expect(await refusal(readText(join(dir, 'no'), options))).toMatch(/state .*no does not exist/);
    expect(await refusal(readText(dir, options))).toMatch(/is a folder/);
    expect(await refusal(readText(join(dir, 'big'), options))).toMatch(/larger than the limit/);
  });

  it.each(['a = 1', 'a: 1', '{"a": 1}'])('reads %s from a pipe with no extension', async (content) => {
    const pipe = join(scratch(), 'pipe');
    execFileSync('mkfifo', [pipe]);
    const [{ a }] = await Promise.all([readVariableFile(pipe), writeFile(pipe, content)]);
    expect(a && (await inputJson(a, 'number', 'a'))).toBe('1');
  });
});

describe('variable files', () => {
  it('reads HCL strings exactly as the engine does', async () => {
    const long = 'x'.repeat(2000);
    const content = [
      String.raw`a = ["\n\t\"\\\u00e9\U0001F331", "$$ $$${'{'}x} %%{y} $${'$'}{z} 100% #no //no", "\\n", -1.5, 007, (1),`,
      `"${long}\\n$\${a}", { for_ = 1, "é" : true, 3 = null, /* c */ null = "" },`,
      '<<EOT\n  kept \\n "q" $${x} # [\n\nEOT\n,',
      '<<-EOT\n    one\n\n  \n      two\n    EOT\n,',
      `<<-EOT\n\t${long}\n\t\tb\n\tEOT\n,`,
      '<<EOT\nEOT\n]',
      `for = <<EOT\n${long}\nEOT\n`,
    ].join('\n');
    const dir = folderWith({ 'main.tf': 'variable "a" {}\nvariable "for" {}', 'terraform.tfvars': content });
    const input = 'base64encode(jsonencode(var))'.replace('var', '[var.a, var.for]');
    const { stdout } = await execa(tools.tofu, ['console'], { cwd: dir, input, env: tools.env, extendEnv: false });
    const ours = Object.values(await readVariableFile(join(dir, 'terraform.tfvars')));
    expect(ours.map((value) => 'json' in value && JSON.parse(value.json))).toEqual(
      JSON.parse(Buffer.from(JSON.parse(stdout), 'base64').toString()),
    );
  });

  it('reads JSON with comments and trailing commas, under any name', async () => {
    const content = '// c\n{ /* "a": 2 */ "//": "note",\n\t"a": ["//x", "/*,]", 1.10,], # c\n}';
    expect(await read('my vars.TFVARS.JSON', content)).toEqual({ a: { json: '["//x","/*,]",1.10]' } });
  });

  it.each([
    ['v.json', '{"__proto__": {"constructor": 1, "__proto__": 2}}'],
    ['v.yaml', '__proto__: {constructor: 1, __proto__: 2}'],
    ['v.tfvars', '__proto__ = {constructor = 1, __proto__ = 2}'],
  ])('takes __proto__ as a key in %s', async (name, content) => {
    const values = Object.entries(await read(name, content));
    expect(
      await Promise.all(values.map(async ([key, value]) => [key, await inputJson(value, undefined, key)])),
    ).toEqual([['__proto__', '{"constructor":1,"__proto__":2}']]);
  });

  it.each(['v.json', 'v.yaml', 'v.tfvars'])('finds nothing in %s when it holds only a comment', async (name) => {
    expect(await read(name, '# nothing yet\n')).toEqual({});
  });

  it.each([
    ['a: 007', 'string', '"007"'],
    ['a: 007', 'number', '7'],
    ['a: 1.10', 'string', '"1.10"'],
    ['a: 0x1F', 'number', '31'],
    ['a: NO', 'bool', 'false'],
    ['a: [NO, 007, 7, true, "7", ~, 2024-01-02]', undefined, '["NO","007",7,true,"7",null,"2024-01-02"]'],
    ['a: {x: 01, y: [01]}', 'object({x = string, y = optional(set(number), [])})', '{"x":"01","y":[1]}'],
    ['a: !!str 12', undefined, '"12"'],
    ['---\nb: &b {x: 1, y: 2}\na: {y: 3, <<: *b}\n---\n', undefined, '{"y":3,"x":1}'],
    ['a:\n\tb:\n\t\t- 1', undefined, '{"b":[1]}'],
    ['a: ["\\u0085\\x7f\\u2028 ", 1]', undefined, '["\u0085\x7f\u2028 ",1]'],
  ])('reads the YAML %j as %s', async (content, type, expected) => {
    expect(await json('v.yml', content, type)).toBe(expected);
  });

  it.each([
    ['v.tfvars', 'a = "hunter2"\n\na = "hunter2"', /line 3: "a" is set twice, first on line 1/],
    ['v.tfvars', 'a = {\nhunter2 = 1\n"hunter2" = 1\n}', /line 3: a key is set twice/],
    ['v.json', '{"a": 1,\n"\\u0061": 1}', /line 2: "a" is set twice/],
    ['v.json', '{"a": [{"hunter2": 1,\n"hunter2": 1}]}', /line 2: a key is set twice/],
    ['v.yaml', 'a:\n  hunter2: 1\n  hunter2: 2', /line 3: a key is set twice/],
    ['v.tfvars', 'b = 1\na = "hunter2', /line 2: this is not valid HCL/],
    ['v.tfvars', 'b = 1\na = hunter2', /line 2: this is not a literal value/],
    ['v.tfvars', 'a = "${hunter2}!"', /line 1: this is not a literal value/],
    ['v.tfvars', `a = <<E\n${'x\n'.repeat(1000)}E\nb = hunter2`, /line 1003/],
    ['v.json', '{\n"a": hunter2}', /line 2: this is not valid JSON/],
    ['v.yaml', 'b: 1\na: "hunter2\\q"', /line 2: this is not valid YAML/],
    ['v.yaml', 'a: *hunter2', /line 1: this alias has no anchor/],
    ['v.yaml', 'a: !hunter2', /line 1: this YAML tag/],
    ['v.yaml', 'a: 1\n---\na: hunter2', /line 2: a second YAML document/],
    ['v.yaml', '- hunter2', /does not map names to values/],
  ])('says where %s is broken, and quotes no value (%#)', async (name, content, expected) => {
    const message = await refusal(read(name, content));
    expect(message).toContain(name);
    expect(message).toMatch(expected);
    expect(message).not.toContain('hunter2');
  });

  it.each([
    ['v.json', '{"a":'],
    ['v.yaml', 'a: '],
    ['v.tfvars', 'a = '],
  ])('refuses deep nesting in %s', async (name, start) => {
    expect(await refusal(read(name, start + '['.repeat(1e6)))).toMatch(/nested more than 64/);
  });

  it('refuses alias bombs and alias cycles', async () => {
    const levels = Array.from({ length: 20 }, (_, n) => `l${n + 1}: &l${n + 1} [${`*l${n}, `.repeat(9)}]`);
    expect(await refusal(read('v.yaml', ['l0: &l0 x', ...levels].join('\n')))).toMatch(/aliases expanded/);
    expect(await refusal(read('v.yaml', 'a: &a [*a]'))).toMatch(/nested more than/);
  });

  const big = 'some "text" of a line\n'.repeat(500_000);
  it.each([
    ['v.json', () => JSON.stringify({ a: big })],
    ['v.tfvars', () => `a = ${JSON.stringify(big)}`],
    ['heredoc.tfvars', () => `a = <<EOT\n${big}EOT\n`],
    ['v.yaml', () => `a: |\n${big.replace(/^(?=.)/gm, '  ')}`],
  ])('reads a 10 MB value from %s', { timeout: 30_000 }, async (name, content) => {
    expect((await json(name, content(), 'string')) === JSON.stringify(big)).toBe(true);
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
