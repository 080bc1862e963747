// Runs Tempeh and a peer turn about, and reports medians and their ratio.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { descendantsOf, memoryOf } from './chaos/processes.mjs';
import { run } from './rig.mjs';
import { median, moduleDir, seconds } from './support.mjs';

/** @import { Env, Rig } from './rig.mjs' */
/** @typedef {(round: number) => Promise<unknown>} Work */

export const HEADER = ['Work', 'Tempeh', 'Peer', 'Ratio', 'Goal', 'Tempeh memory', 'Of which Temporal', 'Peer memory'];

/**
 * A folder for plain tofu or Terragrunt, with the same module as its root.
 * @param {string} dir @param {string} module @param {Record<string, string>} files
 */
export function plainRoot(dir, module, files = {}) {
  mkdirSync(dir, { recursive: true });
  cpSync(moduleDir(module), dir, { recursive: true });
  // Terragrunt runs a copy of the folder, which must find the same state.
  const backend = { local: { path: join(dir, 'state.json') } };
  writeFileSync(join(dir, 'backend.tf.json'), JSON.stringify({ terraform: { backend } }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
  return dir;
}

/** @param {string} dir @param {Env} env @param {number} concurrency @param {string[]} args */
export const terragrunt = (dir, env, concurrency, ...args) =>
  run(
    'terragrunt',
    ['run', '--all', '--non-interactive', `--parallelism=${concurrency}`, '--tf-path=tofu', '--', ...args],
    env,
    dir,
  );

/**
 * Refreshes every unit, and makes sure that each had a state to refresh.
 * @param {string} dir @param {Env} env @param {number} concurrency @param {number} objects
 */
export async function refreshAll(dir, env, concurrency, objects) {
  const { stdout, stderr } = await terragrunt(dir, env, concurrency, 'plan', '-refresh-only');
  const refreshed = (stdout + stderr).split('Refreshing state').length - 1;
  if (refreshed !== objects) throw new Error(`Terragrunt refreshed ${refreshed} objects, not ${objects}.`);
}

/**
 * Runs `tempeh check`, and makes sure that as many checks were quick and found drift as the row says.
 * @param {Rig} rig @param {string} label @param {{ quick: number, drifted?: number }} expected
 */
export async function checkAll(rig, label, { quick, drifted = 0 }) {
  /** @type {import('#dist/index.js').CheckedInstance[]} */
  const checked = JSON.parse((await rig.cli('check', '--label', label, '--json')).stdout);
  const found = [checked.filter((one) => one.quick), checked.filter(({ outcome }) => outcome === 'drifted'), checked];
  if (found.map(({ length }) => length).join() !== [quick, drifted, quick + drifted].join())
    throw new Error(`The checks were not as expected: ${JSON.stringify(checked.filter((one) => !one.quick))}`);
}

/** A check that saves a state records nothing, so it may take two. @param {Rig} rig @param {string} label */
export async function record(rig, label) {
  for (let round = 0; round < 2; round += 1) await rig.cli('check', '--label', label);
}

/**
 * The peak of what `work` starts, plus the `standing` processes. Sampling costs CPU, so no timed run does it.
 * @param {() => Promise<unknown>} work @param {number[]} standing
 */
async function peakMemory(work, standing) {
  const others = new Set(descendantsOf(process.pid));
  let peak = 0;
  const sample = () => {
    const started = descendantsOf(process.pid).filter((pid) => !others.has(pid));
    peak = Math.max(peak, memoryOf([...standing, ...started]));
  };
  const timer = setInterval(sample, 100);
  await work().finally(() => clearInterval(timer));
  return `${Math.round(peak)} MiB`;
}

/**
 * `ours` and `theirs` get a number that is new on each call. The first round warms both up, and measures memory.
 * `before` is not timed, and Tempeh's time is divided by `per`.
 * @param {Rig} rig
 * @param {{ name: string, goal?: string, rounds: number, ours: Work, theirs: Work, before?: Work, per?: number }} contest
 */
export async function compare(rig, { name, goal = '', rounds, ours, theirs, before, per = 1 }) {
  console.error(`Measuring: ${name}`);
  await before?.(1);
  const memory = [
    await peakMemory(() => ours(1), [rig.worker.pid, rig.serverPid()]),
    `${Math.round(memoryOf([rig.serverPid()]))} MiB`,
    await peakMemory(() => theirs(1), []),
  ];
  /** @type {{ ours: number[], theirs: number[] }} */
  const times = { ours: [], theirs: [] };
  for (let round = 2; round < rounds + 2; round += 1) {
    await before?.(round);
    times.ours.push((await seconds(() => ours(round))) / per);
    times.theirs.push(await seconds(() => theirs(round)));
  }
  const [a, b] = [median(times.ours), median(times.theirs)];
  const row = [name, `${a.toFixed(2)} s`, `${b.toFixed(2)} s`, (a / b).toFixed(2), goal, ...memory];
  console.error(`  ${row.slice(1).join('  ')}`);
  return row;
}
