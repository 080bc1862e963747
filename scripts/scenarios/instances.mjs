// The lives of single instances, for the recorded store. Each leaves its instance in another condition.
import { deepEqual, ok, rejects } from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../bench/rig.mjs';
import { becomes, MODULE, sweep, yes } from './stage.mjs';

/** @import { Instance } from '#dist/index.js' */
/** @import { Lives, Stage } from './stage.mjs' */

const SECRETIVE = `variable "password" { sensitive = true }
resource "terraform_data" "page" { input = [file("page.html"), var.password] }
output "password" {
  value     = var.password
  sensitive = true
}`;

/** @param {Instance} instance @param {Stage} stage */
async function interrupt(instance, { heldApply }) {
  const held = await heldApply(instance);
  await instance.cancel({ force: true });
  held.release();
}

/** @type {Lives} */
export const INSTANCES = {
  async kept(instance, rig, { module }) {
    const { planId } = await instance.plan({ module, settings: { labels: { tier: 'prod' } } });
    await instance.approve(planId, { reason: 'It is the first.' });
    await instance.apply({ inputs: { value: 'two' } });
    await instance.refresh();
    await instance.state.restore(1);
    await instance.state.push(await instance.state.pull());
    await instance.reject((await instance.plan()).planId);
    await instance.set({ protect: true });
    await instance.plan({ inputs: { value: 'pending' } });
    await rig.tempeh.schedules.set('daily', { every: '1d', instance: 'kept' });
    await sweep(rig, 'daily', 'recorded-sweep');
  },

  interrupted: (instance, _, stage) => interrupt(instance, stage),

  async recovered(instance, _, stage) {
    await interrupt(instance, stage);
    await instance.recover({ retry: true });
    await instance.set({ ttl: '1s' });
    await becomes(instance, 'destroyed');
  },

  async failed(instance, _, { module }) {
    await rejects(instance.apply({ module, inputs: { script: 'exit 1' } }), { code: 'engine' });
    await instance.forget();
  },

  async rolled(instance, { tempeh }, { module }) {
    const labels = { rolled: 'yes' };
    await instance.apply({ module, settings: { labels } });
    ok((await tempeh.rollout({ labels, inputs: { value: 'rolled' }, confirm: yes })).ok);
  },

  async edited(instance, _, { module }) {
    await instance.apply({ module });
    await instance.state.taint('terraform_data.value', { confirm: yes });
    await instance.state.untaint('terraform_data.value');
    await instance.state.mv('terraform_data.step', 'terraform_data.moved');
    await instance.set({ protect: true });
    await rejects(instance.state.rm('terraform_data.moved'), { code: 'refused' });
    await instance.set({ protectExcept: ['terraform_data.moved'] });
    await instance.state.rm('terraform_data.moved');
  },

  async reverted(instance, _, { folderOf }) {
    const module = folderOf('pages', { 'main.tf': SECRETIVE, 'page.html': 'one' });
    const spec = { module, secrets: { password: 'throwaway-password' }, env: { THROWAWAY: 'throwaway-variable' } };
    await instance.apply(spec);
    folderOf('pages', { 'page.html': 'two' });
    await instance.apply(spec);
    await instance.rollback();
  },

  async checked(instance, rig, { module }) {
    await instance.apply({ module });
    deepEqual([(await instance.check()).quick, (await instance.check()).quick], [false, true]);
    await rig.tempeh.schedules.set('quickly', { cron: '0 0 1 1 *', timeZone: 'Europe/Paris', instance: 'checked' });
    await sweep(rig, 'quickly', 'quick-sweep');
    ok((await rig.tempeh.schedules.list()).find(({ id }) => id === 'quickly')?.lastSweep?.quick);
    await rig.tempeh.schedules.set('removed', { every: '300d', labels: { tier: 'prod' } });
    await rig.tempeh.schedules.remove('removed');
  },

  async adopted(instance, { env, tempeh }, { moduleOf, folderOf }) {
    const root = moduleOf('plain', MODULE);
    await run('tofu', ['apply', '-auto-approve'], env, root);
    const state = readFileSync(join(root, 'terraform.tfstate'), 'utf8');
    const file = join(folderOf('adoption', { 'states/adopted.tfstate': state }), 'tempeh.yaml');
    /** @param {string} name @param {string} value */
    const list = (name, value) =>
      writeFileSync(file, JSON.stringify({ instances: { [name]: { module: '../module', inputs: { value } } } }));
    list('adopted', 'one');
    ok((await tempeh.adopt({ file, states: join(file, '../states') })).ok);
    await instance.forget();
    list('renamed', 'two');
    ok((await tempeh.adopt({ file, names: ['renamed'], fromInstance: 'adopted' })).ok);
  },

  async repaired(instance, { home }, { module }) {
    await instance.apply({ module, settings: { ttl: '300d', onDrift: 'heal', onDoubt: 'retry', timeout: '2h' } });
    const records = join(home, 'store/records/repaired');
    for (const revision of readdirSync(records)) writeFileSync(join(records, revision), 'damaged');
    await instance.recover();
  },

  async lent(instance, _, { module, dir }) {
    await instance.apply({ module });
    await instance.export(join(dir, 'lent'), { checkOut: true });
  },
};
