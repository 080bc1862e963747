import { awaitsApproval, type RunProgress, type RunResult } from '../../model/fleet/run.js';
import { type Notice, runNotice } from '../../model/notices.js';
import type { Session } from '../../service/session.js';
import { RunFolder } from '../../store/run-folder.js';
import { explain, guarded, heartbeating, mayPass } from '../guard.js';
import { applyWave, checkWave } from './apply-wave.js';
import { Driver } from './driver.js';
import { planFleet } from './plan-fleet.js';
import { rollBack } from './roll-back.js';
import { admitSignal, checkStart, type RunSignal, type RunStart, requireApproved } from './run-guard.js';

/** The activities of the `rollout` workflow. They submit operations and follow them, and run no engine themselves. */
export function fleetActivities(session: Session, webhook: boolean) {
  const driving = <T>(id: string, work: (driver: Driver) => Promise<T>) =>
    heartbeating(async (signal) => work(await Driver.open(session, id, signal)));
  const work = {
    planFleet: ({ id }: { id: string }) => driving(id, planFleet),
    applyWave: ({ id, round, wave }: { id: string; round: number; wave: number }) =>
      driving(id, async (driver) => {
        await requireApproved(driver.folder, driver.run, round);
        return applyWave(driver, round, wave);
      }),
    checkWave: ({ id, round, wave }: { id: string; round: number; wave: number }) =>
      driving(id, (driver) => checkWave(driver, round, wave)),
    rollBack: ({ id }: { id: string }) => driving(id, rollBack),
  };
  const checks = {
    admitRunSignal: (signal: RunSignal) => admitSignal(session.store, signal),
    checkRunStart: (start: RunStart) => checkStart(session.store, start),
  };
  const saves = {
    saveRunProgress: async ({ id, progress }: { id: string; progress: RunProgress }) =>
      new RunFolder(session.store, id).saveProgress(progress),
    saveRunResult: async ({ id, result }: { id: string; result: RunResult }) =>
      new RunFolder(session.store, id).saveResult(result),
    /** What to tell the webhook of the run as it stands. A dry run is no news, and nor is one that cannot be read. */
    async runNotice({ id, progress }: { id: string; progress: RunProgress }): Promise<Notice | undefined> {
      if (!webhook) return undefined;
      const folder = new RunFolder(session.store, id);
      const [run, result] = await Promise.all([folder.run().catch(unlessPassing), folder.result()]);
      if (!run || run.dryRun) return undefined;
      const asks = !result && awaitsApproval(progress);
      const approvals = asks ? await folder.approvalsOf(progress.round, run).catch(unlessPassing) : undefined;
      return runNotice(run, progress, result, new Date().toISOString(), approvals);
    },
  };
  // Temporal's own passing errors count as internal.
  return {
    ...guarded(work, (error) => mayPass(error) || error.code === 'internal'),
    ...guarded(checks, mayPass),
    ...guarded(saves, () => true),
  };
}

function unlessPassing(error: unknown): undefined {
  if (mayPass(explain(error))) throw error;
}

export type FleetActivities = ReturnType<typeof fleetActivities>;
