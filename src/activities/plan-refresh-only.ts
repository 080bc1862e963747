import { readFile } from 'node:fs/promises';
import { CallRecorder } from '../engine/proxy/recorder.js';
import { showPlan } from '../engine/show.js';
import { failingInPlan, showChecks } from '../formats/checks.js';
import { parsePlan } from '../formats/plan/document.js';
import { refreshedState } from '../formats/plan/file.js';
import { secretsInPlan } from '../formats/plan/secrets.js';
import { sameState } from '../formats/state/diff.js';
import type { FailingCheck } from '../model/changes.js';
import { storeChecks } from '../store/checks.js';
import { assessRefresh } from './assess-refresh.js';
import type { Refreshed, RefreshRequest } from './contracts.js';
import { checkMatches, runEnginePlan } from './engine-plan.js';
import { keepRecording } from './quick/record.js';
import { storePinnedSpec } from './save-plan.js';
import type { Prepared } from './stages.js';
import type { Workspace } from './workspace.js';

/** Reads the world, and says whether a refresh would change the state. The engine's exit code does not tell. */
export async function planRefreshOnly(prepared: Prepared, { earlier, records }: RefreshRequest): Promise<Refreshed> {
  if (!records) return readWorld(prepared, earlier);
  const [recorder, began] = [new CallRecorder(), Date.now()];
  const found = await readWorld(prepared, earlier, recorder);
  // Without a recording the next check is a full one, and nothing else is lost.
  await keepRecording(prepared, { ...records, recorder, ms: Date.now() - began, found }).catch(() => undefined);
  return found;
}

async function readWorld(
  prepared: Prepared,
  earlier: RefreshRequest['earlier'],
  recorder?: CallRecorder,
): Promise<Refreshed> {
  const { workspace, state, options, context } = prepared;
  const { planFile, store } = workspace;
  const warnings = await runEnginePlan(prepared, 'refresh-only', options, recorder);
  workspace.logWarnings(warnings);
  const partial = Boolean(options.targets?.length);
  // A check that fails is a warning too, so a refresh with none is spared reading its plan.
  const json = partial || warnings.length > 0 ? await showPlan(context, { planFile, state }) : undefined;
  if (json) checkMatches(workspace, json, options);
  const failingChecks = partial ? undefined : await storeChecks(store, json ? checksOf(workspace, json) : []);

  const refreshed = refreshedState(await readFile(planFile));
  // A check's data source that cannot be read drops out of the state, and the engine then fails to apply the refresh.
  if (state && refreshed && sameState(state, refreshed, { withoutData: Boolean(failingChecks) }))
    return { ...(await assessRefresh(prepared, state, earlier)), failingChecks };
  return {
    differs: true,
    deployment: await storePinnedSpec(prepared),
    vanished: false,
    outputsChanged: [],
    partial: false,
    failingChecks,
  };
}

function checksOf(workspace: Workspace, json: Uint8Array): FailingCheck[] {
  const view = workspace.learnSecrets();
  view.secrets.add(secretsInPlan(parsePlan(json), view));
  return showChecks(failingInPlan(json), view);
}
