import { REVIEW_MS } from '../model/fleet/run.js';
import { isFinal, type JournalRecord } from '../model/journal.js';
import type { InstanceRecord } from '../model/record.js';
import type { BlobEntry } from './blobs.js';
import { each } from './each.js';
import { lastSegment } from './layout.js';
import { WORKERS } from './presence.js';
import { REVIEWS } from './reviews.js';
import { REVIEW_MARK } from './run-folder.js';
import { isSpentSession } from './sessions.js';
import type { Store } from './store.js';

/** Keys that go together. The last goes last, since it is what lets a run that was cut off find the rest again. */
export interface Expired {
  kind: 'operations' | 'journals' | 'fleetRuns' | 'cacheEntries';
  entries: BlobEntry[];
}

const FOLDER = /^(instances\/[^/]+\/(operations|journals)\/[^/]+|fleet\/[^/]+)\//;

/** Finds what has outlived the retention, apart from blobs. Whatever it does not know is kept. */
export async function findExpired(
  store: Store,
  entries: BlobEntry[],
  byName: Map<string, InstanceRecord>,
  cutoffMs: number,
): Promise<Expired[]> {
  const isOld = ({ modifiedMs }: BlobEntry) => modifiedMs < cutoffMs;
  // A review is kept while it can serve, however short the retention.
  const canServe = ({ modifiedMs }: BlobEntry) => modifiedMs > Date.now() - REVIEW_MS;
  const expired: Expired[] = [];
  const folders = new Map<string, BlobEntry[]>();
  for (const entry of entries) {
    const folder = FOLDER.exec(entry.key)?.[0];
    if (folder) folders.get(folder)?.push(entry) ?? folders.set(folder, [entry]);
    else if ((entry.key.startsWith('cache/') || entry.key.startsWith(WORKERS)) && isOld(entry)) {
      expired.push({ kind: 'cacheEntries', entries: [entry] });
    } else if ((entry.key.startsWith(REVIEWS) && isOld(entry) && !canServe(entry)) || isSpentSession(entry.key)) {
      expired.push({ kind: 'cacheEntries', entries: [entry] });
    }
  }

  await each(folders, async ([folder, held]) => {
    if (!held.every(isOld) || held.some((entry) => entry.key === folder + REVIEW_MARK && canServe(entry))) return;
    const [top, name = '', kind, id = ''] = folder.split('/');
    const result = held.filter(({ key }) => key === `${folder}result`);
    const resultLast = [...held.filter((entry) => !result.includes(entry)), ...result];
    if (top === 'fleet') return void (result.length > 0 && expired.push({ kind: 'fleetRuns', entries: resultLast }));

    const record = byName.get(name);
    if (record?.running || record?.interruption) return;
    if (kind === 'journals') {
      const spent = await spentPartOf(store, held);
      if (spent.length > 0) expired.push({ kind, entries: spent });
    } else if (id !== record?.lastOperation && id !== record?.failure?.operation) {
      expired.push({ kind: 'operations', entries: resultLast });
    }
  });
  return expired;
}

async function spentPartOf(store: Store, journal: BlobEntry[]): Promise<BlobEntry[]> {
  const last = journal.findLast(({ key }) => /^\d+$/.test(lastSegment(key)));
  const record = last && (await store.getJson<JournalRecord>(last.key));
  if (!last || !record || !isFinal(record)) return [];
  const rest = journal.filter((entry) => entry !== last);
  // A seal stays for good: it is what fences a supervisor that wakes up, however late.
  return record.kind === 'seal' ? rest : [...rest, last];
}
