import type { ChangeCounts } from './changes.js';
import type { InstanceSettings, SettingsChange } from './instance-settings.js';
import type { OperationKind } from './operation-kinds.js';
import type { BlobId, EngineName } from './spec.js';
import type { EditAction } from './state-edit.js';
import type { StateRef } from './succession.js';

export const RECORD_FORMAT = 1;

/** A saved plan, as the workflow knows it. */
export interface PlanRef {
  id: string;
  /** A `SavedPlan`. */
  blob: BlobId;
  /** The `PinnedSpec` that it applies. */
  deployment: BlobId;
  module: string;
  engine: { name: EngineName; version: string; platform: string };
  /** The state that it starts from, and whether that was forced over the stored one. */
  base: StateRef | null;
  forced: boolean;
  counts: ChangeCounts;
  /** Its first few changes, such as `replace aws_instance.web`. */
  first: string[];
  changed: boolean;
  destroy: boolean;
  /** Made with `--target`. */
  partial: boolean;
  /** Made with `--no-refresh`, so it says nothing of drift. */
  unrefreshed?: true | undefined;
  /** It carries on an apply or destroy that was cut off. */
  resumes: boolean;
  /** They take effect when it is applied. */
  settings?: SettingsChange | undefined;
  /** Actions of that run remain to be invoked after it. */
  owes?: boolean | undefined;
  /** A fleet run made it, and approves or rejects it by itself. */
  run?: string | undefined;
  /** A scheduled check made it, to heal drift. */
  heals?: boolean | undefined;
  /** The exemptions from protection that cover all that it deletes and replaces. */
  exemptedBy?: string[] | undefined;
  /** It awaits approval even if it changes no resource, as when it stores another spec or other settings. */
  restates?: true | undefined;
  /** Those other than its author who have approved it, where its instance needs approvals. */
  approvedBy?: string[] | undefined;
  by: string;
  at: string;
}

/** Where a plan, or a round of a fleet run, stands with the approvals that it needs. */
export interface Approvals {
  /** Its author, who never counts. */
  askedBy: string;
  approvedBy: string[];
  needed: number;
  /** How many more it waits for. */
  missing: number;
}

export const isWorthKeeping = ({ changed, restates }: PlanRef): boolean => changed || Boolean(restates);

/** What made a state version. */
export interface Origin {
  cause: Extract<OperationKind, 'apply' | 'destroy' | 'refresh' | 'check' | 'adopt' | 'restore' | 'push' | 'edit'>;
  edit?: EditAction | undefined;
  /** How an apply or destroy fell short, if it did. */
  unfinished?: 'failed' | 'cancelled' | 'crashed' | 'recovered' | undefined;
}

export const describeOrigin = ({ cause, edit, unfinished }: Origin): string =>
  edit ? `state ${edit}` : unfinished ? `${cause} (${unfinished})` : cause;

/** A version that release 0.1.0 stored has its origin only in words. */
export function originOf({ origin, why }: StateVersion): Origin {
  const [cause, unfinished] = why.split(/[ ()]+/);
  return origin ?? ({ cause, unfinished } as Origin);
}

/** One entry of an instance's history. None is ever removed. */
export interface StateVersion {
  version: number;
  state: StateRef;
  deployment?: BlobId | undefined;
  /** Files that the module wrote in its workdir. */
  files?: BlobId | undefined;
  /** The path of the workdir of the last apply. */
  workdir?: string | undefined;
  operation: string;
  /** The plan whose apply or destroy made it. */
  planId?: string | undefined;
  by: string;
  at: string;
  /** Its origin, for people. */
  why: string;
  origin?: Origin | undefined;
  stateChanged: boolean;
  inputsChanged: boolean;
  forced: boolean;
  partial: boolean;
}

export type Activity = 'planning' | 'applying' | 'refreshing' | 'destroying';

export interface Running {
  id: string;
  kind: OperationKind;
  by: string;
  since: string;
  activity?: Activity | undefined;
  waitingFor?: string | undefined;
  /** Set from just before a supervisor may start until the state it reached is committed. */
  supervised?: Supervised | undefined;
}

