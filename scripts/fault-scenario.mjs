// What record-faults.mjs records: the paths that need a kill, a second Temporal, or a request at an awkward moment.
// Where releases differ in how such a request ends, only the path matters, and its result is not checked.
import { scratch, startRig } from '../bench/rig.mjs';
import { AWKWARD } from './scenarios/awkward.mjs';
import { GUARDS } from './scenarios/guards.mjs';
import { giveWay, loseEngine, loseHost, takeOver } from './scenarios/losses.mjs';
import { stageIn } from './scenarios/stage.mjs';

/** @import { Env } from '../bench/rig.mjs' */

/** Returns its rigs, whose Temporals have the histories. @param {Env} given */
export async function playFaults(given) {
  const stage = stageIn(scratch());
  const gate = `${stage.dir}/$TEMPEH_INSTANCE.plan`;
  const policy = `cat >/dev/null; while [ -f ${gate} ]; do touch ${gate}.reached; sleep 0.1; done`;
  const env = { ...given, TEMPEH_LEASE_SECONDS: '8', TEMPEH_POLICY_COMMAND: policy };
  const rig = await startRig({ env, concurrency: 8 });
  for (const [name, live] of Object.entries({ ...AWKWARD, ...GUARDS }))
    await live(rig.tempeh.instance(name), rig, stage);
  await loseEngine(rig, stage);
  await loseHost(rig, stage);
  const second = await startRig({ env: { ...env, TEMPEH_HOME: rig.home, TEMPEH_WORK_DIR: scratch() } });
  await takeOver(rig, second, stage);
  await giveWay(rig, second, stage);
  const rigs = [rig, second];
  for (const { worker } of rigs) await worker.kill('SIGTERM');
  return rigs;
}
