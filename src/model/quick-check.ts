import { groupBy } from './lists.js';
import { DEFAULT_POOL } from './names.js';
import type { InstanceRecord } from './record.js';
import type { BlobId } from './spec.js';

// A quick check sends a clean check's provider calls again. If every reply is the same, nothing has moved.

/** What no provider is asked about, such as a deleted engine or a damaged blob, is found by the next full check. */
const MOST_CHECKS = 24;
const LONGEST_MS = 7 * 24 * 3_600_000;
/** Some providers put a time or a request's id in each reply. Trying those first would only add to their cost. */
const FALSE_ALARMS = 3;
const REST_MS = 24 * 3_600_000;

/** All that the engine's answer depends on, apart from the providers' replies and its own version. */
export interface Basis {
  version: number;
  state: string;
  files?: BlobId | undefined;
  deployment: BlobId;
}

/** Where an instance stands with quick checks. It is a cache: without it, the next check is a full one. */
export interface QuickStanding {
  basis: string;
  /** That of the worker which made it, so that a sweep need not read the record to know where to send it. */
  pool: string;
  /** Of the last full check. Unless there is an `obstacle`, it made the recording. */
  recordedAt: string;
  /** Why the next check is a full one. */
  obstacle?: string | undefined;
  /** The clean quick checks since then, and the time of the last. */
  checks: number;
  lastCleanAt?: string | undefined;
  /** The last quick check saw a difference. */
  differed?: true | undefined;
  /** How many times in a row the full check then found none. */
  falseAlarms: number;
  restsUntil?: string | undefined;
}

/** Instances that one worker of a pool checks in turn. */
export interface QuickBatch {
  pool: string;
  names: string[];
}

export const keyOfBasis = ({ version, state, files, deployment }: Basis): string =>
  JSON.stringify([version, state, files, deployment]);

export function servesRecord(standing: QuickStanding | undefined, { head, deployment }: InstanceRecord): boolean {
  const basis = head &&
    deployment && { version: head.version, state: head.state.digest, files: head.files, deployment };
  return Boolean(basis && standing?.basis === keyOfBasis(basis));
}

/** A quick check saves nothing, so an instance whose record a check might change gets a full one. */
export function obstacleInRecord({ drift, check, failingChecks, heals }: InstanceRecord): string | undefined {
  if (drift) return 'it has drifted';
  if (check?.error) return 'its last check failed';
  if (failingChecks) return 'one of its check blocks fails';
  return heals && 'it was healed lately';
}

function isQuiet(record: InstanceRecord): boolean {
  const { life, running, interruption, checkout } = record;
  return life === 'live' && !(running || interruption || checkout || obstacleInRecord(record));
}

export function hasRecording({ obstacle, differed, checks, recordedAt }: QuickStanding, nowMs: number): boolean {
  return !obstacle && !differed && checks < MOST_CHECKS && nowMs - Date.parse(recordedAt) < LONGEST_MS;
}

export function mayCheckQuickly(record: InstanceRecord, standing: QuickStanding, nowMs: number): boolean {
  const inPool = (record.settings.pool ?? DEFAULT_POOL) === standing.pool;
  return hasRecording(standing, nowMs) && inPool && isQuiet(record) && servesRecord(standing, record);
}

export function afterQuickCheck(standing: QuickStanding, clean: boolean, at: string): QuickStanding {
  return clean
    ? { ...standing, checks: standing.checks + 1, lastCleanAt: at, falseAlarms: 0 }
    : { ...standing, differed: true };
}

export function afterFullCheck(
  before: QuickStanding | undefined,
  { basis, pool, clean, obstacle }: Pick<QuickStanding, 'basis' | 'pool' | 'obstacle'> & { clean: boolean },
  nowMs: number,
): QuickStanding {
  const same = before?.basis === basis ? before : undefined;
  const alarmed = clean && same?.differed;
  const falseAlarms = clean ? (same?.falseAlarms ?? 0) + (alarmed ? 1 : 0) : 0;
  const until = alarmed && falseAlarms >= FALSE_ALARMS ? nowMs + REST_MS : Date.parse(same?.restsUntil ?? '');
  const restsUntil = until > nowMs ? new Date(until).toISOString() : undefined;
  const resting = restsUntil && `its providers' replies differ each time, so it rests until ${restsUntil}`;
  return {
    ...{ basis, pool, recordedAt: new Date(nowMs).toISOString(), checks: 0, falseAlarms, restsUntil },
    obstacle: obstacle ?? (clean ? resting : 'its last check found a difference'),
  };
}

/** Each batch costs Temporal one activity. Few instances make small ones, so that `lanes` run side by side. */
export function inBatches(instances: { name: string; pool: string }[], lanes: number, most = 10): QuickBatch[] {
  const size = Math.min(Math.max(Math.ceil(instances.length / lanes), 2), most);
  return groupBy(instances, ({ pool }) => pool).flatMap((group) =>
    Array.from({ length: Math.ceil(group.length / size) }, (_, index) => ({
      pool: group[0].pool,
      names: group.slice(index * size, (index + 1) * size).map(({ name }) => name),
    })),
  );
}
