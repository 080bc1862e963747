import { checkApprovable } from './approvals.js';
import { TempehError } from './errors.js';
import type { SettingsChange } from './instance-settings.js';
import type { OperationRequest } from './messages.js';
import { isInScope } from './names.js';
import { type KindTraits, traitsOf } from './operation-kinds.js';
import { checkPools } from './pools.js';
import { exemptionsOf, isGuarded } from './protection.js';
import { ReasonedError } from './reasons.js';
import { type HealHistory, type InstanceRecord, isWorthKeeping, type PlanRef } from './record.js';
import type { EditAction } from './state-edit.js';

const refused = (message: string) => new TempehError('refused', message);

export function unknownInstance(name: string): TempehError {
  return new TempehError(
    'unknown-instance',
    `There is no instance named ${name}. See \`tempeh list\`, or create it with \`tempeh apply ${name} --module SOURCE\`.`,
  );
}

export function isProtected(name: string): TempehError {
  return refused(`${name} is protected. Run \`tempeh set ${name} --no-protect\` first.`);
}

export function hasDependants(name: string, dependants: string[]): TempehError {
  return refused(
    `${name} cannot be destroyed while these depend on it: ${dependants.join(', ')}. ` +
      'Destroy them first, or drop the dependency from their manifest and run `tempeh up`.',
  );
}

/** The refusal for each thing that a kind may need, where the instance lacks it. */
const UNMET: Record<
  NonNullable<KindTraits['needs']>,
  (record: InstanceRecord, request: OperationRequest) => TempehError | false
> = {
  'a state': ({ name, head }, { kind }) =>
    !head && refused(`${name} has no state to ${kind === 'edit' ? 'edit' : 'check out'}. Apply it first.`),
  'no live state': ({ name, life }) =>
    life === 'live' &&
    refused(`${name} already manages a state. Choose another name, or replace it with \`tempeh state push\`.`),
  'the pending plan': (record, request) => record.pending?.id !== request.planId && stalePlan(record, request),
  'an interruption': ({ name, interruption }, { interruptedAt }) => {
    if (!interruption) return refused(`${name} is not interrupted, so there is nothing to recover.`);
    const isAnother = interruptedAt !== undefined && interruptedAt !== interruption.at;
    return (
      isAnother &&
      refused(`${name} was interrupted again, so other changes may be in doubt. See \`tempeh status ${name}\`.`)
    );
  },
};

/** The pending plan, if the request would apply it. */
export function approvedBy(record: InstanceRecord | undefined, { kind }: Pick<OperationRequest, 'kind'>) {
  return traitsOf(kind).continues === 'the pending plan' ? record?.pending : undefined;
}

/** Throws unless the instance, as it is now, may run the operation. The workflow asks as each one starts. */
export function checkAllowed(record: InstanceRecord, request: OperationRequest): void {
  const { name, checkout, interruption, settings } = record;
  const { creates, onlyPlans, despite = [], needs, ends } = traitsOf(request.kind);
  const looking = onlyPlans && request.preview;
  if (record.life === 'unborn' ? !(creates && request.input) : !isInScope(settings.labels, request.within))
    throw unknownInstance(name);
  // With no state there is nothing to adopt, and nothing that could be out of date.
  if (record.life === 'forgotten' && !despite.includes('forgotten') && !(creates && !record.head)) {
    throw refused(
      `${name} was forgotten, so its state may be out of date. Take it back with \`tempeh adopt ${name} --module DIR --state FILE\`; \`tempeh state pull ${name}\` gives its last state.`,
    );
  }
  if (checkout && !looking && !despite.includes('checked out')) {
    throw refused(
      `${name} is checked out by ${checkout.by}. Check it in with \`tempeh state push ${name} FILE\`, ` +
        `or give the check-out up with \`tempeh cancel ${name}\`.`,
    );
  }
  if (interruption && !looking && !despite.includes('interrupted') && !approvedBy(record, request)?.resumes) {
    throw refused(`${name} was interrupted, and some changes may be in doubt. Run \`tempeh recover ${name}\` first.`);
  }
  const lack = needs && UNMET[needs](record, request);
  if (lack) throw lack;
  if (settings.protect && (ends === 'leaving its resources' || destroys(record, request))) throw isProtected(name);
  checkApprovable(record, request);
  checkPools(record, request);
}

