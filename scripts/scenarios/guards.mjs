// The paths on which a workflow turns something away. Only their histories are recorded.
import { ok, rejects } from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runWorkflowId } from '#dist/model/fleet/run.js';
import { until } from '../../bench/support.mjs';
import { actAs, becomes, sweep } from './stage.mjs';

/** @import { Rig } from '../../bench/rig.mjs' */
/** @import { Lives } from './stage.mjs' */

/**
 * Starts an instance's workflow as the run after one that gave way is started, and waits for its end.
 * @param {Rig} rig @param {string} name
 */
export function startCarried({ temporal }, name) {
  const args = [{ name, carried: { format: 1, queue: [], results: [], expiryRetryAt: 0 } }];
  return temporal.workflow.execute('moduleLifecycle', { taskQueue: 'tempeh', workflowId: `tempeh/${name}`, args });
}

/** @type {Lives} */
export const GUARDS = {
  async unsealed(instance, rig, { module }) {
    await instance.apply({ module });
    await instance.set({ approvals: 1 });
    const workflow = rig.temporal.workflow.getHandle('tempeh/unsealed');
    await rejects(workflow.executeUpdate('submit', { args: [{ id: 'raw', kind: 'refresh' }] }));
    await workflow.signal('newState', { id: 'raw-state', empty: true });
    await workflow.signal('withdraw', 'raw');
    await instance.refresh();
    await workflow.terminate();
    await rejects(startCarried(rig, instance.name));
  },

  async steered(instance, { tempeh, temporal }, { module }) {
    const labels = { steered: 'yes' };
    await instance.apply({ module, settings: { labels } });
    const baking = tempeh.run(
      (await tempeh.rollout({ labels, inputs: { value: 'two' }, bake: '1h', detach: true })).id,
    );
    await until('it bakes', async () => (await baking.status()).status === 'baking');
    await baking.cancel();
    await baking.watch();

    await instance.set({ approvals: 1 });
    const { id } = await tempeh.rollout({ labels, inputs: { value: 'three' }, awaitApproval: true, detach: true });
    await temporal.workflow.getHandle(runWorkflowId(id)).signal('approve', 0);
    await rejects(temporal.workflow.execute('rollout', { taskQueue: 'tempeh', workflowId: 'twin', args: [{ id }] }));
    await tempeh.run(id).cancel();
    await tempeh.run(id).watch();
  },

  async withdrawn(instance, { temporal }, { heldApply }) {
    const held = await heldApply(instance);
    const { operationId } = await instance.apply({ inputs: { value: 'two' }, detach: true });
    await temporal.workflow.getHandle('tempeh/withdrawn').signal('withdraw', operationId);
    held.release();
    await becomes(instance, 'ready');
  },

  async retried(instance, rig, { heldApply }) {
    const held = await heldApply(instance);
    await instance.set({ approvals: 1 });
    await instance.cancel({ force: true });
    held.release();
    await rejects(instance.recover({ retry: true }), { code: 'refused' });
    const planId = (await instance.pendingPlan())?.planId;
    ok(planId);
    await actAs(rig, 'ann', (tempeh) => tempeh.instance(instance.name).approve(planId));
  },

  async unswept(instance, rig, { module }) {
    const { name } = instance;
    await instance.apply({ module });
    await rig.tempeh.schedules.set(name, { every: '300d', instance: name });
    const revisions = join(rig.home, 'store/schedules', name, 'revisions');
    for (const revision of readdirSync(revisions)) writeFileSync(join(revisions, revision), 'damaged');
    await rejects(sweep(rig, name, 'failed-sweep'));
    await rig.tempeh.schedules.remove(name);
  },
};
