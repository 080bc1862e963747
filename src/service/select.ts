import { invalid } from '../model/errors.js';
import { checkLabel, isInScope, matchesLabels, quoted } from '../model/names.js';
import type { InstanceRecord } from '../model/record.js';
import { unknownInstance } from '../model/rules.js';
import { STATUSES, type Status, statusOf } from '../model/status.js';
import { type Damaged, readRecord, scanRecords } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { Session } from './session.js';

/** An instance is selected if it meets all that is given. */
export interface Selector {
  labels?: Record<string, string> | undefined;
  status?: Status | undefined;
  /** Only those that manage a state. */
  live?: boolean | undefined;
}

export interface Selection {
  /** By name. */
  records: InstanceRecord[];
  /** Nothing is known of these, so no selector can take them or rule them out. */
  damaged: Damaged[];
  /** Every record that was read on the way, which saves reading one again. */
  read: InstanceRecord[];
}

/** The one way to find instances by anything but their names. */
export async function selectInstances(store: Store, { labels = {}, status, live }: Selector = {}): Promise<Selection> {
  for (const [key, value] of Object.entries(labels)) checkLabel(key, value);
  if (status !== undefined && !STATUSES.includes(status))
    throw invalid(`${quoted(status)} is not a status. Use one of ${STATUSES.join(', ')}.`);
  const { records: read, damaged } = await scanRecords(store);
  const records = read.filter(
    (record) =>
      matchesLabels(record.settings.labels, labels) &&
      (!status || statusOf(record) === status) &&
      (!live || record.life === 'live'),
  );
  return { records, damaged, read };
}

/** As `selectInstances`, among those that the caller may see. A damaged record has no labels to be seen by. */
export async function selectVisible({ store, bounds }: Session, selector?: Selector): Promise<Selection> {
  const selection = await selectInstances(store, selector);
  const scope = bounds?.visible;
  if (!scope) return selection;
  const records = selection.records.filter(({ settings }) => isInScope(settings.labels, scope));
  return { ...selection, records, damaged: [] };
}

export function warnOfDamaged({ notice }: Session, damaged: Damaged[]): void {
  for (const { name } of damaged)
    notice(`Warning: ${name} is left out, because its record is damaged. See \`tempeh status ${name}\`.`);
}

/** The instances that a command with `--label` acts on. Throws if there is none. */
export async function requireLive(session: Session, labels: Record<string, string>): Promise<InstanceRecord[]> {
  const { records, damaged } = await selectVisible(session, { labels, live: true });
  warnOfDamaged(session, damaged);
  if (records.length === 0) throw invalid('No live instance has those labels. See `tempeh list`.');
  return records;
}

/** Throws for an instance that the store does not know. */
export async function requireRecord(store: Store, name: string): Promise<InstanceRecord> {
  const record = await readRecord(store, name);
  if (!record) throw unknownInstance(name);
  return record;
}
