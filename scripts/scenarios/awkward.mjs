// Requests that come at an awkward moment, and lives that need a provider. Only their histories are recorded.
import { equal, ok } from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../bench/rig.mjs';
import { until } from '../../bench/support.mjs';
import { becomes, MODULE, sweep, whatever, yes } from './stage.mjs';

/** @import { Rig } from '../../bench/rig.mjs' */
/** @import { Lives } from './stage.mjs' */

const FILE = `variable "path" {}
resource "local_file" "note" {
  filename = var.path
  content  = "kept"
}`;
const SLEEPER = 'resource "time_sleep" "long" { create_duration = "1h" }';
const REPLACED = 'variable "value" {}\nresource "terraform_data" "db" { triggers_replace = var.value }';

/** @param {Rig} rig @param {string} instance @param {number} round */
async function sweepOne(rig, instance, round) {
  await rig.tempeh.schedules.set(instance, { every: '300d', instance });
  await sweep(rig, instance, `sweep-${instance}-${round}`);
}

/** @type {Lives} */
export const AWKWARD = {
  async adopted(instance, { env }, { moduleOf }) {
    const root = moduleOf('plain', MODULE);
    await run('tofu', ['apply', '-auto-approve'], env, root);
    const state = readFileSync(join(root, 'terraform.tfstate'));
    const { plan } = await instance.adopt({ module: root, state, inputs: { value: 'two' } });
    ok(plan.planId);
    await instance.approve(plan.planId);
  },

  async lent(instance, _, { dir, module }) {
    await instance.apply({ module });
    const { stateFile } = await instance.export(join(dir, 'lent-1'), { checkOut: true });
    await instance.state.push(readFileSync(stateFile));
    await instance.export(join(dir, 'lent-2'), { checkOut: true });
    equal((await instance.cancel()).cancelled, 'check-out');
  },

  async healed(instance, rig, { dir, moduleOf }) {
    const path = join(dir, 'note');
    await instance.apply({ module: moduleOf('file', FILE), inputs: { path }, settings: { onDrift: 'heal' } });
    rmSync(path);
    await sweepOne(rig, instance.name, 1);
    ok(existsSync(path));
    await sweepOne(rig, instance.name, 2);
    rmSync(path);
    await instance.refresh();
  },

  async moved(instance, rig, { dir, moduleOf }) {
    const path = join(dir, 'moved');
    await instance.apply({ module: moduleOf('file', FILE), inputs: { path } });
    await instance.check();
    ok((await instance.check()).quick);
    rmSync(path);
    await sweepOne(rig, instance.name, 1);
    equal((await instance.status()).status, 'drifted');
  },

  async expired(instance, _, { module }) {
    await instance.apply({ module, settings: { ttl: '4s' } });
    await becomes(instance, 'destroyed');
  },

  async reprieved(instance, _, { module, hold }) {
    await instance.apply({ module });
    const planning = hold('reprieved.plan');
    await instance.set({ ttl: '1s' });
    await planning.reached();
    await instance.set({ ttl: '1h' });
    planning.release();
    await until('its expiry has ended', async () => !(await instance.status()).operation);
  },

  async guarded(instance, _, { module, hold }) {
    await instance.apply({ module });
    const planning = hold('guarded.plan');
    const destroying = whatever(instance.destroy());
    await planning.reached();
    await instance.set({ protect: true });
    planning.release();
    await destroying;
  },

  async stopped(instance, _, { moduleOf }) {
    await instance.apply({ module: moduleOf('sleeper', SLEEPER), detach: true });
    const begun = async () => (await instance.logs().catch(() => [])).some(({ type }) => type === 'progress');
    await until('its create has begun', begun);
    const queued = await instance.apply({ detach: true });
    await instance.cancel({ operationId: queued.operationId });
    await instance.cancel();
    await instance.plan();
    await whatever(instance.destroy());
  },

  async raw(instance, { temporal }, { module }) {
    const { planId } = await instance.plan({ module });
    const request = { id: 'raw', kind: 'approve', planId, preview: true };
    await whatever(temporal.workflow.getHandle('tempeh/raw').executeUpdate('submit', { args: [request] }));
    await instance.refresh();
  },

  async called(instance, { tempeh, temporal }, { module, heldApply }) {
    await instance.apply({ module });
    await temporal.workflow.getHandle('tempeh/called').cancel();
    const held = await heldApply(tempeh.instance('called-busy'));
    await temporal.workflow.getHandle('tempeh/called-busy').cancel();
    held.release();
    await whatever(instance.refresh());
  },

  async listed(_, { tempeh }, { dir, moduleOf }) {
    const file = join(dir, 'tempeh.yaml');
    moduleOf('replaced', REPLACED);
    for (const value of ['one', 'two', 'one']) {
      const rows = { held: { protect: true }, free: {} };
      writeFileSync(file, JSON.stringify({ defaults: { module: './replaced', inputs: { value } }, instances: rows }));
      await tempeh.up({ file, ...(value === 'one' && { confirm: yes }) });
    }
    await tempeh.down({ file, confirm: async () => false });
  },

  async paused(_, { tempeh }, { module, hold }) {
    const labels = { paused: 'yes' };
    for (const name of ['wave-1', 'wave-2']) await tempeh.instance(name).apply({ module, settings: { labels } });
    for (const end of /** @type {const} */ (['resume', 'cancel'])) {
      const held = hold(`paused.${end}`);
      const change = { labels, inputs: { hold: held.path }, replace: ['terraform_data.step'] };
      const rollout = tempeh.run((await tempeh.rollout({ ...change, detach: true })).id);
      await held.reached();
      await rollout.pause();
      held.release();
      await until('its first wave is done', async () => (await rollout.status()).instances[0]?.outcome === 'applied');
      await rollout[end]();
      await rollout.watch();
    }
  },
};
