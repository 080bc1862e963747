// Runs Tempeh and a peer turn about, and reports medians and their ratio.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { median, memoryOf, moduleDir, processTree, run, seconds } from './support.mjs';

export const HEADER = ['Work', 'Tempeh', 'Peer', 'Ratio', 'Goal', 'Tempeh memory', 'Of which Temporal', 'Peer memory'];

/** A folder for plain tofu or Terragrunt, with the same module as its root. */
export function plainRoot(dir, module, files = {}) {
  mkdirSync(dir, { recursive: true });
  cpSync(moduleDir(module), dir, { recursive: true });
  // Terragrunt runs a copy of the folder, which must find the same state.
  const backend = { local: { path: join(dir, 'state.json') } };
  writeFileSync(join(dir, 'backend.tf.json'), JSON.stringify({ terraform: { backend } }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
  return dir;
}

export const terragrunt = (dir, env, concurrency, ...args) =>
  run(
    'terragrunt',
    ['run', '--all', '--non-interactive', `--parallelism=${concurrency}`, '--tf-path=tofu', '--', ...args],
    env,
    dir,
  );

/** Refreshes every unit, and makes sure that each had a state to refresh. */
export async function refreshAll(dir, env, concurrency, objects) {
  const { stdout, stderr } = await terragrunt(dir, env, concurrency, 'plan', '-refresh-only');
  const refreshed = (stdout + stderr).split('Refreshing state').length - 1;
  if (refreshed !== objects) throw new Error(`Terragrunt refreshed ${refreshed} objects, not ${objects}.`);
}

/** The peak of what `work` starts, plus the `standing` processes. Sampling costs CPU, so no timed run does it. */
async function peakMemory(work, standing) {
  const others = new Set(processTree([process.pid]));
  let peak = 0;
  const sample = () => {
    const started = processTree([process.pid]).filter((pid) => !others.has(pid));
    peak = Math.max(peak, memoryOf([...standing, ...started]));
  };
  const timer = setInterval(sample, 100);
  await work().finally(() => clearInterval(timer));
  return `${Math.round(peak)} MiB`;
}

/** `ours` and `theirs` get a number that is new on each call. The first round warms both up, and measures memory. */
export async function compare(rig, { name, goal, rounds, ours, theirs }) {
  console.error(`Measuring: ${name}`);
  const memory = [
    await peakMemory(() => ours(1), [rig.worker.pid, rig.server.pid]),
    `${Math.round(memoryOf([rig.server.pid]))} MiB`,
    await peakMemory(() => theirs(1), []),
  ];
  const times = { ours: [], theirs: [] };
  for (let round = 2; round < rounds + 2; round += 1) {
    times.ours.push(await seconds(() => ours(round)));
    times.theirs.push(await seconds(() => theirs(round)));
  }
  const [a, b] = [median(times.ours), median(times.theirs)];
  const row = [name, `${a.toFixed(2)} s`, `${b.toFixed(2)} s`, (a / b).toFixed(2), String(goal), ...memory];
  console.error(`  ${row.slice(1).join('  ')}`);
  return row;
}
