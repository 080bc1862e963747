import { existsSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from './tools.js';
import { folderWith, until } from './world.js';

export const plainModule = () =>
  folderWith({
    'main.tf': `variable "value" { default = "one" }
      resource "terraform_data" "a" { input = var.value }
      output "value" { value = terraform_data.a.output }`,
  });

/** A module whose apply stops halfway until `release`. Each run of its provisioner notes its environment in `dir`. */
export function heldModule() {
  const dir = scratch();
  const module = folderWith({
    'main.tf': `resource "terraform_data" "held" {
        provisioner "local-exec" {
          command = "env > ${dir}/run-$$; while [ -d ${dir} ] && [ ! -e ${dir}/go ]; do sleep 0.1; done"
        }
      }
      resource "terraform_data" "after" { depends_on = [terraform_data.held] }`,
  });
  const runs = () => readdirSync(dir).filter((name) => name.startsWith('run-'));
  return {
    dir,
    module,
    runs,
    reached: () => until('the apply is under way', () => runs().length > 0),
    release: () => writeFileSync(join(dir, 'go'), ''),
  };
}

/** Makes everything under a folder of a directory store this many days old. */
export function age(dir: string, days: number): void {
  const then = new Date(Date.now() - days * 86_400_000);
  for (const name of existsSync(dir) ? readdirSync(dir, { recursive: true }) : []) {
    try {
      utimesSync(join(dir, String(name)), then, then);
    } catch {
      // A running operation has just replaced it.
    }
  }
}
