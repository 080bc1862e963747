// One apply through Tempeh, one kill, and then what its operator would do.
import { setTimeout as sleep } from 'node:timers/promises';
import { audit, startCloud } from './cloud.mjs';
import { strikeAt } from './kills.mjs';
import { partsUnder, signalAll, supervisorOf } from './processes.mjs';

/** Far longer than any recovery, even on a busy machine. */
const STUCK_MS = 240_000;
const MOST_COMMANDS = 3;

export async function tempehTrial(rig, module, kill) {
  const name = `seed-${kill.seed}`;
  const instance = rig.tempeh.instance(name);
  const cloud = await startCloud();
  const signal = AbortSignal.timeout(STUCK_MS);
  const statusNow = () => instance.status().catch(() => undefined);
  const idle = async () => {
    for (; ; await sleep(100, undefined, { signal })) {
      const status = await statusNow();
      if (!status?.operation) return status;
    }
  };

  let [submitted, ended, command] = [false, false, undefined];
  const errors = [];
  const note = (error) => void errors.push(error.message);
  const onSubmit = () => {
    submitted = true;
  };
  const spec = { module, inputs: { url: cloud.url }, signal };
  const apply = async () => {
    if (kill.part !== 'cli') return instance.apply({ ...spec, onSubmit });
    command = rig.cli('apply', name, '--module', module, '--var', `url=${cloud.url}`, '--yes');
    command.stderr.resume();
    while (command.exitCode === null && !(await statusNow())?.operation) await sleep(50, undefined, { signal });
    onSubmit();
    await idle();
  };
  const applying = apply()
    .catch(note)
    .then(() => {
      ended = true;
    });

  const supervisor = () => supervisorOf(rig.workDir, name);
  const parts = () => partsUnder(rig.workerPid());
  const always = (restart) => () => restart(supervisor()).then(() => true);
  const strikes = {
    cli: () => command.kill('SIGKILL'),
    worker: always(rig.restartWorker),
    temporal: always(rig.restartTemporal),
    host: always(rig.replaceHost),
    supervisor: () => signalAll([supervisor()].filter(Boolean), 'SIGKILL'),
    engine: () => signalAll(parts().engines, 'SIGKILL'),
    provider: () => signalAll(parts().providers, 'SIGKILL'),
  };
  const landed = await strikeAt(kill, {
    objects: cloud.objects,
    reached: (step) => (step < 0 ? submitted : supervisor() !== undefined),
    ended: () => ended,
    strike: strikes[kill.part],
  });
  await applying;

  // It retries blindly, which is the worst that an operator can do: whatever was in doubt and exists is made twice.
  const inDoubt = [];
  let commands = 0;
  let status = await idle().catch(note);
  for (; status?.status !== 'ready' && commands < MOST_COMMANDS && !signal.aborted; commands += 1) {
    inDoubt.push(...(status?.inDoubt ?? []));
    const next = status?.status === 'interrupted' ? instance.recover({ retry: true, signal }) : instance.apply(spec);
    await next.catch(note);
    status = await statusNow();
  }
  const state = await instance.state.pull().catch(() => '');
  cloud.close();
  const counts = audit(cloud.objects, Buffer.from(state).toString(), inDoubt);
  return { landed, ...counts, commands, stuck: status?.status !== 'ready' || counts.missing > 0, errors };
}
