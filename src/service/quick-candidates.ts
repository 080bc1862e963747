import { DEFAULT_POOL } from '../model/names.js';
import { isQuiet, mayCheckQuickly } from '../model/quick-check.js';
import type { InstanceRecord } from '../model/record.js';
import { each } from '../store/each.js';
import { QuickFiles } from '../store/quick-checks.js';
import type { Session } from './session.js';

/** Those that have a recording, and a worker in their pool or else `host`. That worker looks again at their turn. */
export async function quickCandidates({ store, link }: Session, records: InstanceRecord[], host?: string) {
  const found = await each(records.filter(isQuiet), async (record) => {
    const { name, settings } = record;
    const may = mayCheckQuickly(record, await new QuickFiles(store, name).standing(), Date.now());
    return may ? [{ name, pool: settings.pool ?? DEFAULT_POOL }] : [];
  });
  const recorded = found.flat();
  if (recorded.length === 0) return recorded;
  const served = host ? [DEFAULT_POOL] : (await (await link.temporal()).workers()).map(({ pool }) => pool);
  return recorded.filter(({ pool }) => served.includes(pool));
}
