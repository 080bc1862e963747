import { DEFAULT_POOL } from '../model/names.js';
import { hasRecording } from '../model/quick-check.js';
import { each } from '../store/each.js';
import { QuickFiles } from '../store/quick-checks.js';
import type { Session } from './session.js';

/** Those that have a recording, and a worker in their pool or else `host`. That worker sees whether it still serves. */
export async function quickCandidates({ store, link }: Session, names: string[], host?: string) {
  const found = await each(names, async (name) => {
    const standing = await new QuickFiles(store, name).standing();
    return standing && hasRecording(standing, Date.now()) ? [{ name, pool: standing.pool }] : [];
  });
  const recorded = found.flat();
  if (recorded.length === 0) return recorded;
  const served = host ? [DEFAULT_POOL] : (await (await link.temporal()).workers()).map(({ pool }) => pool);
  return recorded.filter(({ pool }) => served.includes(pool));
}
