// The same apply and the same kill with stock tofu and a state file, and then `tofu apply` again.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { audit, startCloud } from './cloud.mjs';
import { strikeAt } from './kills.mjs';
import { freeze, partsUnder, signalAll } from './processes.mjs';

/** `dir` holds the module, initialised. Where tofu ends before the kill's moment, the delay is halved. */
export async function plainTrial(place, kill) {
  const result = await attempt(place, kill);
  return result.landed || kill.delayMs === 0 ? result : plainTrial(place, { ...kill, delayMs: kill.delayMs >> 1 });
}

async function attempt({ dir, env }, kill) {
  const cloud = await startCloud();
  const stateFile = join(dir, `seed-${kill.seed}.tfstate`);
  const args = ['apply', '-auto-approve', '-json', `-state=${stateFile}`, '-backup=-', `-var=url=${cloud.url}`];
  const apply = () => spawn('tofu', args, { cwd: dir, env, stdio: ['ignore', 'pipe', 'ignore'] });

  const tofu = apply();
  const exited = once(tofu, 'exit');
  let planned = false;
  tofu.stdout.on('data', (chunk) => {
    planned ||= chunk.includes('change_summary');
  });
  const landed = await strikeAt(kill, {
    objects: cloud.objects,
    reached: (step) => step < 0 || planned,
    ended: () => tofu.exitCode !== null,
    // Here one process is the command, the worker, the coordinator, the supervisor and the engine.
    strike: () => signalAll(kill.part === 'provider' ? partsUnder(tofu.pid).providers : freeze([tofu.pid]), 'SIGKILL'),
  });
  let [code] = await exited;
  const commands = code === 0 ? 0 : 1;
  if (commands > 0) {
    const again = apply();
    again.stdout.resume();
    [code] = await once(again, 'exit');
  }
  cloud.close();
  const counts = audit(cloud.objects, existsSync(stateFile) ? readFileSync(stateFile, 'utf8') : '', []);
  rmSync(stateFile, { force: true });
  return { landed, ...counts, commands, stuck: code !== 0 || counts.missing > 0 };
}
