import { startApply } from '../engine/apply.js';
import { refuseUnplanned } from '../engine/proxy/gate.js';
import { assessRefresh } from './assess-refresh.js';
import type { Refreshed, RefreshRequest } from './contracts.js';
import type { Workspace } from './workspace.js';

/** Applies the refresh-only plan to the workdir's state. It changes nothing in the world, so it needs no supervisor. */
export async function refresh(workspace: Workspace, { earlier }: RefreshRequest): Promise<Refreshed> {
  const { config, planFile } = workspace;
  const before = workspace.state as Uint8Array;
  const varFiles = config.varFiles.filter(({ ephemeral }) => ephemeral).map(({ path }) => path);
  const exit = await (
    await startApply(config.context, { planFile, varFiles, state: before, beforeChange: refuseUnplanned })
  ).done;
  workspace.expectSuccess(exit);
  if (exit.state !== before) {
    workspace.learnSecrets();
    workspace.state = exit.state;
    workspace.stateRef = undefined;
  }
  return assessRefresh(workspace, before, earlier);
}
