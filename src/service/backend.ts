import type { Identity, NewToken, SessionSummary, TokenOptions, TokenSummary } from '../model/access.js';
import type { AuditEntry, AuditQuery } from '../model/audit.js';
import type { Edition } from '../model/edition.js';
import type { Withdrawn } from '../model/fate.js';
import type { Pace } from '../model/fleet/pace.js';
import type { Run, Step } from '../model/fleet/run.js';
import type { InstanceSettings, SettingsChange } from '../model/instance-settings.js';
import type { OperationRequest } from '../model/messages.js';
import type { ByKind, OperationKind } from '../model/operation-kinds.js';
import type { OperationInput, PinnedSpec } from '../model/pinned-spec.js';
import type { InstanceRecord } from '../model/record.js';
import type { ScheduleOptions } from '../model/schedule.js';
import type { EngineName, Layout, Snapshot } from '../model/spec.js';
import type { StateEditChange } from '../model/state-edit.js';
import type { GcOptions, GcReport } from '../store/gc.js';
import type { RotateOptions, Rotation } from '../store/rotate.js';
import type { AdoptionEvent, AdoptionReport, AdoptRowsCall, Placing } from './adoption/types.js';
import type { Review, RunEvent, RunReport, RunSummary } from './fleet/types.js';
import type * as T from './types.js';

export type { GcOptions, GcReport, RotateOptions, Rotation };

/**
 * All that Tempeh does for a caller. The library, and so the CLI, has no other way to the store or to Temporal.
 *
 * - Arguments and results are plain data and bytes: no callback, no class, and no path that the other side opens.
 *   The caller reads its own files and environment. An `AbortSignal` may stand beside the arguments.
 * - Arguments have their declared types, and names and ids have passed `checkName`. All other rules are checked here.
 * - A failure is a `TempehError`. A method that says "store only" works while Temporal is down.
 * - A request that has been reported as withdrawn never takes effect, whatever worker comes later.
 * - A request that changes something or reveals a secret goes in the audit trail, also when it is refused.
 */
export interface Backend {
  /** The same Backend, with a reason for the audit trail on each request. */
  because(reason: string | undefined): Backend;

  /**
   * Runs one operation to its end. A failed operation is thrown, with the engine's own words.
   *
   * Leaving the stream, or any fault while it waits, withdraws the request unless it has begun to take effect.
   * `signal` stops only the wait, once the workflow has the request.
   */
  operate(call: OperationCall, signal?: AbortSignal): Stream<OperationEvent, OperationReport>;
  /** As `operate`, for a state that something else has managed. `notes` go into the result, among the others. */
  adopt(call: AdoptCall, signal?: AbortSignal): Stream<OperationEvent, T.AdoptResult>;
  /** Adopts a manifest's rows side by side. One that fails is in the report, and stops only those that need it. */
  adoptRows(call: AdoptRowsCall, signal?: AbortSignal): Stream<AdoptionEvent, AdoptionReport>;
  /** Refreshes every live instance with the labels. One that fails is in the result, and does not stop the others. */
  refreshMany(labels: Record<string, string>, request: Upload): Promise<T.RefreshedInstance[]>;
  /** Checks instances as a schedule would, quickly where it can. One that fails is in the result. */
  check(query: T.CheckQuery): Promise<T.CheckedInstance[]>;
  /** Returns the operation's id once its workflow has it. Only a standing worker will run it. */
  submit(call: OperationCall & Pick<Partial<OperationRequest>, 'id' | 'by'>): Promise<string>;
  /** Waits for what `submit` began, and withdraws nothing. A `failure` has none of the engine's own words. */
  awaitOperation(name: string, id: string, signal?: AbortSignal): Promise<OperationReport | { failure: T.Fault }>;
  /** An id to `submit` under. It is the same for the same `key`, until a request with that id has been withdrawn. */
  operationFor(name: string, key: (string | null)[]): Promise<{ id: string; ended: boolean }>;
  /** Throws unless workers run whether or not this caller does. `what` begins the error's sentence. */
  requireStanding(what: string): Promise<void>;

  /** Stops an operation and waits for it to end, or gives up a check-out. */
  cancel(name: string, options: T.CancelOptions): Promise<{ cancelled: 'operation' | 'check-out' | null }>;
  /** Gives up a check-out that this caller has just made. */
  releaseCheckOut(name: string): Promise<void>;
  changeSettings(name: string, change: SettingsChange): Promise<void>;
  checkInState(name: string, state: Uint8Array | string, options: T.ForceOption): Promise<T.StateChange>;
  restoreState(name: string, version: number, options: T.ForceOption): Promise<T.StateChange>;
  /** Takes back this caller's requests that have no answer, and sends no more. Nothing if it never made one. */
  withdrawRequests(): Promise<Withdrawn[] | undefined>;

