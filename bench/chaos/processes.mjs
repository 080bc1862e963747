// Finds the processes of one run through /proc: by descent from a known process, never by name across the machine.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { codeOf, sum } from '../support.mjs';

/** @typedef {{ pid: number, started?: string, journal?: string, instance?: string }} Owner */

/**
 * A process may end, and a run's folder may go, between any two reads.
 * @template T @param {() => T} read
 */
function orNothing(read) {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') return undefined;
    throw error;
  }
}

/** @param {string} path */
const textOf = (path) => orNothing(() => readFileSync(path, 'utf8')) ?? '';
/** @param {string} path */
const namesIn = (path) => orNothing(() => readdirSync(path)) ?? [];
/** @param {number} pid */
const statOf = (pid) =>
  textOf(`/proc/${pid}/stat`)
    .replace(/^.*\) /s, '')
    .split(' ');
/** @param {number} pid */
const programOf = (pid) => basename(textOf(`/proc/${pid}/cmdline`).replace(/\0.*/s, ''));

/** @param {number} pid */
export const isRunning = (pid) => !['', 'Z', 'X'].includes(statOf(pid)[0] ?? '');

/** @param {number} pid @returns {number[]} */
export function descendantsOf(pid) {
  const children = namesIn(`/proc/${pid}/task`).flatMap((task) =>
    textOf(`/proc/${pid}/task/${task}/children`).split(' '),
  );
  return children.filter(Boolean).flatMap((child) => [Number(child), ...descendantsOf(Number(child))]);
}

/** The engines and providers below a process. @param {number} pid */
export function partsUnder(pid) {
  const all = descendantsOf(pid).filter(isRunning);
  /** @param {RegExp} pattern */
  const named = (pattern) => all.filter((one) => pattern.test(programOf(one)));
  return { all, engines: named(/^(tofu|terraform)$/), providers: named(/^terraform-provider-/) };
}

/**
 * The live supervisor of an instance, as its run's folder names it.
 * @param {string} workDir @param {string} instance
 */
export function supervisorOf(workDir, instance) {
  const runs = join(workDir, 'runs');
  return namesIn(runs)
    .map((run) => /** @type {Owner} */ (JSON.parse(textOf(join(runs, run, 'owner.json')) || '{}')))
    .find(({ pid, started, journal, instance: name }) => {
      return name === instance && journal && isRunning(pid) && statOf(pid)[19] === started;
    })?.pid;
}

/**
 * Returns whether any of them was there to be signalled.
 * @param {number[]} pids @param {NodeJS.Signals} signal
 */
export function signalAll(pids, signal) {
  return pids.filter((pid) => orNothing(() => process.kill(pid, signal))).length > 0;
}

/**
 * Stops whole trees of processes, parents first, so that none sees what then befalls another. Returns their ids.
 * @param {number[]} roots
 */
export function freeze(roots) {
  /** @type {Set<number>} */
  const frozen = new Set();
  for (let next = roots; next.length > 0; next = roots.flatMap(descendantsOf).filter((pid) => !frozen.has(pid))) {
    signalAll(next, 'SIGSTOP');
    for (const pid of next) frozen.add(pid);
  }
  return [...frozen];
}

/** Of whole trees, as proportional set size in MiB, so that shared pages count once. @param {number[]} roots */
export function memoryOf(roots) {
  const pids = [...new Set([...roots, ...roots.flatMap(descendantsOf)])];
  return sum(pids.map((pid) => Number(/^Pss:\s+(\d+)/m.exec(textOf(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0))) / 1024;
}

/** Linux counts in hundredths of a second. @param {number} pid */
export const cpuSecondsOf = (pid) => sum(statOf(pid).slice(11, 13).map(Number)) / 100;
