// What the scenarios share: their module, their files, and the people who act in them.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Tempeh } from '#dist/index.js';
import { until } from '../../bench/support.mjs';

/** @import { Instance, SettingsOptions, Status } from '#dist/index.js' */
/** @import { Rig } from '../../bench/rig.mjs' */

/** @typedef {ReturnType<typeof stageIn>} Stage */
/** @typedef {Record<string, (instance: Instance, rig: Rig, stage: Stage) => Promise<void>>} Lives By instance. */

/** It needs no provider, so its pins hold on every platform. It waits only while the file `hold` exists. */
export const MODULE = `variable "value" { default = "one" }
variable "hold" { default = "" }
variable "script" { default = "true" }

resource "terraform_data" "value" { input = var.value }

resource "terraform_data" "step" {
  provisioner "local-exec" {
    command = "while [ -f '\${var.hold}' ]; do touch '\${var.hold}.reached'; sleep 0.1; done; \${var.script}"
  }
  depends_on = [terraform_data.value]
}

output "value" { value = terraform_data.value.output }
`;

export const yes = async () => true;

/** @param {Promise<unknown>} work */
export const whatever = (work) => work.catch(() => undefined);

/** @param {Instance} instance @param {Status} status */
export const becomes = (instance, status) =>
  until(`${instance.name} is ${status}`, async () => (await instance.status()).status === status);

/** @template T @param {Rig} rig @param {string} person @param {(tempeh: Tempeh) => Promise<T>} act */
export async function actAs({ env }, person, act) {
  const tempeh = await Tempeh.connect({ env: { ...env, TEMPEH_USER: person } });
  return act(tempeh).finally(() => tempeh.close());
}

/** Runs one sweep now. @param {Rig} rig @param {string} schedule @param {string} workflowId */
export const sweep = ({ temporal }, schedule, workflowId) =>
  temporal.workflow.execute('scheduledRefresh', { taskQueue: 'tempeh', workflowId, args: [{ schedule }] });

/** @param {string} dir An empty folder. */
export function stageIn(dir) {
  /** Returns the folder. @param {string} name @param {Record<string, string>} files */
  function folderOf(name, files) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(dir, name, path)), { recursive: true });
      writeFileSync(join(dir, name, path), text);
    }
    return join(dir, name);
  }

  /** @param {string} name @param {string} text */
  const moduleOf = (name, text) => folderOf(name, { 'main.tf': text });
  const module = moduleOf('module', MODULE);

  /** A file that keeps a provisioner, or the policy command, waiting. @param {string} name */
  function hold(name) {
    const path = join(dir, name);
    writeFileSync(path, '');
    const reached = () => until(`${name} is reached`, () => existsSync(`${path}.reached`));
    return { path, reached, release: () => rmSync(path) };
  }

  /** @param {Instance} instance @param {SettingsOptions} [settings] */
  async function heldApply(instance, settings) {
    const held = hold(`${instance.name}.apply`);
    await instance.apply({ module, inputs: { hold: held.path }, settings, detach: true });
    await held.reached();
    return held;
  }

  return { dir, module, folderOf, moduleOf, hold, heldApply };
}
