import { approvalsOf, describeMissing } from './approvals.js';
import { describeCounts } from './changes.js';
import type { Run, RunProgress, RunResult } from './fleet/run.js';
import { type Approvals, describeListing, type InstanceRecord } from './record.js';

export type NoticeEvent =
  | 'drift-found'
  | 'drift-gone'
  | 'awaiting-approval'
  | 'partly-approved'
  | 'failed'
  | 'interrupted'
  | 'expiring'
  | 'sweep-failed'
  | RunNoticeEvent;

export type RunNoticeEvent = 'run-awaiting-approval' | 'run-rolling-back' | 'run-stopped' | 'run-ended';

/** The body of a webhook call. It holds addresses and counts, never values. */
export interface Notice {
  /** The same on every delivery of one notice. */
  id: string;
  event: NoticeEvent;
  /** Empty for `sweep-failed`, which has a `schedule`, and for a notice that has a `run`. */
  instance: string;
  labels: Record<string, string>;
  at: string;
  text: string;
  addresses?: string[];
  planId?: string;
  /** Where a plan or a run awaits several people, or anyone but its author. */
  approvals?: Approvals;
  schedule?: string;
  run?: { id: string; kind: string; status: string };
}

/** What changed between two records that people want to be told of. A lasting condition is told once. */
export function noticesBetween(before: InstanceRecord, after: InstanceRecord, at: string): Notice[] {
  const { name, drift, pending, failure, interruption, check } = after;
  const notices: Notice[] = [];
  const tell = (event: NoticeEvent, text: string, more: Partial<Notice> = {}) => {
    const id = `${name}.${after.revision}.${event}`;
    notices.push({ id, event, instance: name, labels: after.settings.labels, at, text, ...more });
  };
  if (drift && (!before.drift || describeListing(drift) !== describeListing(before.drift))) {
    tell('drift-found', `${name} has drifted: ${describeListing(drift)}.`, { addresses: drift.first });
  }
  if (before.drift && !drift && after.life === 'live') tell('drift-gone', `${name} no longer drifts.`);
  if (pending && !pending.run) {
    const approvals = approvalsOf(after, pending);
    const text = `${name} has a plan that awaits ${awaited(approvals)} (${describeCounts(pending.counts)}).`;
    const ask = (event: NoticeEvent) =>
      tell(event, `${text} Run: tempeh approve ${name} ${pending.id}`, {
        planId: pending.id,
        ...(approvals && { approvals }),
      });
    if (pending.id !== before.pending?.id || before.pending.run) ask('awaiting-approval');
    else if ((pending.approvedBy?.length ?? 0) > (before.pending.approvedBy?.length ?? 0)) ask('partly-approved');
  }
  if (interruption && interruption.journal !== before.interruption?.journal) {
    const addresses = interruption.doubt.first;
    tell('interrupted', `${name} was interrupted. Run: tempeh recover ${name}`, { addresses });
  }
  if (failure && failure.message !== before.failure?.message) {
    tell('failed', `An operation on ${name} failed. Run: tempeh logs ${name}`);
  } else if (check?.error && !before.check?.error) {
    tell('failed', `A refresh of ${name} failed. Run: tempeh logs ${name}`);
  }
  if (after.warnedOf && after.warnedOf !== before.warnedOf) {
    tell('expiring', `${name} will be destroyed at ${after.warnedOf}. To keep it, run: tempeh set ${name} --ttl 24h`);
  }
  return notices;
}

const awaited = (approvals: Approvals | undefined) => (approvals?.missing ? describeMissing(approvals) : 'approval');

export function sweepNotice({ schedule, sweep }: { schedule: string; sweep: string }, at: string): Notice {
  const text = `A sweep of the schedule ${schedule} failed, or met a damaged record. Run: tempeh schedule list`;
  return {
    id: `${schedule}.${sweep}.sweep-failed`,
    event: 'sweep-failed',
    instance: '',
    schedule,
    labels: {},
    at,
    text,
  };
}

/** A run tells of each round that awaits approval, of a rollback as it begins, and once of its end. */
export function runNotice(
  { id, kind }: Pick<Run, 'id' | 'kind'>,
  { phase, round }: RunProgress,
  result: RunResult | undefined,
  at: string,
  approvals?: Approvals,
): Notice {
  const status = result?.ending ?? phase;
  const [event, words]: [RunNoticeEvent, string] = result
    ? [status === 'stopped' ? 'run-stopped' : 'run-ended', `has ended: ${status}. Run: tempeh rollout status ${id}`]
    : phase === 'rolling-back'
      ? ['run-rolling-back', `has too many failures, and is rolling back. Run: tempeh rollout watch ${id}`]
      : [
          'run-awaiting-approval',
          `awaits ${awaited(approvals)}. See \`tempeh rollout status ${id}\`, then run: tempeh rollout approve ${id}`,
        ];
  const text = `The ${kind} run ${id} ${words}`;
  return {
    id: `${id}.${round}.${event}`,
    event,
    instance: '',
    labels: {},
    at,
    text,
    run: { id, kind, status },
    ...(approvals && { approvals }),
  };
}
