import { type AuditEnding, type AuditNote, actionOf, endingOfFailure } from './audit.js';
import { describeChange } from './instance-settings.js';
import type { Asked, OperationResult, Request } from './messages.js';
import { isScheduled, traitsOf } from './operation-kinds.js';
import type { InstanceRecord } from './record.js';

/** `record` is as it was when the request's turn came. */
export function askedOf(record: InstanceRecord, request: Request): Asked {
  const { kind, by, planId, preview, consent } = request;
  const plan = planId !== undefined && record.pending?.id === planId ? record.pending : undefined;
  const change = kind === 'reject' ? undefined : (request.settings ?? plan?.settings);
  const settings = change && describeChange(record.settings, change);
  return { by, planId, preview, consent, plannedBy: plan?.by, settings };
}

/** The workflow's note of an operation that has ended. A preview has none, nor has a check that changed nothing. */
export function noteOfResult(instance: string, result: OperationResult, endedMs: number): AuditNote | undefined {
  const { id, kind, asked, changed, plan, outcome, seconds = 0 } = result;
  const idle = isScheduled(kind) && !changed && !plan?.changed;
  if (!asked || asked.preview || idle || (outcome === 'skipped' && kind !== 'push')) return undefined;
  return {
    ...{ id, from: 'workflow', instance, operationId: id, action: actionOf(kind) },
    at: new Date(endedMs - seconds * 1000).toISOString(),
    by: asked.by,
    planId: asked.planId ?? plan?.id,
    plannedBy: asked.plannedBy,
    approvedBy: plan?.approvedBy,
    detail: asked.settings?.join(', '),
    stateVersion: changed ? result.stateVersion : undefined,
    ...endingOf(result),
  };
}

function endingOf({ kind, outcome, error, reason, changed, asked }: OperationResult): AuditEnding {
  if (error) return endingOfFailure(error, changed);
  // It came with consent to be applied, and a guard held it back.
  const held = outcome === 'awaiting-approval' && asked?.consent && traitsOf(kind).takes.includes('consent');
  return { outcome: held ? 'refused' : 'accepted', result: outcome, message: reason };
}
