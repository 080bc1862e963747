import type { FailingCheck, Warning } from '../changes.js';
import type { Difference } from '../differences.js';
import type { SettingsChange } from '../instance-settings.js';
import type { Failure } from '../messages.js';
import type { BlobId } from '../spec.js';
import type { Effect, Group } from './groups.js';
import type { Template } from './links.js';
import type { AttributeValues } from './values.js';
import type { Wave } from './waves.js';

/** The newest that this release reads. */
export const RUN_FORMAT = 2;
/** How long a dry run of `up` serves as a review. */
export const REVIEW_MS = 30 * 24 * 3_600_000;
/** In the ids of the operations with which a run rolls itself back. */
export const UNDO = 'undo';
export const runWorkflowId = (id: string): string => `tempeh-rollout/${id}`;

export type RunKind = 'up' | 'down' | 'rollout' | 'undo';

/** The run that an operation belongs to, if its id is a run's. A run's own rollback counts as another's. */
export function runOfOperation(operation: string): string | undefined {
  const [run, label] = operation.split('.');
  return label === undefined || label === UNDO ? undefined : run;
}

/** A worker of release 0.1.0 would ignore a run's guards, so such a run has a format that it refuses. */
export function formatOf({ verify, onFailure, reviewed, undoes, within, kind, waves }: Omit<Run, 'format'>): number {
  return verify || within || onFailure || reviewed || undoes || (kind === 'up' && waves.length > 0) ? 2 : 1;
}

/** What a run made of an instance, and what it was before. `unknown` says why that cannot be told. */
export type Undo =
  | { unknown: string }
  /** The run created the instance. */
  | { from: BlobId; to?: undefined }
  | {
      from: BlobId;
      to: { version: number; deployment: BlobId };
      /** The addresses that the run plainly created. */
      added: string[];
      /** What the run changed, and a rollback leaves as it is. */
      keeps: string[];
      /** The spec from just before the run was never applied in full, so `to` is an older one. */
      further?: true | undefined;
    };

/** What a run does to one instance. */
export interface Step {
  name: string;
  /** An `OperationInput`, without the inputs that read other instances' outputs. */
  input: BlobId;
  /** Those inputs, by name. */
  templates?: Record<string, Template> | undefined;
  settings?: SettingsChange | undefined;
  /** Earlier steps that must succeed first. */
  needs: string[];
  /** Where each secret is read from, such as `env:TOKEN`. */
  secrets?: Record<string, string> | undefined;
  /** Why one of them could not be read. It matters only if the instance is to be planned. */
  lacks?: string | undefined;
  /** Its row was the same as the instance when the run began, and so were those that it reads outputs of. */
  same?: true | undefined;
  /** It is planned only if the run changes an output that it reads. */
  onlyIfMoved?: true | undefined;
  undo?: Undo | undefined;
}

/** One `up`, `down`, `rollout` or `undo`, as it was asked for. It lives in the store, and the workflow holds only its id. */
export interface Run {
  format: number;
  id: string;
  kind: RunKind;
  by: string;
  at: string;
  reason?: string | undefined;
  /** The same for the same request, so that asking again joins a run under way. */
  digest: string;
  /** Each comes after all that it needs. */
  steps: Step[];
  /** The copies of local modules, named here so that gc keeps them. */
  archives: BlobId[];
  /** Instances that the manifest made and no longer lists. */
  orphans: string[];
  waves: Wave[];
  /** Without one, a failure stops only what depends on it. */
  maxFailures?: number | undefined;
  /** A check block that newly fails makes its instance `unhealthy`. */
  verify?: boolean | undefined;
  /** Each wave is checked again after this long. */
  bakeMs?: number | undefined;
  onFailure?: 'rollback' | undefined;
  /** The id of its manifest, and how many of that one's rows it leaves out. */
  manifest?: string | undefined;
  passedOver?: number | undefined;
  /** The key under which it is kept as a review. */
  savedAs?: string | undefined;
  /** The dry run whose review is its consent. */
  reviewed?: string | undefined;
  /** The run that it undoes, and whether it does so with nobody there. */
  undoes?: string | undefined;
  unattended?: true | undefined;
  /** A rollout may give an instance another module than it has. */
  takeOver?: boolean | undefined;
  concurrency: number;
  dryRun: boolean;
  /** Approved in advance. */
  consent: boolean;
  /** As in a request to an instance. */
  within?: Record<string, string>[] | undefined;
  /** The command that brought the only worker for it. */
  owner?: { host: string; pid: number } | undefined;
}

