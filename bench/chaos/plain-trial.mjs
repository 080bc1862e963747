// The same operation and the same kill with the stock engine and a state file, and then the same command again.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { audit } from './audit.mjs';
import { startCloud } from './cloud.mjs';
import { strikeAt } from './kills.mjs';
import { writeModules } from './modules.mjs';
import { flagsFor } from './operator.mjs';
import { freeze, partsUnder, signalAll } from './processes.mjs';
import { SCENARIOS } from './scenarios.mjs';
import { recordedIn } from './state.mjs';

/** A plain engine names nothing as in doubt, so there is nothing to import. */
const TOLD = { inDoubt: [], imported: [] };

const textOf = (file) => (existsSync(file) ? readFileSync(file, 'utf8') : '');
const applyArguments = (stateFile, cloud) => [
  ...['apply', '-auto-approve', '-json', `-state=${stateFile}`, '-backup=-'],
  ...Object.entries(cloud.inputs).map(([name, value]) => `-var=${name}=${value}`),
];

/** Returns a function that runs one trial. It gives nothing for `import`, since a plain apply has no such flag. */
export function plainTrials(root, env) {
  const places = new Map();
  return async function trial(kill) {
    const scenario = SCENARIOS[kill.scenario];
    if (scenario.imports) return undefined;
    const key = `${kill.engine}-${kill.scenario}`;
    if (!places.has(key)) places.set(key, prepare(join(root, key), env, kill.engine, scenario));
    const result = await attempt(await places.get(key), scenario, kill);
    // Where the engine ends before the kill's moment, the delay is halved.
    return result.landed || kill.delayMs === 0 ? result : trial({ ...kill, delayMs: kill.delayMs >> 1 });
  };
}

/** Makes the starting point once. Every trial gets a copy of its state and its objects. */
async function prepare(dir, env, engine, scenario) {
  const { before, after } = writeModules(dir, scenario);
  const run = (cwd, args) => promisify(execFile)(engine, args, { cwd, env });
  for (const module of new Set([before, after])) await run(module, ['init']);
  const stateFile = join(dir, 'start.tfstate');
  const cloud = await startCloud(join(dir, 'start.actions'));
  await run(before, applyArguments(stateFile, cloud));
  const objects = cloud.world().live;
  cloud.close();
  return { dir, cwd: after, env, objects, state: textOf(stateFile) };
}

async function attempt({ dir, cwd, env, objects, state }, scenario, kill) {
  const stateFile = join(dir, `seed-${kill.seed}.tfstate`);
  if (state) writeFileSync(stateFile, state);
  const cloud = await startCloud(join(dir, `seed-${kill.seed}.actions`), objects);
  cloud.begin();
  const recorded = () => recordedIn(textOf(stateFile));
  const apply = () => {
    const { replace } = flagsFor(scenario, cloud.world(), recorded());
    const flags = scenario.destroys ? ['-destroy'] : replace.map((address) => `-replace=${address}`);
    const args = [...applyArguments(stateFile, cloud), ...flags];
    return spawn(kill.engine, args, { cwd, env, stdio: ['ignore', 'pipe', 'ignore'] });
  };

  const engine = apply();
  const exited = once(engine, 'exit');
  let planned = false;
  engine.stdout.on('data', (chunk) => {
    planned ||= chunk.includes('change_summary');
  });
  // Here one process is the command, the worker, the coordinator, the supervisor and the engine.
  const victims = () => (kill.part === 'provider' ? partsUnder(engine.pid).providers : freeze([engine.pid]));
  const struck = await strikeAt(kill, {
    steps: cloud.steps,
    reached: (step) => step < 0 || planned,
    ended: () => engine.exitCode !== null || engine.signalCode !== null,
    strike: () => signalAll(victims(), 'SIGKILL'),
  });
  let [code, signal] = await exited;
  // A process that has exited and is not yet reaped takes a signal too.
  const landed = struck && (kill.part === 'provider' || signal === 'SIGKILL');
  const commands = code === 0 ? [] : ['again'];
  if (code !== 0) {
    const again = apply();
    again.stdout.resume();
    [code] = await once(again, 'exit');
  }
  const stuck = code === 0 ? [] : [`${kill.engine} exited with ${code}`];
  const findings = { commands, stuck, ...audit(scenario, cloud.world(), recorded(), TOLD) };
  cloud.close();
  rmSync(stateFile, { force: true });
  return { landed, findings };
}
