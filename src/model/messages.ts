import { type ErrorCode, invalid } from './errors.js';
import { Fields } from './fields.js';
import { parseSettingsChange, type SettingsChange } from './instance-settings.js';
import { LIMITS } from './limits.js';
import { type ByKind, type KindField, type OperationKind, REQUESTED_KINDS, traitsOf } from './operation-kinds.js';
import type { Reason } from './reasons.js';
import type { Approvals, Listing, PlanRef } from './record.js';
import type { BlobId } from './spec.js';
import type { StateRef } from './succession.js';

const MOST_SCOPES = 1000;

/** More than any instance can need. */
export const MOST_APPROVERS = 50;

/** The argument of the `submit` update. It holds no secret: those are in the encrypted `input`. */
export interface OperationRequest {
  /** Chosen by the caller. Submitting an id again starts nothing new. */
  id: string;
  kind: OperationKind;
  by: string;
  /** The caller's store, so that one with another store than the workers' is told so. */
  storeId?: string | undefined;
  /** An encrypted `OperationInput`. Without one, the stored spec is used as it is. */
  input?: BlobId | undefined;
  planId?: string | undefined;
  /**
   * On `apply`, `destroy` and `recover`: go ahead with whatever is planned. On `approve`: the approval is a blanket
   * one, as in a rollout. Protection yields to neither.
   */
  consent?: boolean | undefined;
  /** Plan, and save nothing. */
  preview?: boolean | undefined;
  /** An `oldState` signal is coming, even if the store has a state. */
  oldState?: boolean | undefined;
  oldStateSeconds?: number | undefined;
  /** On `recover`: create again what is in doubt, or only clear the interruption. */
  doubt?: 'retry' | 'dismiss' | undefined;
  /** On `recover`: the `at` of the interruption that its caller has read. It is refused if there is another by then. */
  interruptedAt?: string | undefined;
  /** Settings that take effect when the operation starts. */
  settings?: SettingsChange | undefined;
  /** The host of a command that brought its own worker. The operation runs there or nowhere. */
  host?: string | undefined;
  /** The fleet run that asks. Its consent ends with that run. */
  run?: string | undefined;
  /** On a run's `approve`: those who approved the round that showed this plan. */
  approvedBy?: string[] | undefined;
  /** The labels of which the instance must have one set when its turn comes, since its caller may act on no other. */
  within?: Record<string, string>[] | undefined;
}

/** A request that waits its turn, or has it. It is carried across runs of the workflow. */
export type Request<K extends OperationKind = OperationKind> = ByKind<
  OperationRequest & {
    /** Nobody watches it: a schedule or an expiry started it. */
    unattended?: boolean | undefined;
    /** It was found sealed in the store. */
    sealed?: true | undefined;
  },
  K
>;

/** A field that its kind has no use for is kept, since what release 0.1.0 made of one must replay. */
export function parseRequest(value: unknown): Request {
  const fields = new Fields(value, 'request');
  const settings = fields.raw('settings');
  const request = fields.only({
    id: fields.name('id') ?? fields.missing('id'),
    kind: fields.oneOf('kind', REQUESTED_KINDS) ?? fields.missing('kind'),
    by: fields.text('by') ?? 'unknown',
    storeId: fields.text('storeId'),
    input: fields.blob('input'),
    planId: fields.name('planId'),
    consent: fields.flag('consent'),
    preview: fields.flag('preview'),
    oldState: fields.flag('oldState'),
    oldStateSeconds: fields.integer('oldStateSeconds', 1, 86_400),
    doubt: fields.oneOf('doubt', ['retry', 'dismiss']),
    interruptedAt: fields.text('interruptedAt'),
    settings: settings === undefined ? undefined : parseSettingsChange(settings),
    host: fields.name('host'),
    run: fields.name('run'),
    approvedBy: fields.list('approvedBy', MOST_APPROVERS)?.map(String),
    within: fields.list('within', MOST_SCOPES)?.map((labels) => parseSettingsChange({ labels }).labels),
  });
  if (traitsOf(request.kind).takes.includes('planId') && !request.planId) fields.missing('planId');
  return request as Request;
}

/** For the update's validator alone. That is not run in a replay, where a request that an earlier release took must pass. */
export function refuseIgnoredFields(request: OperationRequest): void {
  // Asking to retry what is in doubt allows more, so a kind that ignores it does no harm.
  const isGiven = (field: KindField) => (field === 'doubt' ? request.doubt === 'dismiss' : request[field]);
  const field = traitsOf(request.kind).refuses.find(isGiven);
  if (field)
    throw invalid(`A request to ${request.kind} cannot honour "${field}", so it is refused. Leave that field out.`);
}

/** What became of a request that its caller took back, as the `fate` query answers. */
export type Fate = 'withdrawn' | 'begun';

/** The argument of the `set` update. */
export interface SetRequest {
  id: string;
  storeId?: string | undefined;
  settings: SettingsChange;
}

export function parseSetRequest(value: unknown): SetRequest {
  const fields = new Fields(value, 'request');
  return fields.only({
    id: fields.name('id') ?? fields.missing('id'),
    storeId: fields.text('storeId'),
    settings: parseSettingsChange(fields.raw('settings')),
  });
}

export type Stop = 'stop' | 'kill';

