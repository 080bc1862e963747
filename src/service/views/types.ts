// What a screen shows: one window of something that may be large, with the counts of the whole.

import type { AttributeChange, ChangeCounts, Verb } from '../../model/changes.js';
import type { Effect } from '../../model/fleet/groups.js';
import type { RunProgress } from '../../model/fleet/run.js';
import type { AttributeValues } from '../../model/fleet/values.js';
import type { OperationResult } from '../../model/messages.js';
import type { OperationKind } from '../../model/operation-kinds.js';
import type { Approvals } from '../../model/record.js';
import type { Status } from '../../model/status.js';
import type { SweepSummary } from '../../model/sweep.js';
import type { InstanceOutcome, RunReport } from '../fleet/types.js';
import type { InstanceStatus, Plan, Schedule } from '../types.js';

export interface Range {
  offset: number;
  limit: number;
}

export interface Window<T> {
  /** How many there are in all. */
  total: number;
  offset: number;
  items: T[];
}

/** The start of a list. */
export interface Few<T> {
  count: number;
  first: T[];
}

/** Why the caller could not do something just now, or `null` if they could. */
export type Refusal = string | null;

export type InstanceRefusals = Record<
  'plan' | 'rollback' | 'refresh' | 'destroy' | 'recover' | 'approve' | 'reject' | 'cancel' | 'set' | 'reveal',
  Refusal
>;

/** `steer` is to pause, cancel or undo. */
export type RunRefusals = Record<'approve' | 'resume' | 'steer', Refusal>;

export interface Line {
  /** From 1. */
  number: number;
  text: string;
}

export interface ModuleVersion {
  module: string;
  /** Of its files. */
  digest: string;
}

export interface FleetRow {
  name: string;
  status: Status;
  version: ModuleVersion | null;
  labels: Record<string, string>;
  stateVersion: number | null;
  changedAt: string | null;
  protect: boolean;
}

export type StatusCounts = Partial<Record<Status, number>>;

export interface FleetView extends Window<FleetRow> {
  /** When the counts were taken. */
  asOf: string;
  /** With no filter. */
  fleet: number;
  /** Each of these two heeds every filter but its own. */
  statuses: StatusCounts;
  versions: Few<ModuleVersion & { count: number; statuses: StatusCounts }>;
  /** The commonest, as `KEY=VALUE`. */
  labels: string[];
}

export const CONCERNS = ['doubt', 'approval', 'failure', 'drift', 'checks', 'expiry', 'stalled'] as const;
export type ConcernKind = (typeof CONCERNS)[number];

/** One thing that waits for a person. It is an instance's or a run's. */
export interface Concern {
  kind: ConcernKind;
  instance?: string;
  run?: string;
  labels: Record<string, string>;
  text: string;
  /** Since when, or for an expiry, when. */
  at: string | null;
  by?: string;
  /** That of the instance's pending plan. */
  planId?: string | undefined;
  counts?: ChangeCounts;
  approvals?: Approvals | undefined;
  operationId?: string;
}

export interface AttentionView extends Window<Concern & { refusals?: InstanceRefusals }> {
  asOf: string;
  fleet: number;
  counts: Partial<Record<ConcernKind, number>>;
}

export interface WorkersView {
  /** Why no operation can run, if that is known. */
  outage: string | null;
}

export interface InstanceView extends InstanceStatus {
  lastOperation: string | null;
  /** Its protection lets the pending plan through only by an approval. */
  heldByProtection: boolean;
  /** What the plan of an interrupted run deletes, replaces, lets go of or invokes. */
  unfinished: Few<HarshEffect> | null;
  /** Up to ten live instances that depend on it, less those that the caller may not see. */
  dependants: string[];
  /** Its workflow in Temporal's UI, if the server knows where that is. */
  workflowUrl: string | null;
  refusals: InstanceRefusals;
}

/** A change to a resource, or the run of an action. */
export interface PlanItem {
  address: string;
  action: Verb;
  /** What happens to it and why, as in "must be replaced". */
  explanation: string;
  attributes: AttributeChange[];
}

