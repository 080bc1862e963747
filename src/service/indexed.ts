import { TempehError, unlessDamaged } from '../model/errors.js';
import type { InstanceRecord } from '../model/record.js';
import { STATES_AT_ONCE } from '../store/each.js';
import { throughIndex } from '../store/fleet-index.js';
import type { Store } from '../store/store.js';

/**
 * What `read` gives for each record, by name, or the error where something that it reads is damaged. Its result must be
 * plain JSON, and follow from what `basisOf` gives.
 */
export function readEach<T>(
  store: Store,
  kind: 'search' | 'specs' | 'links',
  records: InstanceRecord[],
  basisOf: (record: InstanceRecord) => unknown[],
  read: (record: InstanceRecord) => Promise<T>,
): Promise<Map<string, T | TempehError>> {
  const byName = new Map(records.map((record) => [record.name, record]));
  return throughIndex(store, kind, {
    stamps: new Map(records.map((record) => [record.name, basisOf(record).join()])),
    read: (name) => unlessDamaged(read(byName.get(name) as InstanceRecord), (error) => error),
    lasts: (value) => !(value instanceof TempehError),
    ...(kind !== 'links' && { atOnce: STATES_AT_ONCE }),
  });
}
