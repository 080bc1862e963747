import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { RunReport } from '../../../dist/index.js';
import { scratch } from '../../support/tools.js';
import { folderWith, type World } from '../../support/world.js';

export const BASE = `
variable "note" { default = "one" }
resource "terraform_data" "net" { input = "net-\${var.note}" }
output "id" { value = terraform_data.net.output }
output "note" { value = var.note }
`;

/**
 * A new `size` updates `app` in place, and a new `net` replaces `db`. Its check fails at the size `bad`, and while
 * the file `sick-NAME` exists. Its provisioner notes each new `db`, and fails while `broken-NAME` exists.
 */
export const TENANT = `
variable "name" { type = string }
variable "dir" { type = string }
variable "size" { default = "small" }
variable "net" { default = "none" }
variable "token" { default = "" }
variable "password" { default = "" }
variable "extra" { default = false }
resource "terraform_data" "app" { input = { size = var.size, password = var.password } }
resource "terraform_data" "db" {
  triggers_replace = var.net
  provisioner "local-exec" {
    working_dir = var.dir
    command     = "echo \${var.name} >> ledger; while [ -e hold-\${var.name} ]; do sleep 0.05; done; [ ! -e broken-\${var.name} ]"
  }
}
resource "terraform_data" "extra" { count = var.extra ? 1 : 0 }
output "size" { value = var.size }
check "healthy" {
  assert {
    condition     = var.size != "bad" && !fileexists("\${var.dir}/sick-\${var.name}")
    error_message = "The app of \${var.name} answers 500."
  }
}
`;

type Row = { inputs?: object; [key: string]: unknown };

/** A repository with those modules and a manifest. A row is a tenant unless it names a module. */
export function repoOf(world: World, name: string, rows: Record<string, Row>, top: object = {}) {
  const dir = scratch();
  const root = folderWith({ 'base/main.tf': BASE, 'tenant/main.tf': TENANT });
  const file = join(root, 'tempeh.yaml');
  /** Lays `changes` over the rows as they first were. */
  const write = (changes: Record<string, Row> = {}) => {
    const instances = Object.keys({ ...rows, ...changes }).map((key) => {
      const row = { ...rows[key], ...changes[key] };
      const inputs = { ...rows[key]?.inputs, ...changes[key]?.inputs };
      return [
        key,
        row.module ? { ...row, inputs } : { ...row, module: './tenant', inputs: { name: key, dir, ...inputs } },
      ];
    });
    folderWith({ 'tempeh.yaml': stringify({ name, ...top, instances: Object.fromEntries(instances) }) }, root);
  };
  write();
  return {
    root,
    file,
    write,
    up: (options: object = {}) => world.tempeh.up({ file, ...options }),
    cli: (args: string[], env = {}) => world.cli(args, { cwd: root, env }),
    review: (saveAs: string, options: object = {}) => world.tempeh.up({ file, dryRun: true, saveAs, ...options }),
    /** The manifest of another checkout of the same files. */
    checkOut() {
      const copy = join(scratch(), 'elsewhere');
      cpSync(root, copy, { recursive: true });
      return join(copy, 'tempeh.yaml');
    },
    put: (flag: string) => void folderWith({ [flag]: '' }, dir),
    remove: (flag: string) => rmSync(join(dir, flag)),
    ledger: () => (existsSync(join(dir, 'ledger')) ? readFileSync(join(dir, 'ledger'), 'utf8').trim().split('\n') : []),
    sizeOf: async (instance: string) => (await world.tempeh.instance(instance).outputs()).size?.value,
  };
}

export const sized = (size: string, ...names: string[]) =>
  Object.fromEntries(names.map((name) => [name, { inputs: { size } }]));

export const reasonOf = ({ instances }: RunReport, name: string) => instances.find((one) => one.name === name)?.reason;
