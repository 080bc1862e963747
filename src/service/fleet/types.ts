import type { Effect } from '../../model/fleet/groups.js';
import type { Ending, OutcomeKind, RunKind } from '../../model/fleet/run.js';

export type RunStatus = 'planning' | 'awaiting-approval' | 'applying' | 'paused' | 'cancelling' | Ending;

/** Instances whose plans do the same thing. */
export interface PlanGroup {
  effects: Effect[];
  instances: string[];
}

/** What one approval covers. */
export interface Review {
  /** The largest first. */
  groups: PlanGroup[];
  waves: string[][];
  /** They have no resource to change. */
  unchanged: string[];
  /** Those of them whose stored spec or settings change. */
  restated: string[];
  /** They are planned once these outputs are known, or these instances applied. */
  deferred: { name: string; waitsFor: string[] }[];
  /** Each of these needs an approval of its own. */
  protected: string[];
  /** They failed to plan, or need one that did. */
  problems: InstanceOutcome[];
  /** The manifest made these, and no longer lists them. They are left alone. */
  orphans: string[];
}

export interface InstanceOutcome {
  name: string;
  /** `pending` while the run goes on, and `not-run` once it has ended without reaching the instance. */
  outcome: OutcomeKind | 'pending' | 'planned' | 'deferred' | 'not-run';
  reason: string | null;
  /** For `logs`. */
  operationId: string | null;
}

export interface RunSummary {
  id: string;
  kind: RunKind;
  status: RunStatus;
  by: string;
  at: string;
}

export interface RunReport extends RunSummary {
  /** It has ended, and every instance is as it was asked to be, or in a dry run could be planned. */
  ok: boolean;
  /** The first approval's. `null` until everything is planned. */
  review: Review | null;
  instances: InstanceOutcome[];
  /** The fault that ended it, where that was no single instance's. */
  reason?: string;
}

export type RunEvent =
  /** With `joined`, the same request was under way already, and that run is followed. */
  | { type: 'started'; id: string; joined?: true }
  | { type: 'planned'; name: string }
  | { type: 'review'; review: Review }
  | { type: 'wave'; wave: number; waves: number }
  | { type: 'paused' | 'resumed' }
  | ({ type: 'outcome' } & InstanceOutcome);
