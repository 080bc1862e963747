import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findOwnInput } from '../../../src/engine/quick/own-inputs.js';
import { scratch } from '../../support/tools.js';

function ownInputOf(text: string, name = 'main.tf') {
  const workdir = scratch();
  const cwd = join(workdir, 'root');
  mkdirSync(cwd);
  const files = {
    [name]: text,
    'plain.txt': 'file("/etc/hosts")',
    'a.tpl': 'Hello ${name}',
    'b.tpl': '${file("/etc/hosts")}',
  };
  for (const [path, content] of Object.entries(files)) writeFileSync(join(cwd, path), content);
  symlinkSync(scratch(), join(cwd, 'away'));
  return findOwnInput({ cwd }, workdir);
}

test.each([
  'a = file("${path.module}/plain.txt")',
  'a = filesha256("plain.txt")',
  'a = fileexists("${path.root}/../absent")',
  'a = fileset(path.module, "**/*.txt")',
  'a = templatefile("${path.module}/a.tpl", { name = var.timestamp })',
  'resource "local_file" "uuid" {}\n# Call timestamp() or file(x) here.\n  description = "A file (optional)"',
])('%s has no input of its own', async (text) => {
  expect(await ownInputOf(text)).toBeUndefined();
});

test.each([
  ['a = timestamp()', 'clock'],
  ['a = <<-END\n# ${plantimestamp ()}\nEND', 'clock'],
  ['a = core::uuid /* new */ ()', 'random'],
  ['a = templatestring(local.text, {})', 'template'],
  ['a = path.cwd', 'own paths'],
  ['data "terraform_remote_state" "a" {}', 'terraform_remote_state'],
  ['a = 1-file("/etc/hosts")', 'outside'],
  ['a = file("~/.ssh/id.pub")', 'outside'],
  ['a = file(var.path)', 'outside'],
  ['a = file("${path.module}/${var.name}")', 'outside'],
  ['a = file("${path.module}/../../elsewhere")', 'outside'],
  ['a = fileexists("away/not-yet")', 'outside'],
  ['a = fileset("away", "*")', 'outside'],
  ['a = file("away/../x")', 'outside'],
  ['a = fileset(path.module, "../../*")', 'outside'],
  ['a = templatefile("b.tpl", {})', 'outside'],
  ['description = "${file(var.path)}"', 'outside'],
])('%s has one', async (text, kind) => {
  expect(await ownInputOf(text)).toContain(kind);
});

test('so has a JSON file that spells a function with escapes', async () => {
  expect(await ownInputOf('{"locals": {"a": "${\\u0074imestamp()}"}}', 'main.tf.json')).toContain('clock');
  expect(await ownInputOf('{"locals": {"a": "${\\ntimestamp\\t()}"}}', 'main.tf.json')).toContain('clock');
});
