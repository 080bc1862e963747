import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunReport } from '../../../dist/index.js';
import { folderWith } from '../../support/world.js';

/**
 * A new `release` replaces `terraform_data.app`, which writes a line to the ledger. It then waits while the file
 * `hold-NAME` exists, and fails if the release is `bad`.
 */
const APP = `
variable "name" { type = string }
variable "dir" { type = string }
variable "release" { default = "1" }
variable "note" { default = "" }
variable "extra" { default = false }
variable "upstream" {
  type    = any
  default = null
}
resource "terraform_data" "app" {
  triggers_replace = var.release
  provisioner "local-exec" {
    working_dir = var.dir
    command     = "echo \${var.name}@\${var.release} >> ledger; while [ -e hold-\${var.name} ]; do sleep 0.05; done; [ \${var.release} != bad ]"
  }
}
resource "terraform_data" "note" { input = [var.note, var.upstream] }
resource "terraform_data" "extra" {
  count            = var.extra ? 1 : 0
  triggers_replace = var.release
}
output "id" { value = terraform_data.app.id }
output "big" { value = 9007199254740993 }
output "upstream" {
  value     = var.upstream
  sensitive = true
}
output "token" {
  value     = "token-of-\${var.name}-x7q"
  sensitive = true
}
`;

/** A folder with that module, and a manifest whose rows are given as YAML, by name. */
export function fleetOf(rows: Record<string, string>, labels = '{}') {
  const dir = folderWith({ 'app/main.tf': APP });
  const file = join(dir, 'tempeh.yaml');
  const write = (next: Record<string, string>) => {
    const lines = Object.entries(next).map(([name, row]) => {
      const named = row.includes('inputs: {')
        ? row.replace('inputs: {', `inputs: { name: ${name},`)
        : [`inputs: { name: ${name} }`, row].filter(Boolean).join(', ');
      return `  ${name}: { ${named} }\n`;
    });
    writeFileSync(
      file,
      `defaults: { module: ./app, labels: ${labels}, inputs: { dir: ${dir} } }\ninstances:\n${lines.join('')}`,
    );
  };
  write(rows);
  const ledger = () =>
    existsSync(join(dir, 'ledger')) ? readFileSync(join(dir, 'ledger'), 'utf8').trim().split('\n') : [];
  return {
    dir,
    file,
    write,
    ledger,
    hold: (name: string) => join(folderWith({ [`hold-${name}`]: '' }, dir), `hold-${name}`),
  };
}

export const outcomesOf = ({ instances }: RunReport) =>
  Object.fromEntries(instances.map(({ name, outcome }) => [name, outcome]));
