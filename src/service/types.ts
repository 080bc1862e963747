import type { Change, Drift, FailingCheck, Invocation, OutputChange, Warning } from '../model/changes.js';
import type { Difference } from '../model/differences.js';
import type { Doubt } from '../model/doubt.js';
import type { ErrorCode } from '../model/errors.js';
import type { ShownValue, SpecSummary } from '../model/inventory.js';
import type { Approvals } from '../model/record.js';
import type { StateEditChange } from '../model/state-edit.js';
import type { Status } from '../model/status.js';
import type { SweepResult } from '../model/sweep.js';

/** For a caller that keeps the state itself. */
export interface OwnState {
  /** Sent as `oldState`; `null` says that there is none. The result then has the new `state`. */
  state?: Uint8Array | string | null | undefined;
  /** Start from it even if it does not follow the stored one. */
  force?: boolean | undefined;
}

export interface ForceOption {
  force?: boolean | undefined;
}

export interface VersionOption {
  /** A number from `history`. The latest by default. */
  version?: number | undefined;
}

export interface OutputQuery extends VersionOption {
  showSecrets: boolean;
  /** Only this output. It is an error if there is none. */
  key?: string | undefined;
}

export interface CancelOptions {
  /** Kill the engine, rather than ask it to stop. */
  force?: boolean | undefined;
  /** An operation that is running or waiting. The running one by default. */
  operationId?: string | undefined;
  /** Leave it alone if its apply or destroy has begun. */
  unlessChanging?: boolean | undefined;
}

export interface ListFilter {
  labels?: Record<string, string> | undefined;
  status?: Status | undefined;
  needsAttention?: boolean | undefined;
  /** Conditions that must all hold, as `FIELD=VALUE` or `FIELD!=VALUE`. A masked value meets none. */
  where?: string[] | undefined;
}

export interface ListOptions extends ListFilter {
  /** Fields to give in each instance's `fields`, such as `commit` or `inputs.region`. */
  show?: string[] | undefined;
}

/** The instances that have one value of a field. Masked values count as one. */
export interface FieldCount {
  value: ShownValue;
  count: number;
  instances: string[];
}

export interface SearchOptions {
  /** Only resources of exactly this type. */
  type?: string | undefined;
  labels?: Record<string, string> | undefined;
}

export interface SearchHit {
  instance: string;
  address: string;
  type: string;
  /** `null` where the type has none. A sensitive one is masked. */
  id: string | null;
}

export interface LogQuery {
  /** Wait for the operation to end. */
  follow?: boolean | undefined;
  /** The latest by default. */
  operationId?: string | undefined;
}

export interface Plan {
  /** `null` for a preview. Only a plan that changes something awaits approval. */
  planId: string | null;
  changed: boolean;
  changes: Change[];
  outputs: OutputChange[];
  /** The runs of Terraform's `action` blocks that applying it sets off. */
  actions: Invocation[];
  /** What each of them is given, in the same order. Absent where there is none. */
  actionArguments?: Pick<Change, 'address' | 'attributes'>[];
  destroy: boolean;
  partial: boolean;
  /** What Tempeh has to say of it, such as pins that move. */
  notes: string[];
  /** The engine's own. */
  warnings: Warning[];
  text: string;
  /** Only while it awaits approval, and its instance needs approvals. It may do so without changing a resource. */
  approvals?: Approvals;
}

export type LogEvent =
  | { type: 'text'; text: string }
  | { type: 'plan'; plan: Plan }
  | { type: 'progress'; address: string; action: string; phase: 'started' | 'done' | 'failed'; seconds: number };

export interface Outcome {
  operationId: string;
  /** The state or the inputs differ from before. */
  changed: boolean;
  stateVersion: number | null;
  /** Only for a caller that passed `state`. It holds secrets. */
  state?: Uint8Array;
  /** Only where its plan was not applied, and still awaits other people. */
  approvals?: Approvals;
}

export interface RefreshResult extends Outcome {
  drift: Drift[];
  outputsChanged: string[];
  partial: boolean;
}

export interface Fault {
  code: ErrorCode;
  message: string;
}

export type RefreshedInstance = { name: string } & (RefreshResult | { error: { code: ErrorCode; message: string } });

/** A resource that is `removed` from the state is not destroyed: it is no longer managed. */
export interface CheckQuery {
  /** One instance, or else the live ones with all of `labels`. */
  name?: string | undefined;
  labels?: Record<string, string> | undefined;
  /** Run the engine, even where a quick check would do. */
  full?: boolean | undefined;
}

