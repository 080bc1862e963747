// The signals, updates and queries of Tempeh's workflows, by name. Handlers and senders both take their types from here.

import type { RunProgress } from './fleet/run.js';
import type {
  CancelReply,
  CancelRequest,
  Fate,
  OperationRequest,
  OperationResult,
  Receipt,
  SetRequest,
  StateSignal,
} from './messages.js';
import type { QuickBatch } from './quick-check.js';
import type { InstanceRecord } from './record.js';
import type { Status } from './status.js';

/** Of `moduleLifecycle`. */
export interface InstanceSignals {
  oldState(offer: StateSignal): void;
  newState(offer: StateSignal): void;
  /** Takes a request back, unless it has begun to take effect. The `fate` query tells which. */
  withdraw(id: string): void;
}

export interface InstanceUpdates {
  /** Replies with the id of the operation that will answer the request. */
  submit(request: OperationRequest): { operation: string };
  set(request: SetRequest): null;
  cancel(request: CancelRequest): CancelReply;
}

/** Until the workflow has loaded its record, each answers that it knows nothing. */
export interface InstanceQueries {
  status(): WorkflowStatus | null;
  result(id: string): OperationResult | null;
  receipts(): Receipt[];
  fate(id: string): Fate | null;
  /** The record as it was last stored. */
  record(): InstanceRecord | null;
}

export interface WorkflowStatus {
  name: string;
  status: Status;
  stateVersion: number | null;
  operation: string | null;
  waitingFor: string | null;
  queued: string[];
  pendingPlan: string | null;
  nextStep: string | null;
}

/** Of `rollout`. Where an instance needs approvals, `approve` only makes it count those in the store, and the rest need a seal. */
export interface RunSignals {
  approve(round: number): void;
  pause(seal?: string): void;
  resume(seal?: string): void;
  cancel(seal?: string): void;
}

export interface RunQueries {
  progress(): RunProgress;
}

/** The argument of `quickCheck`. */
export interface QuickCheckStart {
  sweep: string;
  batches: QuickBatch[];
  /** How many batches run at once. */
  lanes: number;
  timeoutMs: number;
  /** The host of a command that brought its own worker. */
  host?: string | undefined;
}

export type ArgsOf<Messages, Name extends keyof Messages> = Messages[Name] extends (...args: infer A) => unknown
  ? A
  : never;

export type ReplyOf<Messages, Name extends keyof Messages> = Messages[Name] extends (...args: never) => infer R
  ? R
  : never;
