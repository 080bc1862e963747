// Kills a part of an operation at a random moment, and counts the damage in the world itself. It needs Linux.
// Usage: npm run chaos -- [--seed 1] [--count 300] [--lanes 4] [--lease 8] [--plain-every 3] [--no-plain] [--json]
//   --seeds 4,17  runs just these, each with the plain engine too, whether or not their kills land
//   --scenario, --engine, --recovery, --victim A,B  skip the seeds that pick anything else
//   --out FILE    appends each trial as a line of JSON
//   --from FILE   runs nothing, and reports on the trials in such a file
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { killOf } from './chaos/kills.mjs';
import { writeModules } from './chaos/modules.mjs';
import { readOptions } from './chaos/options.mjs';
import { plainTrials } from './chaos/plain-trial.mjs';
import { lineOf, reportOf } from './chaos/report.mjs';
import { SCENARIOS } from './chaos/scenarios.mjs';
import { tempehTrial } from './chaos/tempeh-trial.mjs';
import { brokenPromises } from './chaos/verdict.mjs';
import { environment, scratch, startRig } from './rig.mjs';

/** @import { Kill, Trial } from './chaos/types.js' */
/** @import { Rig } from './rig.mjs' */

const options = readOptions();
/** Short, as the paths of Unix sockets must be. */
const shortScratch = () => scratch('/tmp');
const root = shortScratch();
const plainTrial = plainTrials(join(root, 'plain'), environment());

/** @type {Trial[]} */
const trials = [];
/** @type {Rig[]} */
const rigs = [];
let [nextSeed, wanted] = [options.seed, options.seeds?.length ?? options.count];
let cutShort = false;
// Ctrl-C reaches the workers too, so the trials under way prove nothing, and are dropped.
const interrupted = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve)).then(() => {
  cutShort = true;
});

function nextKill() {
  const given = options.seeds?.shift();
  if (given) return killOf(given);
  for (;;) {
    const kill = killOf(nextSeed++);
    if (options.selects(kill)) return kill;
  }
}

/** @param {Rig} rig @param {Kill} kill @returns {Promise<Trial>} */
async function runTrial(rig, kill) {
  const started = Date.now();
  const modules = writeModules(join(root, 'modules', String(kill.seed)), SCENARIOS[kill.scenario]);
  const tempeh = await tempehTrial(rig, modules, kill);
  const paired = !options['no-plain'] && (options.seeds || kill.seed % options.plainEvery === 0);
  const plain = tempeh.landed && paired ? await plainTrial(kill) : undefined;
  const seconds = Math.round((Date.now() - started) / 100) / 10;
  return { ...kill, seconds, broken: brokenPromises({ ...kill, tempeh }), tempeh, plain };
}

/** Each lane has a Temporal, a worker and a store of its own, so a kill in one is not felt in another. */
async function runLane() {
  const env = { TEMPEH_LEASE_SECONDS: String(options.lease) };
  const rig = await startRig({ home: shortScratch(), env, onNotice: () => undefined });
  rigs.push(rig);
  while (wanted > 0) {
    wanted -= 1;
    const trial = await runTrial(rig, nextKill());
    if (cutShort) return;
    // A run that ended before its kill does not count as one, though what it did is still checked.
    if (!options.seeds && !trial.tempeh.landed && trial.broken.length === 0) wanted += 1;
    trials.push(trial);
    console.error(lineOf(trial));
    if (options.out) appendFileSync(options.out, `${JSON.stringify(trial)}\n`);
  }
}

async function runLanes() {
  // A file that cannot be written should fail before the first trial.
  if (options.out) appendFileSync(options.out, '');
  const lanes = Array.from({ length: Math.min(options.lanes, wanted) }, runLane);
  await Promise.race([Promise.all(lanes), interrupted]);
  return trials;
}

/** Of a seed that was run again, the last trial stands. @param {string} file */
function readTrials(file) {
  const lines = readFileSync(file, 'utf8').split('\n').filter(Boolean);
  if (lines.length === 0) throw new Error(`${file} holds no trials.`);
  const read = lines.map((line) => /** @type {Trial} */ (JSON.parse(line)));
  return [...new Map(read.map((trial) => [trial.seed, trial])).values()];
}

try {
  const done = options.from ? readTrials(options.from).filter(options.selects) : await runLanes();
  const broken = done.filter((trial) => trial.broken.length > 0).map(({ seed }) => seed);
  console.log(options.json ? JSON.stringify({ broken, trials: done }) : reportOf(done));
  process.exitCode = broken.length > 0 || cutShort ? 1 : 0;
} catch (error) {
  cutShort = true;
  console.error(error);
  process.exitCode = 1;
}
await Promise.allSettled(rigs.map((rig) => rig.kill()));
process.stdout.write('', () => process.exit());
