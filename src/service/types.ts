import type { Change, Drift, Invocation, OutputChange } from '../model/changes.js';
import type { Doubt } from '../model/doubt.js';
import type { EngineName } from '../model/spec.js';
import type { Status } from '../model/status.js';

/** The input and output types of a module, as `tempeh types` writes them. */
export interface ModuleTypes {
  inputs: object;
  outputs: object;
}

export interface AnyModule {
  inputs: Record<string, unknown>;
  outputs: Record<string, unknown>;
}

/** Credentials expire, so `refresh`, `destroy` and `recover` take new ones. They replace the stored ones. */
export interface Credentials {
  /** Inputs that are masked everywhere, whatever the module declares. Text is read by the declared type. */
  secrets?: Record<string, string> | undefined;
  /** Settings by a provider's local name, or `name.alias`. */
  providers?: Record<string, object> | undefined;
  providerFiles?: string[] | undefined;
  /** Variables for the engine alone. */
  env?: Record<string, string> | undefined;
}

interface SpecParts extends Credentials {
  version?: string | undefined;
  /** Read in order, before `vars`, `inputs` and `secrets`. */
  varFiles?: string[] | undefined;
  /** Inputs as text, read by their declared types, like `--var`. */
  vars?: Record<string, string> | undefined;
  include?: string[] | undefined;
  root?: boolean | undefined;
  engine?: EngineName | undefined;
}

/** With `module` it is the whole spec. Without, it amends the stored one. */
export type SpecOptions<M extends ModuleTypes = AnyModule> = SpecParts &
  (
    | { module: string; inputs?: M['inputs'] | undefined }
    | { module?: undefined; inputs?: Partial<M['inputs']> | undefined }
  );

export interface WatchOptions {
  /** Gets the operation's log as it is written. */
  onLog?: ((event: LogEvent) => void) | undefined;
  /** Gets each operation's id once its workflow has it. */
  onSubmit?: ((operationId: string) => void) | undefined;
  /** Stops the wait, not the operation. `cancel` does that. */
  signal?: AbortSignal | undefined;
}

/** For a caller that keeps the state itself. */
export interface OwnState {
  /** Sent as `oldState`; `null` says that there is none. The result then has the new `state`. */
  state?: Uint8Array | string | null | undefined;
  /** Start from it even if it does not follow the stored one. */
  force?: boolean | undefined;
}

export interface PlanShape {
  targets?: string[] | undefined;
  replace?: string[] | undefined;
  /** Ids of existing objects, by address. */
  imports?: Record<string, string> | undefined;
  parallelism?: number | undefined;
  upgrade?: boolean | undefined;
  /** They take effect when the apply begins. A new instance has them from its first plan. */
  settings?: SettingsOptions | undefined;
}

export interface ConsentOptions {
  /** Asked before a plan that changes something is applied. Without it, the call itself is consent. */
  confirm?: ((plan: Plan) => Promise<boolean>) | undefined;
}

/** What is left out stays as it is, and `null` clears. Durations are written like `90s` or `48h`. */
export interface SettingsOptions {
  labels?: Record<string, string | null> | undefined;
  protect?: boolean | undefined;
  ttl?: string | null | undefined;
  onDoubt?: 'wait' | 'retry' | undefined;
  onDrift?: 'report' | 'heal' | undefined;
  timeout?: string | null | undefined;
  pool?: string | null | undefined;
}

export interface Plan {
  /** `null` for a preview. Only a plan that changes something awaits approval. */
  planId: string | null;
  changed: boolean;
  changes: Change[];
  outputs: OutputChange[];
  /** The runs of Terraform's `action` blocks that applying it sets off. */
  actions: Invocation[];
  destroy: boolean;
  partial: boolean;
  /** Pins that move, and warnings. */
  notes: string[];
  text: string;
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
}

export interface ApplyResult<M extends ModuleTypes = AnyModule> extends Outcome {
  /** Values by name. Sensitive ones are not enumerable, so logging or serialising this leaves them out. */
  outputs: M['outputs'];
  /** `null` where there was nothing to plan. */
  plan: Plan | null;
  partial: boolean;
}

export interface RefreshResult extends Outcome {
  drift: Drift[];
  outputsChanged: string[];
  partial: boolean;
}

export interface OutputValue {
  /** Absent for a sensitive output, unless secrets were asked for. An integer past 2^53 is a bigint. */
  value?: unknown;
  type?: unknown;
  sensitive: boolean;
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
}

export interface InstanceStatus extends InstanceSummary {
  inDoubt: string[];
  /** The same in detail: those of an interruption, and what a cancel cut short. */
  doubts: Doubt[];
  drift: Drift[];
  operation: { id: string; kind: string; by: string; since: string; waitingFor: string | null } | null;
  pendingPlan: { id: string; by: string; at: string; summary: string } | null;
  interruption: { at: string; reason: string; doubts: Doubt[]; lateReport: boolean } | null;
  failure: { at: string; message: string } | null;
  lastGoodCheck: string | null;
  checkedOutBy: string | null;
  /** The last apply or refresh had targets. */
  partial: boolean;
  protect: boolean;
  expiresAt: string | null;
  onDoubt: 'wait' | 'retry';
  onDrift: 'report' | 'heal';
  timeout: string;
  pool: string | null;
  dependsOn: string[];
}

export interface HistoryEntry {
  version: number;
  serial: number;
  at: string;
  by: string;
  why: string;
  operationId: string;
  stateChanged: boolean;
  inputsChanged: boolean;
  forced: boolean;
  partial: boolean;
  added: string[];
  changed: string[];
  removed: string[];
  outputs: string[];
}
