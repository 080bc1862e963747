import { type Drift, describeCounts } from '../model/changes.js';
import type { DoubtReport } from '../model/doubt.js';
import { formatDuration } from '../model/duration.js';
import { invalid } from '../model/errors.js';
import { DEFAULT_TIMEOUT_MS } from '../model/instance-settings.js';
import { checkLabel, matchesLabels, quoted } from '../model/names.js';
import type { InstanceRecord } from '../model/record.js';
import { nextStep, STATUSES, type Status, statusOf } from '../model/status.js';
import { Journal } from '../store/journal.js';
import { listRecords } from '../store/records.js';
import type { Store } from '../store/store.js';
import { outOfDate } from './fleet/outputs.js';
import type { InstanceStatus, InstanceSummary } from './types.js';

export interface ListFilter {
  labels?: Record<string, string> | undefined;
  status?: Status | undefined;
  needsAttention?: boolean | undefined;
}

export function summaryOf(record: InstanceRecord, changed: string[] = []): InstanceSummary {
  return {
    name: record.name,
    status: statusOf(record),
    stateVersion: record.head?.version ?? null,
    module: record.module ?? record.lastPlan?.module ?? null,
    labels: record.settings.labels,
    outOfDate: changed,
    nextStep: nextStep(record) ?? (changed.length > 0 && !record.running ? 'tempeh up' : null),
  };
}

export async function listInstances(
  store: Store,
  { labels = {}, status, needsAttention }: ListFilter,
): Promise<InstanceSummary[]> {
  for (const [key, value] of Object.entries(labels)) checkLabel(key, value);
  if (status !== undefined && !STATUSES.includes(status))
    throw invalid(`${quoted(status)} is not a status. Use one of ${STATUSES.join(', ')}.`);
  const all = await listRecords(store);
  const records = all.filter(
    (record) => matchesLabels(record.settings.labels, labels) && (!status || statusOf(record) === status),
  );
  const changed = await outOfDate(store, records, all);
  return records.flatMap((record) => {
    const summary = summaryOf(record, changed.get(record.name));
    return !needsAttention || summary.nextStep || record.running?.waitingFor ? [summary] : [];
  });
}

export async function readStatus(store: Store, record: InstanceRecord): Promise<InstanceStatus> {
  const { name, running, pending, interruption, failure, check, settings } = record;
  const [drift, report, aside] = await Promise.all([
    record.drift ? store.getJsonBlob<Drift[]>(record.drift.blob) : [],
    interruption && store.getJsonBlob<DoubtReport>(interruption.doubt.blob),
    interruption && new Journal(store, name, interruption.journal).readAside(),
  ]);
  const doubts = report?.inDoubt ?? [];
  const failed = failure ?? (check?.error ? { at: check.at, message: check.error } : undefined);
  return {
    ...summaryOf(record, (await outOfDate(store, [record])).get(name)),
    inDoubt: [...new Set(doubts.map(({ address }) => address))],
    drift,
    operation: running
      ? {
          id: running.id,
          kind: running.kind,
          by: running.by,
          since: running.since,
          waitingFor: running.waitingFor ?? null,
        }
      : null,
    pendingPlan: pending
      ? { id: pending.id, by: pending.by, at: pending.at, summary: describeCounts(pending.counts) }
      : null,
    interruption: interruption
      ? { at: interruption.at, reason: interruption.reason, doubts, lateReport: Boolean(aside) }
      : null,
    failure: failed ? { at: failed.at, message: failed.message } : null,
    lastGoodCheck: check?.lastGoodAt ?? null,
    checkedOutBy: record.checkout?.by ?? null,
    partial: record.head?.partial ?? false,
    protect: settings.protect ?? false,
    expiresAt: settings.expiry?.at ?? null,
    onDoubt: settings.onDoubt ?? 'wait',
    onDrift: settings.onDrift ?? 'report',
    timeout: formatDuration(settings.timeoutMs ?? DEFAULT_TIMEOUT_MS),
    pool: settings.pool ?? null,
    dependsOn: settings.dependsOn ?? [],
  };
}
