// What record-release.mjs records: every workflow, down as many of its paths as is quick, and a store with every kind of
// object. Its modules need no provider, so that later releases can run them on any platform.
import { INSTANCES } from './scenarios/instances.mjs';
import { playHealth, playMany, playReviews, playRounds } from './scenarios/runs.mjs';
import { stageIn } from './scenarios/stage.mjs';
import { playApprovedPlans, playApprovedRuns, playPlanPool, playServer } from './scenarios/team.mjs';

/**
 * Stops the rig's worker, and returns what a later release needs to carry on: a repository, and credentials.
 * @param {import('../bench/rig.mjs').Rig} rig @param {string} dir
 */
export async function playScenario(rig, dir) {
  const { tempeh, temporal, worker } = rig;
  const stage = stageIn(dir);
  await Promise.all(Object.entries(INSTANCES).map(([name, live]) => live(tempeh.instance(name), rig, stage)));
  const credentials = await playServer(rig);
  const [repository] = await Promise.all([
    playReviews(rig, stage),
    ...[playHealth, playRounds, playApprovedPlans, playApprovedRuns].map((play) => play(rig, stage)),
  ]);
  await playMany(rig, stage);
  await playPlanPool(rig, stage);
  await temporal.workflow.execute('whichStore', { taskQueue: 'tempeh', workflowId: 'tempeh-which-store/recorded' });
  // These write the indexes, and mark the audit trail as whole.
  await tempeh.list({ show: ['moduleDigest'] });
  await tempeh.search('terraform_data');
  await tempeh.audit();
  await worker.kill('SIGTERM');
  return { repository, credentials };
}
