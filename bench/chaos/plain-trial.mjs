// The same operation and the same kill with the stock engine and a state file, and then the same command again.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../rig.mjs';
import { audit } from './audit.mjs';
import { startCloud } from './cloud.mjs';
import { strikeAt } from './kills.mjs';
import { writeModules } from './modules.mjs';
import { flagsFor } from './operator.mjs';
import { freeze, partsUnder, signalAll } from './processes.mjs';
import { SCENARIOS } from './scenarios.mjs';
import { recordedIn } from './state.mjs';

/** @import { Cloud, Kill, Result, Scenario } from './types.js' */
/** @import { Env } from '../rig.mjs' */
/** @typedef {Awaited<ReturnType<typeof prepare>>} Place */

/** A plain engine names nothing as in doubt, so there is nothing to import. */
const TOLD = { inDoubt: [], imported: [] };

/** @param {string} file */
const textOf = (file) => (existsSync(file) ? readFileSync(file, 'utf8') : '');
/** @param {string} stateFile @param {Cloud} cloud */
const applyArguments = (stateFile, cloud) => [
  ...['apply', '-auto-approve', '-json', `-state=${stateFile}`, '-backup=-'],
  ...Object.entries(cloud.inputs).map(([name, value]) => `-var=${name}=${value}`),
];

/**
 * Returns a function that runs one trial. It gives nothing for `import`, since a plain apply has no such flag.
 * @param {string} root @param {Env} env
 */
export function plainTrials(root, env) {
  /** @type {Map<string, Promise<Place>>} */
  const places = new Map();
  /** @param {Kill} kill @returns {Promise<Result | undefined>} */
  return async function trial(kill) {
    const scenario = SCENARIOS[kill.scenario];
    if (scenario.imports) return undefined;
    const key = `${kill.engine}-${kill.scenario}`;
    const place = places.get(key) ?? prepare(join(root, key), env, kill.engine, scenario);
    places.set(key, place);
    const result = await attempt(await place, scenario, kill);
    // Where the engine ends before the kill's moment, the delay is halved.
    return result.landed || kill.delayMs === 0 ? result : trial({ ...kill, delayMs: kill.delayMs >> 1 });
  };
}

/**
 * Makes the starting point once. Every trial gets a copy of its state and its objects.
 * @param {string} dir @param {Env} env @param {string} engine @param {Scenario} scenario
 */
async function prepare(dir, env, engine, scenario) {
  const { before, after } = writeModules(dir, scenario);
  for (const module of new Set([before, after])) await run(engine, ['init'], env, module);
  const stateFile = join(dir, 'start.tfstate');
  const cloud = await startCloud(join(dir, 'start.actions'));
  await run(engine, applyArguments(stateFile, cloud), env, before);
  const objects = cloud.world().live;
  cloud.close();
  return { dir, cwd: after, env, objects, state: textOf(stateFile) };
}

/** @param {Place} place @param {Scenario} scenario @param {Kill} kill */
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
  const { pid } = engine;
  if (pid === undefined) throw new Error(`${kill.engine} could not be started.`);
  const exited = once(engine, 'exit');
  let planned = false;
  engine.stdout.on('data', (chunk) => {
    planned ||= chunk.includes('change_summary');
  });
  // Here one process is the command, the worker, the coordinator, the supervisor and the engine.
  const victims = () => (kill.part === 'provider' ? partsUnder(pid).providers : freeze([pid]));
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
    try {
      recorded();
    } catch {
      // It was killed while it wrote its state. Its backup would be the state from before the run.
      writeFileSync(stateFile, state);
    }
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
