import { RunFolder } from '../../client/fleet/folder.js';
import type { Session } from '../../client/session.js';
import type { Progress, RunResult } from '../../model/fleet/run.js';
import { guarded, heartbeating } from '../guard.js';
import { applyWave } from './apply-wave.js';
import { Driver } from './driver.js';
import { planFleet } from './plan-fleet.js';

/** The activities of the `rollout` workflow. They submit operations and follow them, and run no engine themselves. */
export function fleetActivities(session: Session) {
  const driving = <T>(id: string, work: (driver: Driver) => Promise<T>) =>
    heartbeating(async (signal) => work(await Driver.open(session, id, signal)));
  const activities = {
    planFleet: ({ id }: { id: string }) => driving(id, planFleet),
    applyWave: ({ id, round, wave }: { id: string; round: number; wave: number }) =>
      driving(id, (driver) => applyWave(driver, round, wave)),
    saveRunProgress: async ({ id, progress }: { id: string; progress: Progress }) =>
      new RunFolder(session.store, id).saveProgress(progress),
    saveRunResult: async ({ id, result }: { id: string; result: RunResult }) =>
      new RunFolder(session.store, id).saveResult(result),
  };
  return guarded(activities, () => true);
}

export type FleetActivities = ReturnType<typeof fleetActivities>;
