// What a team leaves in the recorded store: approvals, a plan pool, tokens, sessions and a server's receipts.
import { equal, ok, rejects } from 'node:assert/strict';
import { authApi } from '#dist/client/auth-api.js';
import { Tempeh } from '#dist/index.js';
import { scratch } from '../../bench/rig.mjs';
import { actAs } from './stage.mjs';

/** @import { Rig } from '../../bench/rig.mjs' */
/** @import { Stage } from './stage.mjs' */

/** It leaves a plan with one approval of two. @param {Rig} rig @param {Stage} stage */
export async function playApprovedPlans(rig, { module }) {
  const instance = rig.tempeh.instance('half-approved');
  /** @param {string} person @param {string} planId */
  const approve = (person, planId) => actAs(rig, person, (tempeh) => tempeh.instance(instance.name).approve(planId));
  const first = await instance.plan({ module, settings: { approvals: 2 } });
  await rejects(instance.approve(first.planId), { code: 'refused' });
  for (const person of ['ann', 'bob']) await approve(person, first.planId);
  await instance.refresh();
  await rejects(instance.refresh({ env: { THROWAWAY: 'throwaway-variable' } }), { code: 'refused' });
  await rejects(instance.apply({ inputs: { value: 'approved' } }), { code: 'refused' });
  const planId = (await instance.pendingPlan())?.planId;
  ok(planId);
  equal((await approve('ann', planId)).approvals?.missing, 1);
}

/** It leaves a run with one approval of two. @param {Rig} rig @param {Stage} stage */
export async function playApprovedRuns(rig, { module }) {
  const { tempeh } = rig;
  const labels = { guarded: 'yes' };
  await tempeh.instance('guarded').apply({ module, settings: { labels } });
  await tempeh.instance('guarded').set({ approvals: 2 });
  /** @param {string} value @param {string[]} people */
  async function rollOut(value, people) {
    const { id } = await tempeh.rollout({ labels, inputs: { value }, awaitApproval: true, detach: true });
    for (const person of people) await actAs(rig, person, (theirs) => theirs.run(id).approve());
    return tempeh.run(id);
  }
  ok((await (await rollOut('two', ['ann', 'bob'])).watch()).ok);
  equal((await (await rollOut('three', ['ann'])).status()).status, 'awaiting-approval');
}

/** @param {Rig} rig @param {Stage} stage */
export async function playPlanPool(rig, { module }) {
  const planner = await rig.startWorker({ TEMPEH_WORK_DIR: scratch() }, ['--pool', 'reading']);
  await rig.tempeh.instance('pooled').apply({ module, settings: { planPool: 'reading' } });
  await planner.kill('SIGTERM');
}

/** Returns credentials that open only this store: those of `ci`, and those that are spent. @param {Rig} rig */
export async function playServer(rig) {
  const { tokens } = rig.tempeh;
  const { url, env } = await rig.serve();
  const remote = await Tempeh.connect({ env });
  await remote.instance('checked').set({ labels: { through: 'server' } });
  await remote.instance('rolled').refresh({ reason: 'It came through the server.' });
  await remote.close();

  const revoked = await tokens.create('ci', { role: 'admin' });
  await tokens.revoke('ci');
  const { token } = await tokens.create('ci', { role: 'planner', labels: { of: 'shop' }, pools: ['reading'] });
  const expired = await tokens.create('expired', { role: 'viewer', expires: '1s' });
  const auth = authApi(url, env);
  const [session, ended] = [await auth.withToken(token), await auth.withToken(token)];
  await auth.signOut(ended.token);
  return { live: [token, session.token], dead: [revoked.token, expired.token, ended.token] };
}