  /** Store only, as are the reads below. Instances by name, destroyed ones included. */
  list(options: T.ListOptions): Promise<T.InstanceSummary[]>;
  countBy(field: string, filter: T.ListFilter): Promise<T.FieldCount[]>;
  /** An instance that cannot be read is named in a notice, and left out. */
  search(text: string, options: T.SearchOptions): Promise<T.SearchHit[]>;
  status(name: string): Promise<T.InstanceStatus>;
  pendingPlan(name: string): Promise<T.Plan | null>;
  history(name: string): Promise<T.HistoryEntry[]>;
  /** By name. Each value is JSON text with every digit, and a sensitive one is left out unless it is asked for. */
  outputs(name: string, query: T.OutputQuery): Promise<Record<string, T.StoredOutput>>;
  /** The state file, byte for byte. It holds secrets. */
  pullState(name: string, options: T.VersionOption): Promise<Uint8Array>;
  /** A `StateView` as JSON text with every digit. Secrets are masked. */
  showState(name: string, options: T.VersionOption): Promise<string>;
  /** An operation's log, with how it ended as the last line. Leaving the stream changes nothing. */
  logs(name: string, query: T.LogQuery, signal?: AbortSignal): Stream<T.LogEvent, void>;
  /** All that a plain engine needs to run the instance. It holds secrets. */
  exportInstance(name: string): Promise<ExportedInstance>;
  /** Oldest first. */
  audit(query: AuditQuery): Promise<AuditEntry[]>;
  /** A plan that made a state version, or the instance's latest. */
  findPlan(name: string, planId: string): Promise<T.Plan>;

  /** Nothing for an instance that the store does not know. */
  outline(name: string): Promise<Outline | undefined>;
  /** The live instances with these labels. Throws if there is none. */
  outlineLive(labels: Record<string, string>): Promise<Outline[]>;
  outlineManifest(manifest: ManifestHeading): Promise<ManifestOutline>;
  /** A cache of what was read from modules' HCL, so that an unchanged one is parsed once. It may forget anything. */
  getParsedModule(key: string): Promise<string | undefined>;
  putParsedModule(key: string, value: string): Promise<void>;

  /**
   * Starts an `up`, `down` or `rollout`, or joins the same one if it is under way, and follows it.
   *
   * Leaving the stream, a fault, or `signal` cancels a run that this call started, unless it is approved and has a
   * standing worker. Without `consent` the run waits at each `asks` event for `answerRun`.
   */
  startRun(call: RunCall, signal?: AbortSignal): Stream<RunEvent | RunQuestion, RunReport>;
  /** Follows a run to its end. Leaving the stream changes nothing. */
  watchRun(id: string, options: Pick<RunCall, 'events'>, signal?: AbortSignal): Stream<RunEvent, RunReport>;
  /** Approves one round's review, or cancels the run. */
  answerRun(id: string, round: number, agreed: boolean): Promise<void>;
  /** Returns once that round no longer awaits an answer, whoever gave it. */
  awaitAnswer(id: string, round: number, signal?: AbortSignal): Promise<void>;
  /** Approves the round that awaits approval, and returns its review. */
  approveRun(id: string, round?: number): Promise<Review>;
  /** Returns once the run has taken it in. */
  controlRun(id: string, action: RunControl): Promise<void>;
  /** Store only, as are the two below. */
  runReport(id: string): Promise<RunReport>;
  runPlan(id: string, name: string): Promise<T.Plan | null>;
  listRuns(): Promise<RunSummary[]>;

  /** Creates a schedule, or replaces all of one. One that is reported as failed never starts a sweep. */
  setSchedule(id: string, options: ScheduleOptions): Promise<T.Schedule>;
  /** It gives what the store has while Temporal is down. */
  listSchedules(): Promise<T.Schedule[]>;
  removeSchedule(id: string): Promise<void>;

  /** Store only, as are the five below. It is refused while a live token has the name. */
  createToken(options: TokenOptions): Promise<NewToken>;
  listTokens(): Promise<TokenSummary[]>;
  revokeToken(name: string): Promise<void>;
  listSessions(): Promise<SessionSummary[]>;
  /** Ends every session under a caller's name. */
  endSessions(name: string): Promise<{ ended: number }>;
  whoami(): Promise<Identity>;

  gc(options: GcOptions): Promise<GcReport>;
  rotateKey(options: RotateOptions): Promise<Rotation>;
  /** Drops the connections, and stops a worker that was brought along. A later call connects again. */
  close(): Promise<void>;
}

/**
 * Events, and then one `result`. Nothing starts before the first read, and a failure is thrown by a read.
 *
 * A reader leaves by closing the iterator, which settles once the request has been dealt with. It rejects if there is
 * something to tell of that, with a message that goes after the reader's own: with the code `cancelled` it is only news.
 */
export type Stream<E, R> = AsyncIterable<E | { type: 'result'; result: R }>;

/**
 * Module copies and pins, each under a key of the caller's choice. An input that goes with them has such a key wherever
 * a stored one has a blob's id, so a caller never names a blob.
 */
export type Files = Record<string, Uint8Array>;

