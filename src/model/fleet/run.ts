import type { SettingsChange } from '../instance-settings.js';
import type { Failure } from '../messages.js';
import type { BlobId } from '../spec.js';
import type { Effect, Group } from './groups.js';
import type { Template } from './links.js';
import type { Wave } from './waves.js';

export const RUN_FORMAT = 1;
export const runWorkflowId = (id: string): string => `tempeh-rollout/${id}`;

export type RunKind = 'up' | 'down' | 'rollout';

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
}

/** One `up`, `down` or `rollout`, as it was asked for. It lives in the store, and the workflow holds only its id. */
export interface Run {
  format: typeof RUN_FORMAT;
  id: string;
  kind: RunKind;
  by: string;
  at: string;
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
  /** A rollout may give an instance another module than it has. */
  takeOver?: boolean | undefined;
  concurrency: number;
  dryRun: boolean;
  /** Approved in advance. */
  consent: boolean;
  /** The command that brought the only worker for it. */
  owner?: { host: string; pid: number } | undefined;
}

export type Ending = 'succeeded' | 'planned' | 'incomplete' | 'stopped' | 'cancelled' | 'abandoned';

/** Where the workflow is. Each change takes the next revision in the store, where activities and watchers read it. */
export interface RunProgress {
  revision: number;
  phase: 'planning' | 'awaiting-approval' | 'applying';
  /** Plans that could not be made before the first approval get theirs in later rounds. */
  round: number;
  /** How many waves of this round are done, and how many it has. */
  wave: number;
  waves: number;
  approved: boolean;
  paused: boolean;
  cancelled: boolean;
}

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
  /** It cannot be planned until these instances are applied, or these outputs known. */
  waitsFor?: string[] | undefined;
}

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
}

export type OutcomeKind =
  | 'applied'
  | 'destroyed'
  | 'unchanged'
  | 'failed'
  /** Its plan no longer did what was approved. */
  | 'plan-changed'
  | 'awaiting-approval'
  /** Something that it needs did not succeed. */
  | 'blocked';

export interface StepResult {
  outcome: OutcomeKind;
  reason?: string | undefined;
  detail?: Failure['detail'];
  operationId?: string | undefined;
}

export const isFailure = ({ outcome }: StepResult): boolean => outcome === 'failed' || outcome === 'plan-changed';
export const isSuccess = ({ outcome }: StepResult): boolean => ['applied', 'destroyed', 'unchanged'].includes(outcome);

/** Why an activity started no more instances. */
export type Halt = 'paused' | 'cancelled' | 'stopped' | 'abandoned';