/** What a change rests on: an approval of its plan by id, consent in advance, a time to live, or healing. */
export type Consent = 'approval' | 'blanket' | 'expiry' | 'heal';

export interface Supervised {
  journal: string;
  plan: PlanRef;
  /** Absent from a run that release 0.1.0 began. */
  consent?: Consent | undefined;
}

/** A list that may be long: the workflow holds its start, and the store all of it. */
export interface Listing {
  blob: BlobId;
  count: number;
  first: string[];
}

export interface Interruption extends Supervised {
  at: string;
  reason: string;
  /** A `DoubtReport`. */
  doubt: Listing;
  /** The state version that it left. */
  version: number;
}

export interface HealHistory {
  /** The drifted addresses that were last healed. */
  fingerprint: string;
  streak: number;
  checksToSkip: number;
  cleanChecks: number;
}

/** All that an instance's workflow carries from run to run. The store has a copy, so Temporal can be lost. */
export interface InstanceRecord {
  format: typeof RECORD_FORMAT;
  name: string;
  storeId: string;
  /** Each save takes the next. It is 0 while the store has no record. */
  revision: number;
  /** The first run of the workflow that saved it. */
  writer?: string | undefined;
  /** `unborn` until there is something to keep: a first plan that fails leaves no instance behind. */
  life: 'unborn' | 'new' | 'live' | 'destroyed' | 'forgotten';
  settings: InstanceSettings;
  module?: string | undefined;
  /** The stored spec, with its pins. */
  deployment?: BlobId | undefined;
  head?: StateVersion | undefined;
  running?: Running | undefined;
  lastOperation?: string | undefined;
  pending?: PlanRef | undefined;
  lastPlan?: PlanRef | undefined;
  failure?: { operation: string; at: string; message: string } | undefined;
  /** `blob` is a `Drift[]`, and `applied` the last state from before the drift. */
  drift?: (Listing & { since: string; applied: StateRef }) | undefined;
  check?: { at: string; error?: string | undefined; lastGoodAt?: string | undefined } | undefined;
  /** `blob` is a `FailingCheck[]`. It is `null` where none fails, and absent until an apply or a refresh has looked. */
  failingChecks?: Listing | null | undefined;
  heals?: HealHistory | undefined;
  interruption?: Interruption | undefined;
  /** `blob` is an `Unsettled`. Once a person has dismissed them, only plans mention them. */
  unsettled?: (Listing & { dismissed?: true }) | undefined;
  checkout?: { by: string; at: string } | undefined;
  /** The expiry that the webhook has been warned of. */
  warnedOf?: string | undefined;
}

export function newRecord(name: string, storeId: string): InstanceRecord {
  return { format: RECORD_FORMAT, name, storeId, revision: 0, life: 'unborn', settings: { labels: {} } };
}

/** An instance that is unborn and idle leaves no record. */
export const isStored = ({ life, running }: InstanceRecord): boolean => life !== 'unborn' || running !== undefined;

/**
 * Whether the run that a record has under way was committed, and followed by other operations, among the versions
 * that are `later` than the record. So it is in a backup that copied the record first. Its journal is then old news.
 */
export function isSuperseded({ running }: InstanceRecord, later: StateVersion[]): boolean {
  const own = later.findIndex(({ operation }) => operation === running?.id);
  // A rival Temporal's refresh or push can slip in beside a run that is still owed its commit. Its apply cannot.
  return later.some(
    (version, index) =>
      version.operation !== running?.id &&
      (['apply', 'destroy'].includes(originOf(version).cause) || (own >= 0 && index > own)),
  );
}

export const unseenDoubts = ({ unsettled }: InstanceRecord): Listing | undefined =>
  unsettled?.dismissed ? undefined : unsettled;

export function listing(blob: BlobId, addresses: string[]): Listing {
  return { blob, count: addresses.length, first: addresses.slice(0, 20).map((address) => address.slice(0, 200)) };
}

export function describeListing({ first, count }: Listing): string {
  return first.join(', ') + (count > first.length ? ` and ${count - first.length} more` : '');
}