/** The argument of the `cancel` update. Without `operation`, it means the running one, or else the check-out. */
export interface CancelRequest {
  id: string;
  storeId?: string | undefined;
  operation?: string | undefined;
  force?: boolean | undefined;
  /** Leave it alone if its apply or destroy has begun. */
  unlessChanging?: boolean | undefined;
  /** What a running operation's failure says in place of "was cancelled". */
  reason?: string | undefined;
}

export interface CancelReply {
  /** The id of the operation that is stopping. */
  operation?: string;
  checkout?: true;
}

export function parseCancelRequest(value: unknown): CancelRequest {
  const fields = new Fields(value, 'request');
  return fields.only({
    id: fields.name('id') ?? fields.missing('id'),
    storeId: fields.text('storeId'),
    operation: fields.name('operation'),
    force: fields.flag('force'),
    unlessChanging: fields.flag('unlessChanging'),
    reason: fields.text('reason'),
  });
}

export type SignalName = 'oldState' | 'newState';

/** The argument of `oldState` and `newState`, with exactly one of `state`, `inline` and `empty`. */
export interface StateSignal {
  /** Names the receipt. */
  id?: string | undefined;
  /** The operation that it answers. */
  operation?: string | undefined;
  /** Only `blob` is needed. The rest is read from the store again, and must agree where it is given. */
  state?: (Pick<StateRef, 'blob'> & Partial<StateRef>) | undefined;
  /** The text of a small state. It is readable in Temporal's history. */
  inline?: string | undefined;
  empty?: boolean | undefined;
  force?: boolean | undefined;
  by?: string | undefined;
}

export function parseStateSignal(value: unknown): StateSignal {
  const fields = new Fields(value, 'signal');
  const state = fields.object('state');
  const inline = fields.raw('inline');
  if (inline !== undefined && typeof inline !== 'string') {
    throw invalid(
      'In the signal, "inline" must be the text of the state as one string, so that numbers keep their digits.',
    );
  }
  if (inline !== undefined && inline.length > LIMITS.inlineStateBytes) {
    throw invalid(`An inline state can have ${LIMITS.inlineStateBytes} bytes at most. Use \`tempeh state push\`.`);
  }
  const signal = fields.only({
    id: fields.name('id'),
    operation: fields.name('operation'),
    state: state && parseStateRef(state),
    inline,
    empty: fields.flag('empty'),
    force: fields.flag('force'),
    by: fields.text('by'),
  });
  if ([signal.state, signal.inline, signal.empty || undefined].filter((part) => part !== undefined).length !== 1) {
    throw invalid('The signal must have exactly one of "state", "inline" and "empty": true.');
  }
  return signal;
}

function parseStateRef(value: unknown): StateSignal['state'] {
  const fields = new Fields(value, 'state reference');
  const [digest, lineage] = [fields.text('digest'), fields.text('lineage')];
  const serial = fields.integer('serial', 0, Number.MAX_SAFE_INTEGER);
  return {
    blob: fields.blob('blob') ?? fields.missing('blob'),
    ...(digest !== undefined && { digest }),
    ...(lineage !== undefined && { lineage }),
    ...(serial !== undefined && { serial }),
  };
}

/** What became of a signal. The `receipts` query lists the latest. */
export interface Receipt {
  id: string;
  signal: SignalName;
  operation?: string | undefined;
  outcome: 'waiting' | 'accepted' | 'refused';
  /** The state or the inputs differ from the stored ones. */
  changed: boolean;
  reason?: string | undefined;
  /** The state that it carried, which stays in the store even when it is refused. */
  blob?: BlobId | undefined;
  /** It was refused for want of a seal, which leaves its id free. */
  unsealed?: true | undefined;
}

/** An update or a signal to an instance's workflow, exactly as it is sent. */
export interface SealedMessage {
  instance: string;
  type: 'submit' | 'set' | 'cancel' | SignalName;
  body: unknown;
}

export type SealFault = 'unsealed' | 'altered' | 'used';

export interface Failure {
  code: ErrorCode;
  message: string;
  /** The engine's own words. They stay encrypted, in case they hold a secret that nobody marked. */
  detail?: BlobId | undefined;
  reason?: Reason | undefined;
}

/** What the audit trail needs of the request behind a result. */
export interface Asked extends Pick<OperationRequest, 'by' | 'planId' | 'preview' | 'consent'> {
  plannedBy?: string | undefined;
  /** What it would alter of the settings, in words. */
  settings?: string[] | undefined;
}

export interface OperationResult {
  id: string;
  kind: OperationKind;
  /** Absent from a result of release 0.1.0. */
  asked?: Asked | undefined;
  outcome: 'succeeded' | 'awaiting-approval' | 'skipped' | 'failed';
  error?: Failure | undefined;
  /** Why it was skipped, or why its plan awaits an approval. */
  reason?: string | undefined;
  plan?: PlanRef | undefined;
  /** Where its plan awaits approval, and its instance needs approvals. */
  approvals?: Approvals | undefined;
  /** The state or the inputs differ from before. */
  changed: boolean;
  stateVersion?: number | undefined;
  state?: StateRef | undefined;
  /** After a refresh or check: a `Drift[]`, and the outputs that changed. */
  drift?: Listing | undefined;
  outputsChanged?: string[] | undefined;
  healed?: boolean | undefined;
  /** After an edit or its preview: a `StateEditChange[]`. */
  edits?: BlobId | undefined;
  /** After an apply or a refresh: a `FailingCheck[]`. */
  failingChecks?: Listing | undefined;
  /** How long it took from the start of its turn. */
  seconds?: number | undefined;
  partial?: boolean | undefined;
}