export interface HarshEffect extends Effect {
  /** Only where its verb does not say all. */
  explanation?: string;
}

export interface PlanPage
  extends Window<PlanItem>,
    Pick<Plan, 'planId' | 'changed' | 'outputs' | 'destroy' | 'partial' | 'notes' | 'warnings'> {
  counts: ChangeCounts;
  /** What it deletes, replaces, lets go of or invokes. */
  harsh: Few<HarshEffect>;
  /** While it awaits approval, how its spec differs from the stored one. */
  differences: string[];
  /** How many values are too long for their two sides to show all that differs. */
  shortened: number;
}

export interface ResourceRow {
  /** Its place in the state. Masked keys can make two addresses alike. */
  index: number;
  address: string;
  type: string;
  id: string | null;
  data: boolean;
  tainted: boolean;
  deposed: number;
}

export interface ResourceDetail {
  provider: string;
  dependencies: string[];
  /** Each value is JSON text with every digit. */
  attributes: [name: string, json: string][];
}

export interface GraphView {
  /** How many blocks the state has. */
  total: number;
  nodes: { address: string; label: string; needs: string[] }[];
}

export interface ResourceProgress {
  address: string;
  action: Verb | (string & {});
  /** `cut-off` began, and its operation ended before it was done. So is half of a replacement. */
  phase: 'failed' | 'cut-off' | 'started' | 'waiting' | 'not-run' | 'done';
  seconds: number | null;
}

export interface OperationView extends Window<ResourceProgress> {
  kind: OperationKind | null;
  by: string | null;
  /** Of an `unseen` one the store has nothing: it has yet to begin, or gc has removed it. */
  state: 'unseen' | 'running' | 'cancelled' | 'interrupted' | OperationResult['outcome'];
  waitingFor: string | null;
  /** Why it failed, was skipped or waits. */
  message: string | null;
  planId: string | null;
  stateVersion: number | null;
  drifted: number;
  phases: Partial<Record<ResourceProgress['phase'], number>>;
}

export interface RunCell extends Omit<InstanceOutcome, 'outcome'> {
  outcome: InstanceOutcome['outcome'] | 'running';
}

export interface RunWave extends Window<RunCell> {
  /** From 1. It is `null` for the instances that are in no wave. */
  number: number | null;
  outcomes: Partial<Record<RunCell['outcome'], number>>;
}

export interface ReviewView {
  /** How many instances it changes resources of. */
  changes: number;
  /** Changes to settings, such as a lifted protection. They are not among `differences`. */
  settings: Few<{ text: string; instances: Few<string> }>;
  groups: Few<{ effects: Few<Effect>; instances: Few<string>; values: Few<AttributeValues> }>;
  /** What any group deletes, replaces, lets go of or invokes. */
  harsh: Few<Effect & { instances: Few<string> }>;
  differences: Few<{ text: string; instances: Few<string> }>;
  warnings: Few<{ summary: string; detail: string; instances: Few<string> }>;
  unchanged: number;
  restated: Few<string>;
  deferred: Few<string>;
  protected: Few<string>;
  orphans: Few<string>;
  approvals: Approvals | null;
}

export interface RunView extends Omit<RunReport, 'review' | 'pendingReview' | 'instances'> {
  instances: number;
  why: string | null;
  progress: RunProgress | null;
  ended: boolean;
  awaitsApproval: boolean;
  guards: { verify: boolean; bakeMs: number | null; maxFailures: number | null; rollsBack: boolean };
  /** That of the round in `progress`. */
  review: ReviewView | null;
  waves: RunWave[];
  outcomes: RunWave['outcomes'];
  /** Instances with something to explain. */
  troubles: Few<RunCell>;
}

export interface GuardedRunView extends RunView {
  workflowUrl: string | null;
  refusals: RunRefusals;
}

export interface BriefSchedule extends Omit<Schedule, 'lastSweep'> {
  lastSweep: (SweepSummary & { endedAt: string; error?: string | undefined }) | null;
}
