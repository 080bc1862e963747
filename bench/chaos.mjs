// Kills a random part of an apply at a random moment, and counts the damage in the world itself. It needs Linux.
// Usage: npm run chaos -- [--seed 1] [--count 200] [--lanes 2] [--lease 5] [--no-plain] [--json]
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { MODULE } from './chaos/cloud.mjs';
import { killOf, PARTS } from './chaos/kills.mjs';
import { plainTrial } from './chaos/plain-trial.mjs';
import { startRig } from './chaos/rig.mjs';
import { tempehTrial } from './chaos/tempeh-trial.mjs';

const NUMBERS = { seed: '1', count: '200', lanes: '2', lease: '5' };
const COLUMNS = {
  finishedLost: 'Finished, then made twice',
  unnamed: 'Duplicates not named',
  duplicates: 'All duplicates',
  inDoubt: 'Named as in doubt',
  commands: 'Further commands',
  stuck: 'Stuck',
};
/** After these the apply must run on to its end, with no help. */
const HARMLESS = ['cli', 'worker', 'temporal'];

function readOptions() {
  const numbers = Object.entries(NUMBERS).map(([name, value]) => [name, { type: 'string', default: value }]);
  const options = { ...Object.fromEntries(numbers), 'no-plain': { type: 'boolean' }, json: { type: 'boolean' } };
  try {
    const { values } = parseArgs({ options });
    for (const name of Object.keys(NUMBERS)) {
      if (!/^[1-9]\d{0,8}$/.test(values[name])) throw new Error(`--${name} must be a whole number from 1.`);
      values[name] = Number(values[name]);
    }
    return values;
  } catch (error) {
    console.error(
      `${error.message}\nThe options are ${Object.keys(options)
        .map((name) => `--${name}`)
        .join(', ')}.`,
    );
    return process.exit(1);
  }
}

function breaksPromise({ part, tempeh }) {
  const troubled = HARMLESS.includes(part) && tempeh.duplicates + tempeh.commands > 0;
  return troubled || tempeh.stuck || tempeh.finishedLost + tempeh.unnamed > 0;
}

function tableOf(trials, tool) {
  const row = (label, some) => {
    const landed = some.map((trial) => trial[tool]).filter((result) => result?.landed);
    return [label, landed.length, ...Object.keys(COLUMNS).map((key) => landed.reduce((sum, one) => sum + one[key], 0))];
  };
  const rows = PARTS.map((part) =>
    row(
      part,
      trials.filter((trial) => trial.part === part),
    ),
  );
  const header = ['Killed', 'Kills', ...Object.values(COLUMNS)];
  return [header, header.map(() => '---'), ...rows, row('all', trials)]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');
}

const options = readOptions();
const tools = fileURLToPath(new URL('../.tools', import.meta.url));
const bin = join(tools, 'env', 'bin');
// Short, as the paths of Unix sockets must be.
const root = mkdtempSync('/tmp/chaos-');
const env = {
  PATH: [bin, process.env.PATH].join(delimiter),
  HOME: root,
  TF_CLI_CONFIG_FILE: join(tools, 'cli.tfrc'),
  CHECKPOINT_DISABLE: '1',
};
const [module, dir] = ['module', 'plain'].map((name) => {
  mkdirSync(join(root, name));
  writeFileSync(join(root, name, 'main.tf.json'), MODULE);
  return join(root, name);
});
execFileSync('tofu', ['init'], { cwd: dir, env, stdio: 'ignore' });

const trials = [];
let [nextSeed, wanted] = [options.seed, options.count];
// Ctrl-C reaches the workers too, so the trials under way prove nothing, and are dropped.
const interrupted = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
const rigs = [];

/** Each lane has a Temporal, a worker and a store of its own, so a kill in one is not felt in another. */
async function runLane(lane) {
  const rig = await startRig({ home: join(root, `${lane}`), bin, env, leaseSeconds: options.lease });
  rigs.push(rig);
  while (wanted > 0) {
    wanted -= 1;
    const kill = killOf(nextSeed++);
    const tempeh = await tempehTrial(rig, module, kill);
    // A run that ended before its kill does not count as one, though what it did is still checked.
    if (!tempeh.landed && !tempeh.stuck) wanted += 1;
    const plain = tempeh.landed && !options['no-plain'] ? await plainTrial({ dir, env }, kill) : undefined;
    const trial = { ...kill, tempeh, plain };
    trials.push(trial);
    const verdict = breaksPromise(trial) ? `BROKEN ${JSON.stringify(tempeh)}` : tempeh.landed ? 'ok' : 'too late';
    console.error(`seed ${kill.seed}: ${kill.part}, ${kill.delayMs} ms after step ${kill.step}: ${verdict}`);
  }
}

try {
  const lanes = Array.from({ length: Math.min(options.lanes, options.count) }, (_, lane) => runLane(lane));
  const cutShort = await Promise.race([Promise.all(lanes).then(() => false), interrupted]);
  const broken = trials.filter(breaksPromise).map(({ seed }) => seed);
  const report = [
    `Tempeh\n\n${tableOf(trials, 'tempeh')}`,
    ...(options['no-plain'] ? [] : [`Plain tofu\n\n${tableOf(trials, 'plain')}`]),
    broken.length > 0 ? `These seeds broke the promise: ${broken.join(', ')}.` : 'No seed broke the promise.',
  ];
  console.log(options.json ? JSON.stringify({ broken, trials }) : report.join('\n\n'));
  process.exitCode = broken.length > 0 || cutShort ? 1 : 0;
} catch (error) {
  console.error(error);
  process.exitCode = 1;
}
await Promise.allSettled(rigs.map((rig) => rig.stop()));
rmSync(root, { recursive: true, force: true, maxRetries: 10 });
process.stdout.write('', () => process.exit());
