import type { Failure } from '../model/messages.js';
import type { QuickBatch } from '../model/quick-check.js';
import type { Listing, PlanRef } from '../model/record.js';
import type { BlobId } from '../model/spec.js';
import type { EditAction } from '../model/state-edit.js';
import type { StateRef } from '../model/succession.js';

// What workflows and activities say to each other. All of it is in Temporal's history, so none of it is secret.

export interface ChainId {
  instance: string;
  operation: string;
  chain: string;
}

/** What a workflow needs to know of the worker that runs it. */
export interface WorkerFacts {
  storeId: string;
  leaseMs: number;
  /** Tempeh's search attributes are registered. */
  searchable: boolean;
  webhook: boolean;
}

export interface AdmitRequest extends ChainId {
  pool: string;
  /** A saved plan needs the engine that made it. */
  engine?: PlanRef['engine'] | undefined;
}

/** The host that took the chain, or the hosts that may have the engine which this one lacks. */
export type Admission = { host: string } | { others: string[]; has: string };

/** Where a workdir's configuration comes from, beside the stored spec. */
export interface ConfigSource {
  input?: BlobId | undefined;
  /** A saved plan, to be applied. */
  plan?: BlobId | undefined;
  /** A saved plan that was cut off, to be planned again, and the `DoubtReport` that it left. */
  resume?: BlobId | undefined;
  doubt?: BlobId | undefined;
  /** Ignore the stored spec. */
  fresh?: boolean | undefined;
}

export interface ConfigRequest extends ChainId, ConfigSource {
  base: StateRef | null;
  destroy: boolean;
  /** What the instance's record says of earlier runs. */
  history: {
    deployment?: BlobId | undefined;
    files?: BlobId | undefined;
    workdir?: string | undefined;
    /** The digest of the stored state. */
    state?: string | undefined;
    managing: boolean;
    unsettled?: BlobId | undefined;
  };
}

export interface PlanRequest {
  preview?: boolean | undefined;
  /** What applying it changes in the instance's settings, for its reader. */
  settings?: string[] | undefined;
  /** The addresses that protection leaves out. */
  exemptions?: string[] | undefined;
  /** Say how its spec differs from the stored one, since that needs consent too. */
  compares?: boolean | undefined;
  /** It is made in the plan pool, and applied with other credentials. */
  apart?: boolean | undefined;
  /** It has consent already, so an apply is likely to follow. */
  eager?: boolean | undefined;
  /** The plan is to heal this drift, found since the state `applied`. */
  heal?: { drift: BlobId; applied: BlobId } | undefined;
  resume?: Resume | undefined;
}

/** The plan is to finish `plan`, which left `doubt`. */
export interface Resume {
  plan: BlobId;
  doubt: BlobId;
  /** What is in doubt may be made again. */
  retry: boolean;
  /** Only the actions that it owes are left, and this plan is for the first. */
  invoke?: boolean | undefined;
}

export interface Planned {
  plan: Omit<PlanRef, 'forced' | 'by' | 'at'>;
  /** Why a heal or a resumed run needs an approval. */
  objection?: string | undefined;
  /** Why it needs an approval by its id, whatever consent was given in advance. */
  hazard?: string | undefined;
}

export interface RefreshRequest extends ChainId {
  /** The drift known so far. */
  earlier?: BlobId | undefined;
  /** Its plan found check blocks failing. */
  unhealthy?: boolean | undefined;
  /** It is a check of the stored spec and this state version, so its provider calls can serve the next. */
  records?: { version: number; pool: string } | undefined;
}

export interface QuickRequest extends QuickBatch {
  sweep: string;
  timeoutMs: number;
}

export interface Refreshed {
  /** The refresh changes the state. */
  differs: boolean;
  deployment: BlobId;
  files?: BlobId | undefined;
  drift?: Listing | undefined;
  vanished: boolean;
  outputsChanged: string[];
  partial: boolean;
  /** Absent where it has not looked at all of them. */
  failingChecks?: Listing | null | undefined;
}

export interface EditRequest extends ChainId {
  input: BlobId | undefined;
  /** The state version that the workdir has. */
  version: number | undefined;
  /** The addresses that protection leaves out. */
  exemptions: string[];
}

export interface Edited {
  action: EditAction;
  changed: boolean;
  /** A `StateEditChange[]`. */
  changes: BlobId;
  /** The exemptions from protection that cover all of them. */
  exemptedBy?: string[] | undefined;
}

export interface RunRequest extends ChainId {
  journal: string;
  plan: BlobId;
  /** Start its supervisor. Without this the activity only follows the journal. */
  start: boolean;
}

export interface JournalSource {
  journal: string;
  plan: BlobId;
  base: StateRef | null;
  /** Also use the supervisor's late report of the records that it could not write. */
  aside?: 'aside' | undefined;
  /** What earlier runs left `Unsettled`. */
  unsettled?: BlobId | undefined;
}

export interface PullRequest extends ChainId {
  from: 'workdir' | { state: StateRef | null } | JournalSource;
}

export interface Sent {
  /** The id of the `newState` signal. */
  signal: string;
  /** The module's written files, which go with that state. */
  files?: BlobId | undefined;
}

/** What a journal came to. It sends no signal where no state could be had. */
export interface Pulled extends Partial<Sent> {
  end: 'succeeded' | 'failed' | 'cancelled' | 'crashed';
  /** What was lost, where it crashed. */
  cause: string;
  /** The journal itself is at fault, so a person must look before anything goes on. */
  faulty?: boolean | undefined;
  doubt: Listing;
  unsettled?: Listing | undefined;
  needsDecision: boolean;
  stopRequested: boolean;
  failure?: Failure | undefined;
  files?: BlobId | undefined;
  workdir?: string | undefined;
  /** Only after a whole apply that succeeded. */
  failingChecks?: Listing | null | undefined;
}
