import type { RunProgress, RunResult } from '../../model/fleet/run.js';
import type { Session } from '../../service/session.js';
import { RunFolder } from '../../store/run-folder.js';
import { guarded, heartbeating, mayPass } from '../guard.js';
import { applyWave } from './apply-wave.js';
import { Driver } from './driver.js';
import { planFleet } from './plan-fleet.js';

/** The activities of the `rollout` workflow. They submit operations and follow them, and run no engine themselves. */
export function fleetActivities(session: Session) {
  const driving = <T>(id: string, work: (driver: Driver) => Promise<T>) =>
    heartbeating(async (signal) => work(await Driver.open(session, id, signal)));
  const work = {
    planFleet: ({ id }: { id: string }) => driving(id, planFleet),
    applyWave: ({ id, round, wave }: { id: string; round: number; wave: number }) =>
      driving(id, (driver) => applyWave(driver, round, wave)),
  };
  const saves = {
    saveRunProgress: async ({ id, progress }: { id: string; progress: RunProgress }) =>
      new RunFolder(session.store, id).saveProgress(progress),
    saveRunResult: async ({ id, result }: { id: string; result: RunResult }) =>
      new RunFolder(session.store, id).saveResult(result),
  };
  // Temporal's own passing errors count as internal.
  return { ...guarded(work, (error) => mayPass(error) || error.code === 'internal'), ...guarded(saves, () => true) };
}

export type FleetActivities = ReturnType<typeof fleetActivities>;