export type Ending = 'succeeded' | 'planned' | 'incomplete' | 'stopped' | 'rolled-back' | 'cancelled' | 'abandoned';

const UNDER_WAY = ['planning', 'awaiting-approval', 'applying', 'baking', 'rolling-back', 'paused', 'cancelling'];

export const isUnderWay = ({ status }: { status: string }): boolean => UNDER_WAY.includes(status);

/** Where the workflow is. Each change takes the next revision in the store, where activities and watchers read it. */
export interface RunProgress {
  revision: number;
  phase: 'planning' | 'awaiting-approval' | 'applying' | 'baking' | 'rolling-back';
  /** When the wave that is baking is checked again. */
  bakedAt?: string | undefined;
  /** Plans that could not be made before the first approval get theirs in later rounds. */
  round: number;
  /** How many waves of this round are done, and how many it has. */
  wave: number;
  waves: number;
  approved: boolean;
  paused: boolean;
  cancelled: boolean;
}

export const awaitsApproval = ({ phase, approved, cancelled }: RunProgress): boolean =>
  phase === 'awaiting-approval' && !approved && !cancelled;

export interface RunResult {
  ending: Ending;
  at: string;
  /** The fault that ended it, where that was no single instance's. */
  reason?: string | undefined;
}

/** What planning found for one instance. */
export interface StepPlan {
  /** A `SavedPlan`, made from this `OperationInput`. */
  plan?: BlobId | undefined;
  input?: BlobId | undefined;
  /** Empty where it changes nothing. */
  effects: Effect[];
  outputs: string[];
  /** The stored spec or the settings differ, even if no resource does. */
  stores?: 'spec' | 'settings' | undefined;
  /** Protection will hold its plan back. */
  guarded?: boolean | undefined;
  /** How many people other than the run's author must approve it. */
  approvals?: number | undefined;
  /** It cannot be planned until these instances are applied, or these outputs known. */
  waitsFor?: string[] | undefined;
  /** It was made with the outputs that upstream plans promise, some of which may be unknown. */
  provisional?: true | undefined;
  /** What else it changes. */
  differences?: Difference[] | undefined;
  warnings?: Warning[] | undefined;
  /** The instance's state version and stored spec when it was made. */
  base?: { version: number; deployment?: BlobId | undefined } | undefined;
}

/** Something that several instances have in common. */
export type Shared<T> = T & { instances: string[] };

/** What one approval covers. */
export interface Summary {
  groups: Group[];
  waves: string[][];
  /** Instances with no resource to change. They follow the last wave, unless a wave needs them. */
  quiet: string[];
  /** Those of them whose stored spec or settings change. */
  restated: string[];
  deferred: { name: string; waitsFor: string[] }[];
  guarded: string[];
  /** The rest is absent from a run of release 0.1.0. `omittedValues` is by group. */
  values?: AttributeValues[];
  omittedValues?: number[];
  differences?: Shared<Difference>[];
  warnings?: Shared<Warning>[];
  /** The instances that it changes and that need approvals, and the most that any of them needs. */
  approvals?: { instances: string[]; needed: number } | undefined;
}

export type OutcomeKind =
  | 'applied'
  | 'destroyed'
  | 'unchanged'
  | 'failed'
  /** Its plan no longer did what was approved. */
  | 'plan-changed'
  /** It was applied, and one of its check blocks newly fails. */
  | 'unhealthy'
  | 'rolled-back'
  | 'awaiting-approval'
  /** Something that it needs did not succeed. */
  | 'blocked';

export interface StepResult {
  outcome: OutcomeKind;
  reason?: string | undefined;
  detail?: Failure['detail'];
  operationId?: string | undefined;
  failingChecks?: FailingCheck[] | undefined;
  /** Where it is to be checked again: the round that applied it, and the checks that failed before that. */
  baking?: { round: number; failedBefore: string[] } | undefined;
}

export const isFailure = ({ outcome }: StepResult): boolean =>
  ['failed', 'plan-changed', 'unhealthy'].includes(outcome);
export const isSuccess = ({ outcome }: StepResult): boolean =>
  ['applied', 'destroyed', 'unchanged', 'rolled-back'].includes(outcome);

/** Why an activity started no more instances. */
export type Halt = 'paused' | 'cancelled' | 'stopped' | 'abandoned';
