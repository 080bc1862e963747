import { EngineFailure } from '../engine/failure.js';
import { showPlan } from '../engine/show.js';
import { explainFailure } from '../formats/failure.js';
import { findDrift } from '../formats/plan/drift.js';
import { diffStates, hasLostObjects } from '../formats/state/diff.js';
import type { Drift } from '../model/changes.js';
import { listing } from '../model/record.js';
import type { BlobId } from '../model/spec.js';
import type { Refreshed } from './contracts.js';
import { runEnginePlan } from './engine-plan.js';
import { keepWrittenFiles, storePinnedSpec } from './save-plan.js';
import type { Prepared } from './stages.js';

/** What a refresh found, given the state from before it and the workdir's state now. */
export async function assessRefresh(
  prepared: Prepared,
  before: Uint8Array,
  earlierId: BlobId | undefined,
): Promise<Refreshed> {
  const { store } = prepared.workspace;
  const after = prepared.state as Uint8Array;
  const differs = after !== before;
  const partial = Boolean(prepared.options.targets?.length);
  const found = { differs, deployment: await storePinnedSpec(prepared), vanished: false, outputsChanged: [], partial };
  if (!differs && !earlierId) return found;

  const diff = diffStates(before, after, prepared.workspace.learnSecrets());
  const moved = diff.changed.length + diff.removed.length > 0;
  const earlier = earlierId ? await store.getJsonBlob<Drift[]>(earlierId) : [];
  const drift = moved || earlierId ? await driftOf(prepared, before, earlier) : [];
  const addresses = [...new Set(drift.map(({ address }) => address))];
  return {
    ...found,
    files: differs ? await keepWrittenFiles(prepared) : undefined,
    drift: drift.length > 0 ? listing(await store.putJsonBlob(drift), addresses) : undefined,
    vanished: hasLostObjects(before, after),
    outputsChanged: diff.outputs.slice(0, 100),
  };
}

/** Only a normal plan tells whether a difference matters. */
async function driftOf(prepared: Prepared, before: Uint8Array, earlier: Drift[]): Promise<Drift[]> {
  const { workspace, context } = prepared;
  const after = prepared.state as Uint8Array;
  try {
    await runEnginePlan(prepared, 'normal', { skipRefresh: true });
    const showJson = await showPlan(context, { planFile: workspace.planFile, state: after });
    return findDrift({ before, after, showJson, earlier, view: workspace.learnSecrets() });
  } catch (error) {
    if (!(error instanceof EngineFailure) || workspace.signal.aborted) throw error;
    const { detail } = explainFailure('The plan', error, workspace.learnSecrets());
    workspace.log.say(`A normal plan fails, so every object that moved counts as drift:\n${detail}`);
    const { changed, removed } = diffStates(before, after, workspace.view);
    const moved = [
      ...changed.map((address): Drift => ({ address, kind: 'changed', attributes: [] })),
      ...removed.map((address): Drift => ({ address, kind: 'vanished', attributes: [] })),
    ];
    return [...earlier, ...moved.filter(({ address }) => !earlier.some((old) => old.address === address))];
  }
}
