import { TempehError } from './errors.js';
import { groupBy } from './lists.js';
import type { OperationResult } from './messages.js';
import { traitsOf } from './operation-kinds.js';
import type { InstanceRecord } from './record.js';
import { checkAllowed } from './rules.js';

/** A run of `scheduledRefresh` checks this many instances, and then continues as new. */
export const SWEEP_PAGE = 200;
/** Without `--spread`, a small fleet is not drawn out for longer than this between checks. */
const LONGEST_DEFAULT_GAP_MS = 10_000;
const LONGEST_REASON = 500;
const NAMES_IN_SUMMARY = 20;

/** What came of one instance in a sweep. */
export type Finding = { outcome: 'clean' | 'drifted' | 'healed' } | { outcome: 'skipped' | 'failed'; reason: string };

export type NamedFinding = Finding & { name: string; quick?: true };

export interface SweepResult {
  startedAt: string;
  endedAt: string;
  /** The instances whose check succeeded, drifted or not. */
  checked: string[];
  /** Those of `checked` that a quick check found clean. Absent if there are none. */
  quick?: string[];
  drifted: string[];
  /** Those of `drifted` that this sweep put right. */
  healed: string[];
  skipped: { name: string; reason: string }[];
  failed: { name: string; reason: string }[];
  /** Why the sweep could not look at all of its instances. Absent if it could. */
  error?: string;
}

/** A sweep's result as its workflow returns it. The store has the whole lists. */
export type SweepSummary = Record<
  'checked' | 'drifted' | 'healed' | 'skipped' | 'failed',
  { count: number; first: string[] }
>;

export const skipped = (reason: string): Finding => ({ outcome: 'skipped', reason: reason.slice(0, LONGEST_REASON) });
export const failed = (reason: string): Finding => ({ outcome: 'failed', reason: reason.slice(0, LONGEST_REASON) });

/** Why a sweep should not even ask for a check of this instance, if it should not. */
export function reasonToSkip(record: InstanceRecord): string | undefined {
  const { name, life, running } = record;
  // A refresh that is under way answers the check too.
  const busy = running && traitsOf(running.kind);
  if (busy && busy.checks !== 'on request') return `${name} is busy with its ${busy.noun}, by ${running.by}.`;
  try {
    checkAllowed(record, { id: '', by: '', kind: 'check' });
  } catch (error) {
    if (!(error instanceof TempehError)) throw error;
    return error.message;
  }
  if (life === 'live') return undefined;
  return life === 'destroyed' ? `${name} is destroyed.` : `${name} has not been applied yet.`;
}

export function findingOf({ outcome, error, reason, drift, healed }: OperationResult): Finding {
  if (error) return failed(error.message);
  if (outcome === 'skipped') return skipped(reason ?? 'It was skipped.');
  return { outcome: healed ? 'healed' : drift ? 'drifted' : 'clean' };
}

/** Such as `3 clean, 1 drifted`. */
export const countOutcomes = (checked: Pick<Finding, 'outcome'>[]): string =>
  groupBy(checked, ({ outcome }) => outcome)
    .map((alike) => `${alike.length} ${alike[0].outcome}`)
    .join(', ');

/** A check that failed, planned or saved a state has a log that someone may want. Any other can go. */
export function leavesNothing({ error, changed, plan }: OperationResult): boolean {
  return !error && !changed && !plan;
}

/** The time between the starts of two checks. */
export function gapBetweenChecks(instances: number, spreadMs: number | undefined, untilNextMs: number): number {
  if (instances < 2) return 0;
  const gap =
    spreadMs === undefined ? Math.min(untilNextMs / 2 / instances, LONGEST_DEFAULT_GAP_MS) : spreadMs / instances;
  return Math.max(0, Math.floor(gap));
}

export function sweepResultOf(findings: NamedFinding[], startedAt: string, endedAt: string): SweepResult {
  const named = (...outcomes: Finding['outcome'][]) =>
    findings.filter(({ outcome }) => outcomes.includes(outcome)).map(({ name }) => name);
  const explained = (outcome: 'skipped' | 'failed') =>
    findings.flatMap((one) => (one.outcome === outcome ? [{ name: one.name, reason: one.reason }] : []));
  const quick = findings.flatMap((one) => (one.quick ? one.name : []));
  return {
    startedAt,
    endedAt,
    checked: named('clean', 'drifted', 'healed'),
    ...(quick.length > 0 && { quick }),
    drifted: named('drifted', 'healed'),
    healed: named('healed'),
    skipped: explained('skipped'),
    failed: explained('failed'),
  };
}

export function summariseSweep(result: SweepResult): SweepSummary {
  const brief = (names: string[]) => ({ count: names.length, first: names.slice(0, NAMES_IN_SUMMARY) });
  return {
    checked: brief(result.checked),
    drifted: brief(result.drifted),
    healed: brief(result.healed),
    skipped: brief(result.skipped.map(({ name }) => name)),
    failed: brief(result.failed.map(({ name }) => name)),
  };
}
