import { formatDuration, parseDuration } from '../model/duration.js';
import { isBlobId } from '../model/names.js';
import type { BlobId } from '../model/spec.js';
import { AUDIT } from './audit.js';
import { type BlobEntry, byKey } from './blobs.js';
import { each, STATES_AT_ONCE } from './each.js';
import { findExpired } from './gc-expired.js';
import { NeededBlobs } from './gc-needed.js';
import { IdFilter } from './id-filter.js';
import { LINKS } from './key-links.js';
import { keys, lastSegment } from './layout.js';
import { requireAllRecords } from './records.js';
import { SESSIONS } from './sessions.js';
import { blobKey, MARKER, type Store, TRASH } from './store.js';
import { TOKENS } from './tokens.js';

const DEFAULT_RETENTION = '30d';
/** Long enough for whoever took up a blob while it was being trashed to have stored a reference to it. */
const TRASH_MS = 24 * 3_600_000;
const BLOBS = 'blobs/';
/** Records are read through the index. The audit trail and tokens are kept whole, and refer to no blob. */
const NO_ROOTS = [BLOBS, TRASH, LINKS, MARKER, keys.records, AUDIT, TOKENS];
/** Each of these is listed and dealt with by itself, so that no step holds every key of the store. */
const PART = /^(?:instances|fleet)\/[^/]+\//;

const isDisposable = ({ key }: BlobEntry) => key.startsWith('cache/') || key.startsWith(SESSIONS);

export interface GcOptions {
  /** Nothing younger than this goes. `30d` by default. */
  retention?: string | undefined;
  /** Report, and change nothing. */
  dryRun?: boolean | undefined;
}

export interface Amount {
  count: number;
  bytes: number;
}

export interface GcReport {
  dryRun: boolean;
  retention: string;
  /** Gone for good. `blobs` had been in the trash for a day. */
  removed: Record<'operations' | 'journals' | 'fleetRuns' | 'cacheEntries' | 'blobs', Amount>;
  /** Blobs that nothing refers to. They stay readable until a run a day or more later removes them. */
  trashed: Amount;
  /** Blobs in the trash that something has come to refer to. */
  restored: Amount;
}

/**
 * Removes what nothing needs. It reads all before it changes anything, so what it cannot read stops it.
 * A writer may take up an old blob at any moment, so blobs go in two steps, and reads fall back to the trash.
 */
export async function collectGarbage(store: Store, { retention, dryRun = false }: GcOptions = {}): Promise<GcReport> {
  const retentionMs = parseDuration(retention ?? DEFAULT_RETENTION, 'retention');
  const now = Date.now();
  const cutoffMs = now - retentionMs;
  const { existing, inPlace, parts, others } = await survey(store);
  const records = new Map((await requireAllRecords(store)).map((record) => [record.name, record]));
  const entriesOf = (part: string | undefined) => (part ? store.list(part) : Promise.resolve(others));

  const needed = new NeededBlobs(store, existing);
  const markPart = async (part: string | undefined) => {
    const entries = await entriesOf(part);
    const going = new Set((await findExpired(store, entries, records, cutoffMs)).flatMap((one) => one.entries));
    await needed.mark(entries.filter((entry) => !going.has(entry) && !isDisposable(entry)));
    return going.size > 0 ? [part] : [];
  };
  const withExpired = [...(await each(parts, markPart, STATES_AT_ONCE)), await markPart(undefined)].flat();
  await each(records.values(), (record) => needed.mark([], JSON.stringify(record)));
  for await (const blobs of pagesOf(store, BLOBS))
    await needed.mark([], blobs.flatMap(({ id, modifiedMs }) => (modifiedMs >= cutoffMs ? id : [])).join());

  const none = (): Amount => ({ count: 0, bytes: 0 });
  const removed = { operations: none(), journals: none(), fleetRuns: none(), cacheEntries: none(), blobs: none() };
  const report = { dryRun, retention: formatDuration(retentionMs), removed, trashed: none(), restored: none() };
  const perform = async (amount: Amount, entries: BlobEntry[], change: () => Promise<unknown>) => {
    amount.count += 1;
    amount.bytes += entries.reduce((sum, { size }) => sum + size, 0);
    if (!dryRun) await change();
  };

  // Until an operation ends, its workflow may hold the only reference to a blob.
  const busySince = [...records.values()].reduce(
    (at, { running }) => Math.min(at, running ? Date.parse(running.since) : at),
    now,
  );
  const emptyTrash = async (entry: Blob) => {
    const { id, key, modifiedMs } = entry;
    if (needed.has(id)) {
      // The trash keeps its copy. Removing that could race with a rival run that is trashing the blob again.
      if (!(await store.blobs.get(blobKey(id))))
        await perform(report.restored, [entry], () => copy(store, key, blobKey(id)));
    } else if (!inPlace.has(id) && modifiedMs < busySince - TRASH_MS)
      await perform(removed.blobs, [entry], () => store.delete(key));
  };
  for await (const trash of pagesOf(store, TRASH)) await each(trash, emptyTrash, STATES_AT_ONCE);

  const removeExpired = async (part: string | undefined) =>
    each(await findExpired(store, await entriesOf(part), records, cutoffMs), ({ kind, entries }) =>
      perform(removed[kind], entries, async () => {
        for (const { key } of entries) await store.delete(key);
      }),
    );
  await each(withExpired, removeExpired, STATES_AT_ONCE);

  const trashIfUnneeded = async (entry: Blob) => {
    const { id, key, modifiedMs } = entry;
    if (needed.has(id) || modifiedMs >= cutoffMs) return;
    await perform(report.trashed, [entry], async () => (await copy(store, key, TRASH + id)) && store.delete(key));
  };
  for await (const blobs of pagesOf(store, BLOBS)) await each(blobs, trashIfUnneeded, STATES_AT_ONCE);
  return report;
}

/** The ids of all blobs, the folders of instances and runs, and the few keys that lie outside all of those. */
async function survey(store: Store) {
  const [inPlace, inTrash, parts, others] = [new IdFilter(), new IdFilter(), new Set<string>(), [] as BlobEntry[]];
  // In this order, a blob that a rival run moves meanwhile is either seen in place or seen as newly trashed.
  for await (const page of store.blobs.walk('')) {
    for (const entry of page) {
      const { key } = entry;
      const part = PART.exec(key)?.[0];
      if (part) parts.add(part);
      else if (key.startsWith(BLOBS) && isBlobId(lastSegment(key))) inPlace.add(lastSegment(key));
      else if (!NO_ROOTS.some((top) => key.startsWith(top))) others.push(entry);
    }
  }
  for await (const trash of pagesOf(store, TRASH)) for (const { id } of trash) inTrash.add(id);
  const existing = { has: (id: BlobId) => inPlace.has(id) || inTrash.has(id) };
  return { existing, inPlace, parts, others: others.sort(byKey) };
}

type Blob = BlobEntry & { id: BlobId };

async function* pagesOf(store: Store, folder: string): AsyncGenerator<Blob[]> {
  for await (const page of store.blobs.walk(folder))
    yield page.map((entry) => ({ ...entry, id: lastSegment(entry.key) })).filter(({ id }) => isBlobId(id));
}

async function copy(store: Store, from: string, to: string): Promise<boolean> {
  const bytes = await store.get(from);
  if (bytes) await store.put(to, bytes);
  return bytes !== undefined;
}
