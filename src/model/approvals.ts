// The rules of `set --approvals`: what counts as a change, who counts as an approver, and what is refused outright.

import { TempehError } from './errors.js';
import { changeSettings, type InstanceSettings, type SettingsChange } from './instance-settings.js';
import type { OperationRequest } from './messages.js';
import { theOperation, traitsOf } from './operation-kinds.js';
import type { Approvals, Consent, InstanceRecord, PlanRef } from './record.js';

export const needsApprovals = (record: InstanceRecord | undefined): boolean => Boolean(record?.settings.approvals);

/** The server names a CI job so, and no token or person. */
export const JOB_PREFIX = 'job:';

/** A job runs what its pipeline's author wrote, under as many names as it has rules and branches. */
export const countsAsApprover = (by: string, author: string): boolean => by !== author && !by.startsWith(JOB_PREFIX);

/** Throws unless an approval from `by` would count. `authored` is what the author did, as in "made plan 1f of acme". */
export function checkApprover(by: string, approvals: Approvals | undefined, authored: string): void {
  if (!approvals?.missing || countsAsApprover(by, approvals.askedBy)) return;
  const why = by === approvals.askedBy ? authored : 'is a CI job';
  throw new TempehError('refused', `${by} ${why}, and so cannot approve it. It needs ${describeMissing(approvals)}.`);
}

export function tally(askedBy: string, approvedBy: string[], needed: number): Approvals {
  return { askedBy, approvedBy, needed, missing: Math.max(needed - approvedBy.length, 0) };
}

/** The setting in force binds a plan, whatever that plan would make of it. */
export function approvalsOf({ settings }: InstanceRecord, plan: PlanRef | undefined): Approvals | undefined {
  return plan && settings.approvals ? tally(plan.by, plan.approvedBy ?? [], settings.approvals) : undefined;
}

export function withApprovers(plan: PlanRef, people: string[]): PlanRef {
  const counted = people.filter((by) => countsAsApprover(by, plan.by));
  return { ...plan, approvedBy: [...new Set([...(plan.approvedBy ?? []), ...counted])] };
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
  return unapprovable(name, kind, 'brings another state than the stored one', 'Leave the state out.');
}

export function newCredentialsRefusal(name: string, kind: OperationRequest['kind']): TempehError {
  const remedy = `Give them to \`tempeh plan ${name}\`, and have that plan approved.`;
  return unapprovable(name, kind, 'brings other credentials or another environment than the stored ones', remedy);
}

/** What a kind of request would do with no plan, if it would. */
function unplannedEffect({ life, checkout }: InstanceRecord, kind: OperationRequest['kind']): string | undefined {
  switch (kind) {
    case 'adopt':
      return 'would store a spec and a state at once';
    case 'edit':
    case 'restore':
      return 'would change the state with no plan';
    // To refuse a check-in would lose what was made while the state was out.
    case 'push':
      return checkout ? undefined : 'would change the state with no plan';
    case 'checkout':
      return 'would let the state be changed elsewhere';
    case 'forget':
      return life === 'live' ? 'would leave resources unmanaged' : undefined;
    default:
      return undefined;
  }
}

/** Throws where a request would get round the approvals that the instance needs. */
export function checkApprovable(record: InstanceRecord, request: OperationRequest): void {
  const { name, pending, settings } = record;
  const { kind, by, run, preview } = request;
  if (!settings.approvals || preview) return;
  const effect = unplannedEffect(record, kind);
  if (effect) {
    const byPlan = kind === 'edit' ? 'Plan it with a `moved` or `removed` block, or with --replace. Or an' : 'An';
    const lift = `\`tempeh set ${name} --approvals 0\` first, and set them again afterwards`;
    throw unapprovable(name, kind, effect, `${byPlan} administrator can run ${lift}.`);
  }
  if (!traitsOf(kind).defersSettings && altersSettings(settings, request.settings))
    throw unapprovable(name, kind, 'would change settings', `Use \`tempeh set ${name}\`, or a plan.`);
  if (kind === 'approve' && !run)
    checkApprover(by, approvalsOf(record, pending), `made plan ${pending?.id} of ${name}`);
}
