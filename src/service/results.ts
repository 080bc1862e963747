import { describeMissing } from '../model/approvals.js';
import type { Drift } from '../model/changes.js';
import { TempehError } from '../model/errors.js';
import type { Failure, OperationResult } from '../model/messages.js';
import type { StateEditChange } from '../model/state-edit.js';
import type { Store } from '../store/store.js';
import type { OperationCall, OperationReport } from './backend.js';
import { readPlan } from './reading.js';
import type { Outcome } from './types.js';

// A stored result holds references. These give a caller what they refer to.

export function outcomeOf({ id, changed, stateVersion, approvals }: OperationResult): Outcome {
  return { operationId: id, changed, stateVersion: stateVersion ?? null, ...(approvals && { approvals }) };
}

export async function reportOf(
  store: Store,
  name: string,
  result: OperationResult,
  { returnState }: Pick<OperationCall, 'returnState'> = {},
): Promise<OperationReport> {
  const { plan, drift, edits, state, approvals, outputsChanged = [], partial = false } = result;
  return {
    outcome: { ...outcomeOf(result), ...(returnState && state && { state: await store.getBlob(state.blob) }) },
    plan: plan ? { ...(await readPlan(store, plan.blob)), ...(approvals && { approvals }) } : null,
    drift: drift ? await store.getJsonBlob<Drift[]>(drift.blob) : [],
    edits: edits ? await store.getJsonBlob<StateEditChange[]>(edits) : [],
    outputsChanged,
    partial,
    awaitsApproval: result.outcome === 'awaiting-approval' ? whyNotApplied(name, result) : null,
  };
}

/** An approval that is not the last has done all that was asked of it. */
function whyNotApplied(name: string, { kind, asked, plan, reason, approvals }: OperationResult): string | null {
  const approve = `\`tempeh approve ${name} ${plan?.id}\``;
  if (!approvals?.missing) return `Nothing was changed: ${reason}. Review plan ${plan?.id}, then run ${approve}.`;
  if (kind === 'approve' && !asked?.consent) return null;
  const lack = `needs ${describeMissing(approvals)}`;
  const why = reason && reason !== `${name} ${lack}` ? `: ${reason}` : '';
  return `Nothing was changed${why}. Plan ${plan?.id} of ${name} is saved, and ${lack}. To give one: ${approve}.`;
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
