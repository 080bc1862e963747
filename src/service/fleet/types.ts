import type { FailingCheck, Warning } from '../../model/changes.js';
import type { Difference } from '../../model/differences.js';
import type { Effect } from '../../model/fleet/groups.js';
import type { Ending, OutcomeKind, RunKind, Shared } from '../../model/fleet/run.js';
import type { AttributeValues } from '../../model/fleet/values.js';
import type { Approvals } from '../../model/record.js';

export type RunStatus =
  'planning' | 'awaiting-approval' | 'applying' | 'baking' | 'rolling-back' | 'paused' | 'cancelling' | Ending;

/** Instances whose plans do the same thing. */
export interface PlanGroup {
  effects: Effect[];
  instances: string[];
}

/** What one approval covers. */
export interface Review {
  /** The largest first. */
  groups: PlanGroup[];
  /** What each group sets its attributes to. Those in which a few instances stand out come first. */
  values: AttributeValues[];
  /** By group, how many more attributes it sets than `values` has. */
  omittedValues: number[];
  /** What else changes: modules, inputs, versions and settings. */
  differences: Shared<Difference>[];
  warnings: Shared<Warning>[];
  waves: string[][];
  /** They have no resource to change. */
  unchanged: string[];
  /** Those of them whose stored spec or settings change. */
  restated: string[];
  /** They are planned once these outputs are known, or these instances applied. */
  deferred: { name: string; waitsFor: string[] }[];
  /** Each of these needs an approval of its own. */
  protected: string[];
  /** Only where it changes instances that need approvals. */
  approvals?: Approvals & { instances: string[] };
  /** They failed to plan, or need one that did. */
  problems: InstanceOutcome[];
  /** The manifest made these, and no longer lists them. They are left alone. */
  orphans: string[];
  /** How many rows of the manifest were not selected. */
  passedOver: number;
}

export interface InstanceOutcome {
  name: string;
  /** `pending` while the run goes on, and `not-run` once it has ended without reaching the instance. */
  outcome: OutcomeKind | 'pending' | 'planned' | 'deferred' | 'not-run';
  reason: string | null;
  /** For `logs`. */
  operationId: string | null;
  /** Its module's `check` blocks that fail. Absent where none does. */
  failingChecks?: FailingCheck[];
}

export interface RunSummary {
  id: string;
  kind: RunKind;
  status: RunStatus;
  by: string;
  at: string;
  /** In the list of runs, on one that only plans. */
  dryRun?: true;
}

export interface RunReport extends RunSummary {
  /** It has ended, and every instance is as it was asked to be, or in a dry run could be planned. */
  ok: boolean;
  /** The first approval's. `null` until everything is planned. */
  review: Review | null;
  instances: InstanceOutcome[];
  /** The fault that ended it, where that was no single instance's. */
  reason?: string;
  /** The review of a later round, while that awaits approval. */
  pendingReview?: Review;
  /** The key under which it is kept as a review. */
  savedAs?: string;
  /** The ids of the review that it applies, and of the run that it undoes. */
  reviewed?: string;
  undoes?: string;
  /** For a pull request's comment, where `markdown` asked for it. */
  markdown?: string;
}

export type RunEvent =
  /** With `joined`, the same request was under way already, and that run is followed. */
  | { type: 'started'; id: string; joined?: true }
  | { type: 'planned'; name: string }
  | { type: 'review'; review: Review }
  | { type: 'wave'; wave: number; waves: number }
  | { type: 'baking'; wave: number; until: string }
  | { type: 'rolling-back' }
  | { type: 'paused' | 'resumed' }
  | ({ type: 'outcome' } & InstanceOutcome);
