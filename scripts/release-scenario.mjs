// What record-release.mjs records: every workflow, down as many of its paths as is quick.
import { ok, rejects } from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../bench/support.mjs';

/** @import { Instance, Tempeh } from '#dist/index.js' */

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

/** @param {import('../bench/rig.mjs').Rig} rig @param {string} dir */
export async function playScenario({ tempeh, temporal }, dir) {
  const module = join(dir, 'module');
  mkdirSync(module);
  writeFileSync(join(module, 'main.tf'), MODULE);

  /** @param {Instance} instance */
  async function kept(instance) {
    const { planId } = await instance.plan({ module, settings: { labels: { tier: 'prod' } } });
    await instance.approve(planId);
    await instance.apply({ inputs: { value: 'two' } });
    await instance.refresh();
    await instance.state.restore(1);
    await instance.state.push(await instance.state.pull());
    await instance.reject((await instance.plan()).planId);
    await instance.set({ protect: true });
    await instance.plan({ inputs: { value: 'pending' } });
  }

  /** @param {Instance} instance */
  async function interrupt(instance) {
    const hold = join(dir, instance.name);
    writeFileSync(hold, '');
    await instance.apply({ module, inputs: { hold }, detach: true });
    await until('the provisioner runs', () => existsSync(`${hold}.reached`));
    await instance.cancel({ force: true });
    rmSync(hold);
  }

  /** @param {Instance} instance */
  async function recovered(instance) {
    await interrupt(instance);
    await instance.recover({ retry: true });
    await instance.set({ ttl: '1s' });
    await until('it has expired', async () => (await instance.status()).status === 'destroyed');
  }

  /** @param {Instance} instance */
  async function failed(instance) {
    await rejects(instance.apply({ module, inputs: { script: 'exit 1' } }), { code: 'engine' });
    await instance.forget();
  }

  /** @param {Instance} instance */
  async function rolled(instance) {
    const labels = { rolled: 'yes' };
    await instance.apply({ module, settings: { labels } });
    ok((await tempeh.rollout({ labels, inputs: { value: 'rolled' }, confirm: async () => true })).ok);
  }

  const lives = { kept, interrupted: interrupt, recovered, failed, rolled };
  await Promise.all(Object.entries(lives).map(([name, live]) => live(tempeh.instance(name))));
  await tempeh.schedules.set('daily', { every: '1d', instance: 'kept' });
  const sweep = { taskQueue: 'tempeh', workflowId: 'recorded-sweep', args: [{ schedule: 'daily' }] };
  await temporal.workflow.execute('scheduledRefresh', sweep);
  await temporal.workflow.execute('whichStore', { taskQueue: 'tempeh', workflowId: 'tempeh-which-store/recorded' });
}

/** What a store tells through the library, as plain data. @param {Tempeh} tempeh */
export async function readEverything(tempeh) {
  /** @type {Record<string, object>} */
  const instances = {};
  for (const { name } of await tempeh.list()) {
    const instance = tempeh.instance(name);
    const history = await instance.history();
    const states = await Promise.all(history.map(({ version }) => instance.state.pull({ version })));
    const { status, stateVersion, labels, protect, inDoubt } = await instance.status();
    instances[name] = {
      ...{ status, stateVersion, labels, protect, inDoubt },
      outputs: await instance.outputs(),
      versions: history.map(({ version, serial, at, by, why }) => `${version} ${serial} ${at} ${by} ${why}`),
      states: states.map((state) => createHash('sha256').update(state).digest('hex')),
      pending: (await instance.pendingPlan())?.changes.map(({ action, address }) => `${action} ${address}`) ?? null,
      log: (await instance.logs()).map(({ type }) => type).join(),
    };
  }
  const runs = (await tempeh.runs()).map(({ id, kind, status }) => `${id} ${kind} ${status}`);
  const schedules = (await tempeh.schedules.list()).map(({ id, every, lastSweep }) => ({ id, every, lastSweep }));
  return { instances, runs, schedules };
}