export interface CheckedInstance {
  name: string;
  outcome: 'clean' | 'drifted' | 'healed' | 'skipped' | 'failed';
  /** No engine ran. Only a clean check can be quick. */
  quick: boolean;
  /** Why it was skipped, or failed. */
  reason?: string;
  /** The first few of the module's check blocks that fail, if any do. That is no drift. */
  failingChecks?: string[];
}

export interface StateChange extends Outcome {
  added: string[];
  removed: string[];
}

export interface StateEditResult extends Outcome {
  /** With `preview`, what it would change. */
  changes: StateEditChange[];
}

export interface AdoptResult extends Outcome {
  resources: number;
  /** The first plan. It is not applied: if it changes something, it awaits approval. */
  plan: Plan;
  /** With `fromModule`, the resources and other calls that were left out, and that Tempeh does not manage. */
  outside: string[];
  /** What may make that plan differ, and what must no longer be used. */
  notes: string[];
}

export interface StoredOutput {
  json?: string;
  type?: unknown;
  sensitive: boolean;
  /** Why it is sensitive, where the module does not say so. */
  hiddenBecause?: string;
}

export interface InstanceSummary {
  name: string;
  status: Status;
  stateVersion: number | null;
  module: string | null;
  labels: Record<string, string>;
  /** Upstream outputs, as `instance.output`, that have changed since it was applied. */
  outOfDate: string[];
  /** A command to run, where the instance needs attention. */
  nextStep: string | null;
  /** Which of its objects in the store cannot be read, and what to do. Absent where all can. */
  damage?: string;
  /** In a list, only where a field of it is shown or compared. */
  spec?: SpecSummary | null;
  /** Those that `show` named, each `null` where the instance has none. */
  fields?: Record<string, ShownValue>;
}

export interface InstanceStatus extends InstanceSummary {
  /** The stored spec, and not that of a pending plan. `null` until an apply has begun, and where it cannot be read. */
  spec: SpecSummary | null;
  inDoubt: string[];
  /** The same in detail: those of an interruption, and what a cancel cut short. */
  doubts: Doubt[];
  drift: Drift[];
  operation: { id: string; kind: string; by: string; since: string; waitingFor: string | null } | null;
  /** The module's `check` blocks that failed at the last apply or refresh. */
  failingChecks: FailingCheck[];
  pendingPlan: {
    id: string;
    by: string;
    at: string;
    summary: string;
    warnings?: Warning[];
    approvals?: Approvals;
  } | null;
  interruption: { at: string; reason: string; doubts: Doubt[]; lateReport: boolean } | null;
  failure: { at: string; message: string } | null;
  lastGoodCheck: string | null;
  /** The last good one that ran the engine. */
  lastFullCheck: string | null;
  /** What keeps its checks from being quick, where that is known. */
  noQuickCheck: string | null;
  checkedOutBy: string | null;
  /** The last apply or refresh had targets. */
  partial: boolean;
  protect: boolean;
  protectExcept: string[];
  expiresAt: string | null;
  onDoubt: 'wait' | 'retry';
  onDrift: 'report' | 'heal';
  timeout: string;
  pool: string | null;
  /** How many people other than its author must approve a change. */
  approvals: number;
  planPool: string | null;
  dependsOn: string[];
}

export interface HistoryEntry {
  version: number;
  serial: number;
  at: string;
  by: string;
  why: string;
  operationId: string;
  /** The plan that made it, which `findPlan` gives. */
  planId: string | null;
  stateChanged: boolean;
  inputsChanged: boolean;
  forced: boolean;
  partial: boolean;
  added: string[];
  changed: string[];
  removed: string[];
  outputs: string[];
  /** How its spec differs from that of the version before. For the first, what it began with. */
  spec: SpecChange[];
}

/** A side is absent where there was none. A `secret`, and a change in provider settings or the environment, has neither. */
export interface SpecChange extends Pick<Difference, 'kind' | 'name'> {
  before?: ShownValue;
  after?: ShownValue;
}

export interface Schedule {
  id: string;
  every: string | null;
  cron: string | null;
  timeZone: string | null;
  instance: string | null;
  labels: Record<string, string>;
  concurrency: number;
  spread: string | null;
  timeout: string;
  /** `missing` until a worker has brought it back to a new Temporal, and `unknown` while Temporal cannot be reached. */
  status: 'active' | 'sweeping' | 'paused' | 'missing' | 'unknown' | 'damaged';
  nextSweepAt: string | null;
  /** The last sweep that ended. */
  lastSweep: SweepResult | null;
  /** Why it cannot be read, and so its sweeps fail. Its other fields then say nothing. */
  damage?: string;
}
