import { join } from 'node:path';
import { afterAll } from 'vitest';
import { freeze, isRunning, partsUnder, signalAll, supervisorOf } from '../../bench/chaos/processes.mjs';
import { until } from './world.js';

export { freeze, isRunning, signalAll };

/** The processes of one apply or destroy. `all` starts with its supervisor. */
export interface Run {
  supervisor: number;
  engines: number[];
  providers: number[];
  all: number[];
}

const seen: [workDir: string, instance: string][] = [];

// Supervisors outlive their workers, so a test that fails would leave its own behind.
afterAll(() => {
  signalAll(freeze(seen.flatMap((place) => supervisorOf(...place) ?? [])), 'SIGKILL');
});

/** Waits until an instance has a supervisor with an engine, and lists them. */
export function runOf(home: string, instance: string): Promise<Run> {
  const workDir = join(home, 'work');
  seen.push([workDir, instance]);
  return until(`${instance} has a supervisor and an engine`, () => {
    const supervisor: number | undefined = supervisorOf(workDir, instance);
    if (!supervisor) return undefined;
    const parts = partsUnder(supervisor);
    return parts.engines.length > 0 ? { ...parts, supervisor, all: [supervisor, ...parts.all] } : undefined;
  });
}

export async function gone(pids: number[]): Promise<void> {
  await until(`the processes ${pids.join(', ')} have ended`, () => !pids.some(isRunning));
}

export function kill(...pids: number[]): Promise<void> {
  signalAll(pids, 'SIGKILL');
  return gone(pids);
}
