// Every way in which an instance's record changes. A workflow saves its record when the JSON differs, so the order of
// the keys in a nested object is part of a replay.

import {
  changeSettings,
  type InstanceSettings,
  type SettingsChange,
  undoSettings,
  withoutOverridden,
} from './instance-settings.js';
import type { Failure, Request } from './messages.js';
import { isScheduled, traitsOf } from './operation-kinds.js';
import {
  type HealHistory,
  type InstanceRecord,
  type Interruption,
  isWorthKeeping,
  type Listing,
  type PlanRef,
  type Running,
  type StateVersion,
} from './record.js';
import type { BlobId } from './spec.js';
import type { StateRef } from './succession.js';

/** Gives the fields that change. */
export type Transition = (record: InstanceRecord) => Partial<InstanceRecord>;

export const advance = (record: InstanceRecord, transition: Transition): InstanceRecord => ({
  ...record,
  ...transition(record),
});

// Operations

export const doing =
  (operation: Running, change: Partial<Running>): Transition =>
  ({ running }) => ({ running: { ...operation, ...running, ...change }, lastOperation: operation.id });

export const idle: Transition = () => ({ running: undefined });

/** An operation that has left nothing to keep leaves no trace either. `settings` are those from before it. */
export const operationEnded =
  (settings: InstanceSettings): Transition =>
  ({ life }) => ({
    ...(life === 'unborn' && { settings, lastPlan: undefined, lastOperation: undefined }),
    running: undefined,
  });

/** A plan that fails has changed nothing, so it leaves the status alone unless nobody saw it fail. */
export const operationFailed =
  ({ id, kind, input, unattended }: Request, { code, message }: Failure, began: boolean, at: string): Transition =>
  ({ check }) => {
    if (code === 'interrupted') return {};
    const scheduled = isScheduled(kind);
    if (began || (unattended && !scheduled)) return { failure: { operation: id, at, message }, lastOperation: id };
    // A refresh that its caller stopped or got wrong says nothing about the instance.
    const callersFault = ['cancelled', 'refused'].includes(code) || (code === 'invalid-input' && input);
    const isFailedCheck = scheduled || (traitsOf(kind).checks && !callersFault);
    return isFailedCheck ? { check: { ...check, at, error: message }, lastOperation: id } : {};
  };

// Settings

export const configured =
  (settings: InstanceSettings): Transition =>
  () => ({ settings });

export const settingsUndone =
  (change: SettingsChange, earlier: InstanceSettings): Transition =>
  ({ settings }) => ({ settings: undoSettings(settings, change, earlier) });

/** The later word on a setting counts, so a pending plan loses its own. */
export const pendingOverridden =
  (later: SettingsChange): Transition =>
  ({ pending }) =>
    pending?.settings ? { pending: { ...pending, settings: withoutOverridden(pending.settings, later) } } : {};

export const warnedOfExpiry: Transition = ({ settings }) => ({ warnedOf: settings.expiry?.at });

// Plans and applies

/** What an instance becomes with a plan to keep. */
const lifeOncePlanned = ({ life, head }: InstanceRecord): InstanceRecord['life'] =>
  life === 'unborn' || (life === 'forgotten' && !head) ? 'new' : life;

export const planned =
  (plan: PlanRef): Transition =>
  () => ({ lastPlan: plan });

/** A plan that awaits approval is part of the record, not a waiting handler, so it can wait for months. */
export const planKept =
  (plan: PlanRef): Transition =>
  (record) => ({ pending: isWorthKeeping(plan) ? plan : undefined, life: lifeOncePlanned(record) });

export const planRejected: Transition = () => ({ pending: undefined });

export const applyBegun =
  (plan: PlanRef, now: number): Transition =>
  (record) => ({
    life: lifeOncePlanned(record),
    settings: plan.settings ? changeSettings(record.settings, plan.settings, now) : record.settings,
    deployment: plan.deployment,
    module: plan.module,
    pending: undefined,
    interruption: undefined,
  });

/** Its plan refreshed everything, which counts as a good check. */
export const fullyApplied =
  (at: string): Transition =>
  ({ head }) => ({ life: head ? 'live' : 'new', failure: undefined, drift: undefined, check: { at, lastGoodAt: at } });

/** Its plan read nothing, so what is known of drift stands. */
export const appliedUnrefreshed: Transition = ({ head }) => ({ life: head ? 'live' : 'new', failure: undefined });

const NOTHING_OWED = { drift: undefined, check: undefined, failure: undefined, failingChecks: undefined } as const;

export const destroyed: Transition = ({ settings }) => ({
  ...NOTHING_OWED,
  life: 'destroyed',
  settings: { ...settings, expiry: undefined },
  heals: undefined,
  pending: undefined,
});

// States

/** A new state version voids any pending plan. */
export const versionAdded =
  (head: StateVersion): Transition =>
  () => ({ head, pending: undefined, life: 'live' });

export const specStored =
  (deployment: BlobId | undefined): Transition =>
  () => ({ deployment });

export const adopted =
  ({ module }: PlanRef): Transition =>
  () => ({ ...NOTHING_OWED, life: 'live', module, unsettled: undefined });

export const checkedOut =
  (by: string, at: string): Transition =>
  () => ({ checkout: { by, at } });

export const checkOutEnded: Transition = () => ({ checkout: undefined });

export const forgotten: Transition = ({ settings }) => ({
  ...NOTHING_OWED,
  life: 'forgotten',
  settings: { ...settings, expiry: undefined },
  pending: undefined,
  checkout: undefined,
  interruption: undefined,
  unsettled: undefined,
});

// Drift

/** A good check. `before` is the state that it started from. */
export const checked =
  (found: { drift?: Listing | undefined; partial?: boolean }, before: StateRef | undefined, at: string): Transition =>
  ({ drift: earlier, check, pending }) => {
    const drift = found.drift && before && { since: at, applied: before, ...earlier, ...found.drift };
    return {
      drift,
      // A targeted refresh has not looked at everything, so it vouches for nothing.
      check: found.partial ? check : { at, lastGoodAt: at },
      // A plan to heal other drift than there is now could make again what has turned out to exist.
      pending: pending?.heals && drift?.blob !== earlier?.blob ? undefined : pending,
    };
  };

/** An operation that has not looked at every check block leaves what was known. */
export const checksSeen =
  (failingChecks: Listing | null | undefined): Transition =>
  () =>
    failingChecks === undefined ? {} : { failingChecks };

export const healingPaced =
  (heals: HealHistory | undefined): Transition =>
  () => ({ heals });

// Crashes

export const leftUnsettled =
  (unsettled: Listing | undefined): Transition =>
  () => ({ unsettled });

/** The interruption is tied to the state version that the instance has now. */
export const interrupted =
  (interruption: Omit<Interruption, 'version'>): Transition =>
  ({ head }) => ({ interruption: { ...interruption, version: head?.version ?? 0 } });

/** Ends an interruption without carrying on, so that the spec can be changed or the instance destroyed. */
export const dismissed =
  (operation: string, at: string): Transition =>
  ({ unsettled }) => ({
    unsettled: unsettled && { ...unsettled, dismissed: true },
    interruption: undefined,
    pending: undefined,
    failure: { operation, at, message: 'Its last apply or destroy was interrupted, and never finished.' },
  });