/** The settings of a plan or apply wait for consent, unless the instance has nothing yet that they could harm. */
export function defersSettings(record: InstanceRecord | undefined, { kind }: Pick<OperationRequest, 'kind'>): boolean {
  const { life = 'unborn', settings } = record ?? {};
  const isFresh = (life === 'unborn' || life === 'new') && !settings?.approvals && !settings?.planPool;
  return Boolean(traitsOf(kind).defersSettings) && !isFresh;
}

/** How many approvals an apply that brings `change` needs. */
export function approvalsFor(record: InstanceRecord | undefined, change: SettingsChange | undefined): number {
  return (defersSettings(record, { kind: 'apply' }) ? record?.settings : change)?.approvals ?? 0;
}

export function destroys(record: InstanceRecord, { kind, doubt }: OperationRequest): boolean {
  const { continues, ends } = traitsOf(kind);
  if (continues === 'the interrupted plan') return doubt !== 'dismiss' && (record.interruption?.plan.destroy ?? false);
  return approvedBy(record, { kind })?.destroy ?? ends === 'destroying';
}

function stalePlan({ name, pending, lastPlan }: InstanceRecord, { planId }: OperationRequest): TempehError {
  const stale = (why: string) =>
    new ReasonedError('refused', `Plan ${planId} of ${name} does not await approval: ${why}`, 'stale-plan');
  if (lastPlan && lastPlan.id === planId && !isWorthKeeping(lastPlan))
    return stale('it changes nothing, so there is nothing to do.');
  const why =
    'it was applied, rejected, replaced by a newer plan or overtaken by a new state version, or it never existed';
  const remedy = pending ? `The pending plan is ${pending.id}.` : `Make a new one with \`tempeh plan ${name}\`.`;
  return stale(`${why}. ${remedy}`);
}

/** Why consent given in advance does not cover this plan, if it does not. */
export function needsOwnApproval(
  record: InstanceRecord,
  plan: PlanRef,
  protect = plan.settings?.protect ?? record.settings.protect,
): string | undefined {
  if (!protect || !isGuarded(record.settings, plan)) return undefined;
  const removes = plan.destroy || plan.counts.delete || plan.counts.replace;
  return `${record.name} is protected, and the plan ${removes ? 'deletes or replaces something' : 'invokes an action'}`;
}

/**
 * Each edit but `untaint` lets go of a resource, or sets the next plan up to delete one. So protection forbids it,
 * unless exemptions cover all that it touches.
 */
export function refuseProtectedEdit(
  { name, settings }: InstanceRecord,
  { action, exemptedBy }: { action: EditAction; exemptedBy?: string[] | undefined },
): void {
  if (!settings.protect || action === 'untaint') return;
  if (exemptedBy?.every((address) => exemptionsOf(settings, undefined).includes(address))) return;
  throw refused(
    `${name} is protected, and state ${action} could lose it a resource. Run \`tempeh set ${name} --no-protect\` first, ` +
      'or exempt the addresses with --protect-except.',
  );
}

const MOST_SKIPPED_CHECKS = 64;
const CLEAN_CHECKS_TO_FORGET = 10;

/** Whether to heal at this check. The same drift is healed twice at once, then after 2, 4, 8 ... 64 skipped checks. */
export function paceHealing(
  history: HealHistory | undefined,
  fingerprint: string | undefined,
): { heal: boolean; history: HealHistory | undefined } {
  if (fingerprint === undefined) {
    const remember = history && history.cleanChecks + 1 < CLEAN_CHECKS_TO_FORGET;
    return { heal: false, history: remember ? { ...history, cleanChecks: history.cleanChecks + 1 } : undefined };
  }
  const same = history?.fingerprint === fingerprint ? history : undefined;
  if (same && same.checksToSkip > 0) {
    return { heal: false, history: { ...same, checksToSkip: same.checksToSkip - 1, cleanChecks: 0 } };
  }
  const streak = (same?.streak ?? 0) + 1;
  const checksToSkip = streak < 2 ? 0 : Math.min(2 ** (streak - 1), MOST_SKIPPED_CHECKS);
  return { heal: true, history: { fingerprint, streak, checksToSkip, cleanChecks: 0 } };
}