/** What a caller has read from its own files and environment. It holds secrets. */
export interface Upload {
  input: OperationInput;
  files: Files;
}

/** The compiler lets each kind have only the fields that it takes. */
export type OperationCall<K extends OperationKind = OperationKind> = ByKind<CallFields, K>;

interface CallFields
  extends Pick<OperationRequest, 'kind' | 'planId' | 'preview' | 'consent' | 'doubt' | 'interruptedAt' | 'settings'>,
    T.OwnState {
  name: string;
  upload?: Upload | undefined;
  /** An apply of an earlier version's spec and pins, by default the last other one. `upload` only renews credentials. */
  rollback?: { to?: number | undefined } | undefined;
  /** Send the operation's log as events. */
  log?: boolean | undefined;
  /** Send `asks` if the plan awaits approval. A worker that was brought along stays until that event is dealt with. */
  ask?: boolean | undefined;
  /** Put the new state in the result. */
  returnState?: boolean | undefined;
}

export type OperationEvent =
  | T.LogEvent
  /** The workflow has the request. A refresh may have been joined to another, and then has that one's id. */
  | { type: 'submitted'; operationId: string }
  | { type: 'asks'; planId: string; plan: T.Plan };

export interface OperationReport extends Omit<T.RefreshResult, keyof T.Outcome> {
  outcome: T.Outcome;
  plan: T.Plan | null;
  /** What an edit changed in the state, or would. */
  edits: StateEditChange[];
  /** Its plan was saved and not applied. This is what to tell a caller who had asked for it to be applied. */
  awaitsApproval: string | null;
}

export interface AdoptCall extends Pick<OperationCall, 'name' | 'settings' | 'log'> {
  upload: Upload;
  /** As `plainState` gives it. */
  state: Uint8Array;
  /** Without it, the state's addresses stay as they are. */
  placing?: Placing | undefined;
  fromPulumi: boolean;
  notes: string[];
}

export interface ExportedInstance {
  pinned: PinnedSpec;
  /** Archives of the module's copy, and of the files that it wrote. */
  module: Uint8Array;
  written: Uint8Array | undefined;
  pins: Uint8Array;
  state: Uint8Array;
  stateVersion: number;
  /** What may keep a plan there from being empty. */
  notes: string[];
}

/** What a caller must know of an instance to tell which of its own files to read for it. It holds no secret. */
export interface Outline extends Pick<InstanceRecord, 'name' | 'life' | 'module'> {
  settings: InstanceSettings;
  hasState: boolean;
  spec?: SpecOutline | undefined;
  /** Why its stored spec cannot be read. */
  damage?: string | undefined;
}

export interface SpecOutline {
  engine: EngineName;
  layout: Layout;
  edition: Edition;
  /** Their names. */
  inputs: string[];
  /** For a local module: the folder that it was copied from, on whichever machine. */
  copy?: ({ path: string } & Pick<Snapshot, 'digest' | 'include'>) | undefined;
}

export interface ManifestHeading {
  name: string | undefined;
  /** Tells a manifest with no name from others, where its instances do not. Only a digest of it is kept. */
  origin: string;
  instances: string[];
  /** Those that its rows depend on, and that it does not list. */
  upstream: string[];
  takeOver: boolean;
}

export interface ManifestOutline {
  id: string;
  /** Those of the manifest that exist. */
  instances: Outline[];
  /** Those that it made and no longer lists. */
  orphans: string[];
  /** The instances outside it that it depends on, by any number of steps. */
  upstream: { name: string; live: boolean; needs: string[] }[];
}

/** What a run is to do. */
export interface RunRequest extends Pace, Pick<Run, 'kind' | 'orphans' | 'takeOver' | 'manifest' | 'passedOver'> {
  steps: (Pick<Step, 'name' | 'needs' | 'templates' | 'settings' | 'secrets' | 'lacks'> & { input: OperationInput })[];
  /** Take only the steps that differ from what is stored. */
  changed?: boolean | undefined;
  /** A review's key, or its run's id. */
  reviewed?: string | undefined;
  /** The steps are those that undo this run. `input` renews their credentials. */
  undoes?: { id: string; input: OperationInput } | undefined;
  files: Files;
}

export interface RunCall extends Pick<Run, 'consent'> {
  request: RunRequest;
  concurrency?: number | undefined;
  dryRun?: boolean | undefined;
  /** Keep the dry run as a review under this key. */
  saveAs?: string | undefined;
  /** Send no `asks`, and wait for someone else's `approve`. */
  awaitApproval?: boolean | undefined;
  /** End the stream once the run is approved, or with `awaitApproval` once it is planned. */
  detach?: boolean | undefined;
  /** Without it, only `asks` is sent, and a large fleet is much cheaper to follow. */
  events: boolean;
}

export interface RunQuestion {
  type: 'asks';
  id: string;
  round: number;
  review: Review;
}

export type RunControl = 'pause' | 'resume' | 'cancel';
