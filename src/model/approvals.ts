// The rules of `set --approvals`: what counts as a change, who counts as an approver, and what is refused outright.

import { TempehError } from './errors.js';
import { changeSettings, type InstanceSettings, type SettingsChange } from './instance-settings.js';
import type { OperationRequest } from './messages.js';
import { theOperation, traitsOf } from './operation-kinds.js';
import type { Approvals, Consent, InstanceRecord, PlanRef } from './record.js';

export const needsApprovals = (record: InstanceRecord | undefined): boolean => Boolean(record?.settings.approvals);

export function tally(askedBy: string, approvedBy: string[], needed: number): Approvals {
  return { askedBy, approvedBy, needed, missing: Math.max(needed - approvedBy.length, 0) };
}

/** The setting in force binds a plan, whatever that plan would make of it. */
export function approvalsOf({ settings }: InstanceRecord, plan: PlanRef | undefined): Approvals | undefined {
  return plan && settings.approvals ? tally(plan.by, plan.approvedBy ?? [], settings.approvals) : undefined;
}

export function withApprovers(plan: PlanRef, people: string[]): PlanRef {
  return { ...plan, approvedBy: [...new Set([...(plan.approvedBy ?? []), ...people.filter((by) => by !== plan.by)])] };
}

/** Such as "1 more approval, from someone other than ann and bob". */
export function describeMissing({ askedBy, approvedBy, missing }: Approvals): string {
  const count = `${missing}${approvedBy.length > 0 ? ' more' : ''}`;
  const others = [askedBy, ...approvedBy].join(' and ');
  return `${count} ${missing === 1 ? 'approval, from someone' : 'approvals, from people'} other than ${others}`;
}

function altersSettings(settings: InstanceSettings, change: SettingsChange | undefined): boolean {
  const after = (one: SettingsChange) => JSON.stringify(changeSettings(settings, one, 0));
  return change !== undefined && after(change) !== after({});
}

/** Whether applying a plan would do no more than a refresh, given that its spec is as good as the stored one. */
function leavesAsItIs(record: InstanceRecord, plan: PlanRef): boolean {
  const acts = plan.changed || plan.restates || plan.destroy || plan.resumes;
  return !acts && plan.base?.digest === record.head?.state.digest && !altersSettings(record.settings, plan.settings);
}

/** Marks a plan that changes no resource, and yet would store something or clear a failure. */
export function judgeRestating(record: InstanceRecord, plan: PlanRef): PlanRef {
  const isIdle = leavesAsItIs(record, plan) && record.life === 'live' && !record.failure;
  return { ...plan, restates: isIdle || plan.changed ? undefined : true };
}

/** Why a plan must wait for more people, if it must. Only an administrator can set a time to live or healing. */
export function lackOfApprovals(record: InstanceRecord, plan: PlanRef, consent: Consent): string | undefined {
  const approvals = approvalsOf(record, plan);
  if (!approvals?.missing || consent === 'expiry' || consent === 'heal') return undefined;
  if (leavesAsItIs(record, plan) && plan.deployment === record.deployment) return undefined;
  return `${record.name} needs ${describeMissing(approvals)}`;
}

/** The refusal of something that has no plan for anyone to approve. `what` follows "it", and `remedy` is a sentence. */
function unapprovable(name: string, kind: OperationRequest['kind'], what: string, remedy: string): TempehError {
  return new TempehError(
    'refused',
    `${theOperation(kind, name)} is refused: it ${what}, and every change of ${name} needs approvals. ${remedy}`,
  );
}

export function ownStateRefusal(name: string, kind: OperationRequest['kind']): TempehError {
  const remedy = `Leave the state out, or have an administrator run \`tempeh state push ${name} FILE\`.`;
  return unapprovable(name, kind, 'brings another state than the stored one', remedy);
}

export function newCredentialsRefusal(name: string, kind: OperationRequest['kind']): TempehError {
  const remedy = `Give them to \`tempeh plan ${name}\`, and have that plan approved.`;
  return unapprovable(name, kind, 'brings other credentials or another environment than the stored ones', remedy);
}

/** Throws where a request would get round the approvals that the instance needs. */
export function checkApprovable(record: InstanceRecord, request: OperationRequest): void {
  const { name, pending, settings } = record;
  const { kind, by, run, preview } = request;
  if (!settings.approvals || preview) return;
  if (kind === 'adopt') {
    const remedy = `An administrator can run \`tempeh set ${name} --approvals 0\`, adopt it, and set them again.`;
    throw unapprovable(name, kind, 'would store a spec and a state at once', remedy);
  }
  if (!traitsOf(kind).defersSettings && altersSettings(settings, request.settings))
    throw unapprovable(name, kind, 'would change settings', `Use \`tempeh set ${name}\`, or a plan.`);
  const approvals = approvalsOf(record, pending);
  if (kind === 'approve' && !run && approvals?.missing && by === approvals.askedBy) {
    throw new TempehError(
      'refused',
      `${by} made plan ${pending?.id} of ${name}, and so cannot approve it. It needs ${describeMissing(approvals)}.`,
    );
  }
}
