import { startApply } from '../engine/apply.js';
import { refuseUnplanned } from '../engine/proxy/gate.js';
import { assessRefresh } from './assess-refresh.js';
import type { Refreshed, RefreshRequest } from './contracts.js';
import { ephemeralFiles, type Prepared } from './stages.js';

/** Applies the refresh-only plan to the workdir's state. It changes nothing in the world, so it needs no supervisor. */
export async function refresh(
  prepared: Prepared,
  { earlier }: RefreshRequest,
): Promise<{ found: Refreshed; refreshed: Prepared }> {
  const { workspace, context } = prepared;
  const before = prepared.state as Uint8Array;
  const apply = { planFile: workspace.planFile, varFiles: ephemeralFiles(prepared), state: before };
  const exit = await (await startApply(context, { ...apply, beforeChange: refuseUnplanned })).done;
  workspace.expectSuccess(exit);
  const refreshed =
    exit.state === before
      ? prepared
      : { ...prepared, state: exit.state && workspace.masking(exit.state), stateRef: undefined };
  return { found: await assessRefresh(refreshed, before, earlier), refreshed };
}
