// One operation through Tempeh, one kill, and then what its operator would do.
import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '#dist/model/errors.js';
import { CLI } from '../rig.mjs';
import { audit } from './audit.mjs';
import { startCloud } from './cloud.mjs';
import { strikeAt } from './kills.mjs';
import { flagsFor, operate, recordedBy, standingOf } from './operator.mjs';
import { partsUnder, signalAll, supervisorOf } from './processes.mjs';
import { SCENARIOS } from './scenarios.mjs';

/** @import { Cloud, Kill, Recorded } from './types.js' */
/** @import { Instance } from '#dist/index.js' */
/** @import { Rig } from '../rig.mjs' */
/**
 * @typedef {{ instance: Instance, startVersion: number | null, signal: AbortSignal, onError(error: unknown): void,
 *   args: string[], run(watch: { onSubmit(): void }): Promise<unknown> }} Operation
 */

/** Far longer than any recovery, even on a busy machine. */
const STUCK_MS = 240_000;

/**
 * Returns whether the kill `landed`, the `findings` by kind, and the `errors` that commands gave.
 * @param {Rig} rig @param {{ before: string, after: string }} modules @param {Kill} kill
 */
export async function tempehTrial(rig, modules, kill) {
  const scenario = SCENARIOS[kill.scenario];
  const instance = rig.tempeh.instance(`seed-${kill.seed}`);
  const foreign = scenario.imports ? scenario.existing.map(({ name }, n) => ({ id: `o${n}`, name, value: 1 })) : [];
  const cloud = await startCloud(join(rig.home, `${instance.name}.actions`), foreign);
  const signal = AbortSignal.timeout(STUCK_MS);
  /** @type {string[]} */
  const errors = [];
  /** @param {unknown} error */
  const onError = (error) => void errors.push(messageOf(error));
  const spec = { engine: kill.engine, inputs: cloud.inputs, signal };

  /** @param {Recorded[]} recorded */
  const flags = (recorded) => flagsFor(scenario, cloud.world(), recorded);
  /** @param {Recorded[]} recorded */
  const run = (recorded, watch = {}) =>
    scenario.destroys
      ? instance.destroy({ signal, ...watch })
      : instance.apply({ ...spec, module: modules.after, ...flags(recorded), ...watch });

  let landed = false;
  let findings;
  try {
    const seeded = scenario.existing.length > foreign.length;
    const startVersion = seeded ? (await instance.apply({ ...spec, module: modules.before })).stateVersion : null;
    const start = seeded ? await recordedBy(instance) : [];
    cloud.begin();

    const args = scenario.destroys ? ['destroy'] : applyArguments({ ...spec, module: modules.after, ...flags(start) });
    /** @type {Operation} */
    const operation = { instance, startVersion, signal, onError, args, run: (watch) => run(start, watch) };
    landed = await runAndKill(rig, cloud, operation, kill);
    await untilIdle(instance, signal);

    const goal = scenario.destroys ? 'destroyed' : 'ready';
    // An apply that fails before its plan leaves the instance ready, as it was.
    /** @param {import('./operator.mjs').Standing} now */
    const isDone = ({ status, stateVersion }) => status === goal && stateVersion !== startVersion;
    const runAgain = async () => run(await recordedBy(instance));
    const told = await operate({ instance, cloud, recovery: kill.recovery, isDone, runAgain, signal, onError });
    const extraSteps = cloud.steps() > scenario.steps ? [`${cloud.steps()} steps for ${scenario.steps}`] : [];
    findings = { ...told, extraSteps, ...audit(scenario, cloud.world(), await recordedBy(instance), told) };
  } catch (error) {
    findings = { stuck: [signal.aborted ? `not done in ${STUCK_MS / 1000} seconds` : messageOf(error)] };
  }
  // What is left running would be taken for the next trial's victim.
  if (signal.aborted) await Promise.race([instance.cancel({ force: true }).catch(onError), sleep(STUCK_MS / 8)]);
  const writes = cloud.world().writes.map(({ method, name, id }) => `${method} ${name} ${id}`);
  cloud.close();
  return { landed, findings, errors, writes };
}

/** @param {{ module: string, engine: string, inputs: Cloud['inputs'] } & ReturnType<typeof flagsFor>} spec */
function applyArguments({ module, engine, inputs, replace, imports }) {
  /** @param {string} flag @param {Record<string, string>} values */
  const pairs = (flag, values) => Object.entries(values).map(([name, value]) => `--${flag}=${name}=${value}`);
  const replaces = replace.map((address) => `--replace=${address}`);
  return [
    'apply',
    `--module=${module}`,
    `--engine=${engine}`,
    ...pairs('var', inputs),
    ...pairs('import', imports),
    ...replaces,
  ];
}

/** @param {Instance} instance @param {AbortSignal} signal */
async function untilIdle(instance, signal) {
  while ((await standingOf(instance)).operation) await sleep(100, undefined, { signal });
}

/**
 * Runs the operation, from the CLI if that is to die, and returns whether the kill came before its end.
 * @param {Rig} rig @param {Cloud} cloud @param {Operation} operation @param {Kill} kill
 */
async function runAndKill(rig, cloud, { instance, startVersion, signal, onError, args, run }, kill) {
  let [submitted, ended] = [false, false];
  /** @type {import('node:child_process').ChildProcess | undefined} */
  let command;
  const onSubmit = () => {
    submitted = true;
  };
  async function runCommand() {
    command = spawn(process.execPath, [CLI, ...args, instance.name, '--yes'], { env: rig.env, stdio: 'ignore' });
    while (command.exitCode === null && !(await standingOf(instance)).operation) await sleep(50, undefined, { signal });
    onSubmit();
    await untilIdle(instance, signal);
  }
  const running = (kill.part === 'cli' ? runCommand() : run({ onSubmit })).catch(onError).then(() => {
    ended = true;
  });

  // The caller hears of the end a little late, so the store is asked, while the victim is down.
  let tooLate = false;
  const checkTime = async () => {
    const status = await standingOf(instance);
    tooLate = status !== undefined && !status.operation && status.stateVersion !== startVersion;
    return true;
  };
  const parts = () => partsUnder(rig.worker.pid);
  const supervisors = () => [supervisorOf(rig.workDir, instance.name) ?? []].flat();
  const strikes = {
    cli: () => command?.kill('SIGKILL') && checkTime(),
    async worker() {
      await rig.worker.kill();
      await checkTime();
      return rig.startWorker();
    },
    temporal: () => rig.restartTemporal(checkTime).then(() => true),
    /** The worker, all below it and its disk go at once. Only the store and Temporal are left. */
    async host() {
      await rig.worker.killHost(supervisors());
      await checkTime();
      rmSync(rig.workDir, { recursive: true, force: true, maxRetries: 10 });
      return rig.startWorker();
    },
    supervisor: () => signalAll(supervisors(), 'SIGKILL'),
    engine: () => signalAll(parts().engines, 'SIGKILL'),
    provider: () => signalAll(parts().providers, 'SIGKILL'),
  };
  const struck = await strikeAt(kill, {
    steps: cloud.steps,
    reached: (step) => (step < 0 ? submitted : supervisors().length > 0),
    ended: () => ended,
    strike: strikes[kill.part],
  });
  await running;
  return struck && !tooLate;
}
