import { isInScope } from '../../model/names.js';
import type { InstanceRecord } from '../../model/record.js';
import { unknownInstance } from '../../model/rules.js';
import { readRecord } from '../../store/records.js';
import type { Session } from '../session.js';

/**
 * The record of a name that an adoption acts on. A server has allowed that, but someone else may have taken the name
 * since, and then this throws.
 */
export async function recordInScope({ store, bounds }: Session, name: string): Promise<InstanceRecord | undefined> {
  const record = await readRecord(store, name);
  if (record && record.life !== 'unborn' && !isInScope(record.settings.labels, bounds?.within))
    throw unknownInstance(name);
  return record;
}
