// Finds the processes of one run through /proc: by descent from a known process, never by name across the machine.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

/** A process may end, and a run's folder may go, between any two reads. */
function orNothing(read) {
  try {
    return read();
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return undefined;
    throw error;
  }
}

const textOf = (path) => orNothing(() => readFileSync(path, 'utf8')) ?? '';
const namesIn = (path) => orNothing(() => readdirSync(path)) ?? [];
const statOf = (pid) => textOf(`/proc/${pid}/stat`).split(') ').at(-1).split(' ');

export const isRunning = (pid) => !['', 'Z', 'X'].includes(statOf(pid)[0]);

export function descendantsOf(pid) {
  const children = namesIn(`/proc/${pid}/task`).flatMap((task) =>
    textOf(`/proc/${pid}/task/${task}/children`).split(' '),
  );
  return children.filter(Boolean).flatMap((child) => [Number(child), ...descendantsOf(child)]);
}

/** The engines and providers below a process. */
export function partsUnder(pid) {
  const all = descendantsOf(pid).filter(isRunning);
  const named = (pattern) => all.filter((one) => pattern.test(basename(textOf(`/proc/${one}/cmdline`).split('\0')[0])));
  return { all, engines: named(/^(tofu|terraform)$/), providers: named(/^terraform-provider-/) };
}

/** The live supervisor of an instance, as its run's folder names it. */
export function supervisorOf(workDir, instance) {
  const runs = join(workDir, 'runs');
  return namesIn(runs)
    .map((run) => JSON.parse(textOf(join(runs, run, 'owner.json')) || '{}'))
    .find(({ pid, started, journal, instance: name }) => {
      return name === instance && journal && isRunning(pid) && statOf(pid)[19] === started;
    })?.pid;
}

/** Returns whether any of them was there to be signalled. */
export function signalAll(pids, signal) {
  return pids.filter((pid) => orNothing(() => process.kill(pid, signal))).length > 0;
}

/** Stops whole trees of processes, parents first, so that none sees what then befalls another. Returns their ids. */
export function freeze(roots) {
  const frozen = new Set();
  for (let next = roots; next.length > 0; next = roots.flatMap(descendantsOf).filter((pid) => !frozen.has(pid))) {
    signalAll(next, 'SIGSTOP');
    for (const pid of next) frozen.add(pid);
  }
  return [...frozen];
}
