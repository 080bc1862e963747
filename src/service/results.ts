import type { Drift } from '../model/changes.js';
import { TempehError } from '../model/errors.js';
import type { Failure, OperationResult } from '../model/messages.js';
import type { StateEditChange } from '../model/state-edit.js';
import type { Store } from '../store/store.js';
import type { OperationCall, OperationReport } from './backend.js';
import { readPlan } from './reading.js';
import type { Outcome } from './types.js';

// A stored result holds references. These give a caller what they refer to.

export function outcomeOf({ id, changed, stateVersion }: OperationResult): Outcome {
  return { operationId: id, changed, stateVersion: stateVersion ?? null };
}

export async function reportOf(
  store: Store,
  name: string,
  result: OperationResult,
  { returnState }: Pick<OperationCall, 'returnState'> = {},
): Promise<OperationReport> {
  const { plan, drift, edits, state, reason, outputsChanged = [], partial = false } = result;
  return {
    outcome: { ...outcomeOf(result), ...(returnState && state && { state: await store.getBlob(state.blob) }) },
    plan: plan ? await readPlan(store, plan.blob) : null,
    drift: drift ? await store.getJsonBlob<Drift[]>(drift.blob) : [],
    edits: edits ? await store.getJsonBlob<StateEditChange[]>(edits) : [],
    outputsChanged,
    partial,
    awaitsApproval:
      result.outcome === 'awaiting-approval'
        ? `Nothing was changed: ${reason}. Review plan ${plan?.id}, then run \`tempeh approve ${name} ${plan?.id}\`.`
        : null,
  };
}

export async function errorOf(store: Store, { code, message, detail }: Failure): Promise<TempehError> {
  const text = detail
    ? await store.getBlob(detail).then(
        (bytes) => Buffer.from(bytes).toString(),
        () => '',
      )
    : '';
  return new TempehError(code, text.trim() ? `${message}\n\n${text.trim()}` : message);
}
