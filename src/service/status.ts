import { approvalsOf } from '../model/approvals.js';
import { type Drift, describeCounts } from '../model/changes.js';
import type { DoubtReport } from '../model/doubt.js';
import { NewerFormat, TempehError, unlessDamaged } from '../model/errors.js';
import { shownSettings } from '../model/instance-settings.js';
import type { SavedPlan } from '../model/pinned-spec.js';
import { obstacleInRecord, servesRecord } from '../model/quick-check.js';
import { type InstanceRecord, newRecord, unseenDoubts } from '../model/record.js';
import { Secrets } from '../model/secrets.js';
import type { BlobId } from '../model/spec.js';
import { nextStep, statusOf } from '../model/status.js';
import { maskDoubts, NOTHING_UNSETTLED, shownDoubts, type Unsettled } from '../model/unsettled.js';
import { Journal } from '../store/journal.js';
import { QuickFiles } from '../store/quick-checks.js';
import type { Damaged } from '../store/records.js';
import type { Store } from '../store/store.js';
import { outOfDate } from './fleet/outputs.js';
import { failingChecksOf } from './reading.js';
import { requireRecord, selectVisible, warnOfDamaged } from './select.js';
import type { Session } from './session.js';
import type { InstanceStatus, InstanceSummary, ListFilter } from './types.js';

/** Without `changed`, it follows from the record alone. `SpecSummaries` gives the part that takes more reading. */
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

export function damagedSummary({ name, error }: Damaged): InstanceSummary {
  const nextStep = error instanceof NewerFormat ? 'upgrade Tempeh' : `tempeh recover ${name}`;
  return { ...summaryOf(newRecord(name, '')), status: 'damaged', nextStep, damage: error.message };
}

export async function instanceStatus({ store, link }: Session, name: string): Promise<InstanceStatus> {
  const record = await unlessDamaged(requireRecord(store, name), (error) => error);
  if (record instanceof TempehError)
    return { ...(await readStatus(store, newRecord(name, store.id))), ...damagedSummary({ name, error: record }) };
  await link.revive(record);
  return readStatus(store, record);
}

/** It reads only records, and the outputs that instances take from each other. */
export async function listInstances(session: Session, filter: ListFilter): Promise<InstanceSummary[]> {
  const { found, damaged } = await findInstances(session, filter);
  const summaries = [...found.map(({ summary }) => summary), ...damaged.map(damagedSummary)];
  return summaries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Those that a filter takes, whatever its `where` says. `damaged` are those that it takes without knowing more. */
export async function findInstances(session: Session, { labels = {}, status, needsAttention }: ListFilter) {
  const { store } = session;
  const { records, damaged, read } = await selectVisible(session, { labels, status });
  const byLabel = Object.keys(labels).length > 0;
  if (byLabel) warnOfDamaged(session, damaged);
  const changed = await outOfDate(store, records, read);
  const found = records
    .map((record) => ({ record, summary: summaryOf(record, changed.get(record.name)) }))
    .filter(({ record, summary }) => !needsAttention || summary.nextStep || record.running?.waitingFor);
  return { found, damaged: !byLabel && (status ?? 'damaged') === 'damaged' ? damaged : [] };
}

async function readStatus(store: Store, record: InstanceRecord): Promise<InstanceStatus> {
  const { name, running, pending, interruption, failure, check, settings } = record;
  const damage: string[] = [];
  const read = async <T>(id: BlobId | undefined) =>
    id === undefined ? undefined : unlessDamaged(store.getJsonBlob<T>(id), ({ message }) => void damage.push(message));
  const readSpec = async () => new (await import('./spec-summary.js')).SpecSummaries(store).of(record);
  const [drift = [], report, plan, unsettled, unwritten, pendingSaved, failingChecks = [], spec] = await Promise.all([
    read<Drift[]>(record.drift?.blob),
    read<DoubtReport>(interruption?.doubt.blob),
    read<SavedPlan>(interruption?.plan.blob),
    read<Unsettled>(unseenDoubts(record)?.blob),
    interruption && new Journal(store, name, interruption.journal).readUnwritten(),
    read<SavedPlan>(pending?.blob).then((saved) => read(saved?.view).then(() => saved)),
    unlessDamaged(failingChecksOf(store, record)),
    unlessDamaged(readSpec(), (error) => error),
  ]);
  // Without its plan's secrets a report cannot be masked. The record has the first addresses, masked already.
  const interrupted = report && plan ? maskDoubts(report.inDoubt, plan.secrets) : [];
  // Doubts are told apart before they are masked, since two secret keys are masked alike.
  const own = new Set(plan && report?.inDoubt.map(({ address }) => address));
  const { doubts: open, secrets } = unsettled ?? NOTHING_UNSETTLED;
  const earlier = shownDoubts({ doubts: open.filter(({ doubt }) => !own.has(doubt.address)), secrets });
  const doubts = [...interrupted, ...earlier];
  const mask = new Secrets(plan?.secrets ?? []);
  const addresses = [...[...own].map((address) => mask.scrubKeys(address)), ...earlier.map(({ address }) => address)];
  const listed = [interruption?.doubt, unseenDoubts(record)].flatMap((listing) => listing?.first ?? []);
  const { warnings } = pendingSaved ?? {};
  const approvals = approvalsOf(record, pending);
  const standing = await new QuickFiles(store, name).standing();
  const quick = servesRecord(standing, record) ? standing : undefined;
  // A check that saves a state has outdated its own note by that.
  const noted = quick ?? (record.head?.origin?.cause === 'check' ? standing : undefined);
  const failed = failure ?? (check?.error ? { at: check.at, message: check.error } : undefined);
  const allDamage = new Set([...damage, ...(spec instanceof TempehError ? [spec.message] : [])]);
  return {
    ...summaryOf(record, (await outOfDate(store, [record])).get(name)),
    ...(allDamage.size > 0 && { damage: [...allDamage].join(' ') }),
    spec: spec instanceof TempehError ? null : spec,
    inDoubt: damage.length > 0 || report?.unknown ? [...new Set(listed)] : addresses,
    doubts,
    drift,
    failingChecks,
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
      ? {
          id: pending.id,
          by: pending.by,
          at: pending.at,
          summary: describeCounts(pending.counts),
          ...(warnings && { warnings }),
          ...(approvals && { approvals }),
        }
      : null,
    interruption: interruption
      ? { at: interruption.at, reason: interruption.reason, doubts: interrupted, lateReport: Boolean(unwritten) }
      : null,
    failure: failed ? { at: failed.at, message: failed.message } : null,
    lastGoodCheck: [check?.lastGoodAt, quick?.lastCleanAt].filter(Boolean).sort().at(-1) ?? null,
    lastFullCheck: check?.lastGoodAt ?? null,
    noQuickCheck: obstacleInRecord(record) ?? noted?.obstacle ?? null,
    checkedOutBy: record.checkout?.by ?? null,
    partial: record.head?.partial ?? false,
    ...shownSettings(settings),
  };
}
