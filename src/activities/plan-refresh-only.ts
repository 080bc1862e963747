import { readFile } from 'node:fs/promises';
import { showPlan } from '../engine/show.js';
import { refreshedState } from '../formats/plan/file.js';
import { sameState } from '../formats/state/diff.js';
import { assessRefresh } from './assess-refresh.js';
import type { Refreshed, RefreshRequest } from './contracts.js';
import { checkMatches, runEnginePlan } from './engine-plan.js';
import { storePinnedSpec } from './save-plan.js';
import type { Prepared } from './stages.js';

/** Reads the world, and says whether a refresh would change the state. The engine's exit code does not tell. */
export async function planRefreshOnly(prepared: Prepared, { earlier }: RefreshRequest): Promise<Refreshed> {
  const { workspace, state, options, context } = prepared;
  const { planFile } = workspace;
  await runEnginePlan(prepared, 'refresh-only', options);
  if (options.targets?.length) checkMatches(workspace, await showPlan(context, { planFile, state }), options);

  const refreshed = refreshedState(await readFile(planFile));
  if (state && refreshed && sameState(state, refreshed)) return assessRefresh(prepared, state, earlier);
  return {
    differs: true,
    deployment: await storePinnedSpec(prepared),
    vanished: false,
    outputsChanged: [],
    partial: false,
  };
}
