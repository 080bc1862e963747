import type { Drift } from '../model/changes.js';
import { TempehError } from '../model/errors.js';
import type { OperationResult } from '../model/messages.js';
import type { Store } from '../store/store.js';
import { readVersion } from '../store/versions.js';
import { readOutputValues, readPlan } from './reading.js';
import type { ApplyResult, ModuleTypes, Outcome, OwnState, RefreshResult } from './types.js';

export async function outcomeOf(store: Store, result: OperationResult, { state }: OwnState = {}): Promise<Outcome> {
  const outcome = { operationId: result.id, changed: result.changed, stateVersion: result.stateVersion ?? null };
  if (state === undefined || !result.state) return outcome;
  return { ...outcome, state: await store.getBlob(result.state.blob) };
}

export async function applyResultOf<M extends ModuleTypes>(
  store: Store,
  name: string,
  result: OperationResult,
  own?: OwnState,
): Promise<ApplyResult<M>> {
  if (result.outcome === 'awaiting-approval') {
    throw new TempehError(
      'refused',
      `Nothing was changed: ${result.reason}. Review plan ${result.plan?.id}, then run \`tempeh approve ${name} ${result.plan?.id}\`.`,
    );
  }
  const version = result.stateVersion ? await readVersion(store, name, result.stateVersion) : undefined;
  const outputs = {};
  for (const [key, { value, sensitive }] of Object.entries(await readOutputValues(store, version, true))) {
    Object.defineProperty(outputs, key, { value, enumerable: !sensitive });
  }
  const plan = result.plan ? await readPlan(store, result.plan.blob) : null;
  return { ...(await outcomeOf(store, result, own)), outputs, plan, partial: result.partial ?? false };
}

export async function refreshResultOf(store: Store, result: OperationResult, own?: OwnState): Promise<RefreshResult> {
  const drift = result.drift ? await store.getJsonBlob<Drift[]>(result.drift.blob) : [];
  return {
    ...(await outcomeOf(store, result, own)),
    drift,
    outputsChanged: result.outputsChanged ?? [],
    partial: result.partial ?? false,
  };
}
