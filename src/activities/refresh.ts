import { readFile } from 'node:fs/promises';
import { startApply } from '../engine/apply.js';
import { refuseUnplanned } from '../engine/proxy/gate.js';
import { refreshedState } from '../formats/plan/file.js';
import { assessRefresh } from './assess-refresh.js';
import type { Refreshed, RefreshRequest } from './contracts.js';
import { ephemeralFiles, type Prepared } from './stages.js';

/** Applies the refresh-only plan to the workdir's state. It changes nothing in the world, so it needs no supervisor. */
export async function refresh(
  prepared: Prepared,
  { earlier, unhealthy }: RefreshRequest,
): Promise<{ found: Refreshed; refreshed: Prepared }> {
  const { workspace, context } = prepared;
  const before = prepared.state as Uint8Array;
  const apply = { planFile: workspace.planFile, varFiles: ephemeralFiles(prepared), state: before };
  const exit = await (await startApply(context, { ...apply, beforeChange: refuseUnplanned })).done;
  // The engine fails here if a check's data source cannot be read. Its plan still has what it read of the world.
  const seen =
    exit.code !== 0 && unhealthy && !workspace.signal.aborted && refreshedState(await readFile(workspace.planFile));
  if (seen) {
    workspace.log.say('The engine cannot save a refresh while this check fails, so the state stays as it was.');
    const found = await assessRefresh({ ...prepared, state: workspace.masking(seen) }, before, earlier);
    return { found: { ...found, differs: false, files: undefined }, refreshed: prepared };
  }
  workspace.expectSuccess(exit);
  const refreshed =
    exit.state === before
      ? prepared
      : { ...prepared, state: exit.state && workspace.masking(exit.state), stateRef: undefined };
  return { found: await assessRefresh(refreshed, before, earlier), refreshed };
}
