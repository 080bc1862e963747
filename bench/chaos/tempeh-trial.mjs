// One operation through Tempeh, one kill, and then what its operator would do.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { audit } from './audit.mjs';
import { startCloud } from './cloud.mjs';
import { strikeAt } from './kills.mjs';
import { flagsFor, operate, recordedBy } from './operator.mjs';
import { partsUnder, signalAll, supervisorOf } from './processes.mjs';
import { SCENARIOS } from './scenarios.mjs';

/** Far longer than any recovery, even on a busy machine. */
const STUCK_MS = 240_000;

/** Returns whether the kill `landed`, the `findings` by kind, and the `errors` that commands gave. */
export async function tempehTrial(rig, modules, kill) {
  const scenario = SCENARIOS[kill.scenario];
  const instance = rig.tempeh.instance(`seed-${kill.seed}`);
  const foreign = scenario.imports ? scenario.existing.map(({ name }, n) => ({ id: `o${n}`, name, value: 1 })) : [];
  const cloud = await startCloud(join(rig.home, `${instance.name}.actions`), foreign);
  const signal = AbortSignal.timeout(STUCK_MS);
  const errors = [];
  const onError = (error) => void errors.push(error.message);
  const spec = { engine: kill.engine, inputs: cloud.inputs, signal };

  const flags = (recorded) => flagsFor(scenario, cloud.world(), recorded);
  const run = (recorded, watch) =>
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
    const operation = { instance, startVersion, signal, onError, args, run: (watch) => run(start, watch) };
    landed = await runAndKill(rig, cloud, operation, kill);
    await untilIdle(instance, signal);

    const goal = scenario.destroys ? 'destroyed' : 'ready';
    // An apply that fails before its plan leaves the instance ready, as it was.
    const isDone = ({ status, stateVersion }) => status === goal && stateVersion !== startVersion;
    const runAgain = async () => run(await recordedBy(instance));
    const told = await operate({ instance, cloud, recovery: kill.recovery, isDone, runAgain, signal, onError });
    const extraSteps = cloud.steps() > scenario.steps ? [`${cloud.steps()} steps for ${scenario.steps}`] : [];
    findings = { ...told, extraSteps, ...audit(scenario, cloud.world(), await recordedBy(instance), told) };
  } catch (error) {
    findings = { stuck: [signal.aborted ? `not done in ${STUCK_MS / 1000} seconds` : error.message] };
  }
  // What is left running would be taken for the next trial's victim.
  if (signal.aborted) await Promise.race([instance.cancel({ force: true }).catch(onError), sleep(STUCK_MS / 8)]);
  const writes = cloud.world().writes.map(({ method, name, id }) => `${method} ${name} ${id}`);
  cloud.close();
  return { landed, findings, errors, writes };
}

function applyArguments({ module, engine, inputs, replace, imports }) {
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

/** A new instance has no status until its first operation is recorded. */
const statusOrNone = (instance) =>
  instance.status().catch((error) => (error.code === 'unknown-instance' ? undefined : Promise.reject(error)));

async function untilIdle(instance, signal) {
  while ((await statusOrNone(instance))?.operation) await sleep(100, undefined, { signal });
}

/** Runs the operation, from the CLI if that is to die, and returns whether the kill came before its end. */
async function runAndKill(rig, cloud, { instance, startVersion, signal, onError, args, run }, kill) {
  let [submitted, ended, command] = [false, false, undefined];
  const onSubmit = () => {
    submitted = true;
  };
  async function runCommand() {
    command = rig.cli(...args, instance.name, '--yes');
    command.stderr.resume();
    while (command.exitCode === null && !(await statusOrNone(instance))?.operation)
      await sleep(50, undefined, { signal });
    onSubmit();
    await untilIdle(instance, signal);
  }
  const running = (kill.part === 'cli' ? runCommand() : run({ onSubmit })).catch(onError).then(() => {
    ended = true;
  });

  // The caller hears of the end a little late, so the store is asked, while the victim is down.
  let tooLate = false;
  const checkTime = async () => {
    const status = await statusOrNone(instance);
    tooLate = status !== undefined && !status.operation && status.stateVersion !== startVersion;
    return true;
  };
  const supervisor = () => supervisorOf(rig.workDir, instance.name);
  const parts = () => partsUnder(rig.workerPid());
  const strikes = {
    cli: () => command.kill('SIGKILL') && checkTime(),
    worker: () => rig.restartWorker(checkTime).then(() => true),
    temporal: () => rig.restartTemporal(checkTime).then(() => true),
    host: () => rig.replaceHost(supervisor(), checkTime).then(() => true),
    supervisor: () => signalAll([supervisor()].filter(Boolean), 'SIGKILL'),
    engine: () => signalAll(parts().engines, 'SIGKILL'),
    provider: () => signalAll(parts().providers, 'SIGKILL'),
  };
  const struck = await strikeAt(kill, {
    steps: cloud.steps,
    reached: (step) => (step < 0 ? submitted : supervisor() !== undefined),
    ended: () => ended,
    strike: strikes[kill.part],
  });
  await running;
  return struck && !tooLate;
}
