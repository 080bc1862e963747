import { describe, expect, test } from 'vitest';
import { renderDiagnostics } from '../../src/formats/diagnostics.js';
import { Secrets } from '../../src/model/secrets.js';
import { ENGINES } from '../support/tools.js';
import { MODULE_DIR, Sandbox } from './plan/sandbox.js';

async function diagnosticsOf(box: Sandbox, ...args: string[]) {
  return (await box.events('apply', '-auto-approve', ...args)).flatMap(({ diagnostic }) => diagnostic ?? []);
}

describe.concurrent.each(ENGINES)('diagnostics of %s', (engine) => {
  test("name the user's file, line and address, without secrets or warnings about wrapping", async () => {
    const box = new Sandbox(engine).module(`terraform {
  backend "local" {}
}
locals { word = "given-secret" }
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo \${local.word} said; exit 3" }
}`);
    const diagnostics = await diagnosticsOf(await box.init(), '-target=module.app.terraform_data.a');
    const text = renderDiagnostics(diagnostics, { ...box.view('given-secret'), moduleDir: MODULE_DIR });
    expect(text).toContain('  with terraform_data.a,\n  on main.tf line 6, in resource "terraform_data" "a":\n   6: ');
    expect(text).toContain('(redacted) said');
    expect(text).not.toMatch(/given-secret|Warning/);

    const withheld = renderDiagnostics(diagnostics, { ...box.view(), moduleDir: MODULE_DIR, suppressed: true });
    expect(withheld).toContain('failed with exit status 3');
    expect(withheld).not.toMatch(/given-secret|said/);
  });

  test('never quote a variable file, as JSON or as plain text', async () => {
    const box = new Sandbox(engine, 'root')
      .module('variable "n" { type = number }\nvariable "token" {}')
      .write('terraform.tfvars.json', '{"token": "unheard-of", "n": oops}');
    const view = { ...box.view(), moduleDir: '' };
    const stderr = await box.run('plan').catch((error) => error.stderr);
    expect(stderr).toContain('unheard-of');
    for (const text of [renderDiagnostics(await diagnosticsOf(box), view), renderDiagnostics([], view, stderr)]) {
      expect(text).toContain('on terraform.tfvars.json line 1');
      expect(text).not.toContain('unheard-of');
    }
  });
});

test('generated files go unnamed, siblings are relative, and control characters are escaped', () => {
  const at = (filename: string, code: string) => ({
    severity: 'error' as const,
    summary: 'Bad\u0008',
    range: { filename, start: { line: 2 } },
    snippet: { code },
  });
  const text = renderDiagnostics([at('zz_tempeh_override.tf.json', 'generated'), at('_/common/tempeh.tf', 'x = 1')], {
    secrets: new Secrets(),
    moduleDir: '_/module',
  });
  expect(text).toBe('Error: Bad\\u0008\n\nError: Bad\\u0008\n\n  on ../common/tempeh.tf line 2:\n   2: x = 1');
});

test("the wrapping root is not passed off as the user's file of the same name", () => {
  const snippet = { code: '  "x": "${var.x}"', values: [{ traversal: 'var.x', statement: 'is 1' }] };
  const range = { filename: 'main.tf.json', start: { line: 9 } };
  const render = (moduleDir: string) =>
    renderDiagnostics([{ severity: 'error', summary: 'Bad', range, snippet }], { secrets: new Secrets(), moduleDir });
  expect(render('_/module')).toMatch(
    /^Error: Bad\n\n {2}in the root module that Tempeh writes:\n +"x": .*var.x is 1$/s,
  );
  expect(render('')).toContain('on main.tf.json line 9:');
});
