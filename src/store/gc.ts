import { formatDuration, parseDuration } from '../model/duration.js';
import { isBlobId } from '../model/names.js';
import type { StateVersion } from '../model/record.js';
import type { BlobId } from '../model/spec.js';
import { AUDIT } from './audit.js';
import type { BlobEntry } from './blobs.js';
import { each, STATES_AT_ONCE } from './each.js';
import { type Expired, findExpired } from './gc-expired.js';
import { decodeJson, isEncodedJson } from './json.js';
import { LINKS } from './key-links.js';
import { lastSegment } from './layout.js';
import { requireAllRecords } from './records.js';
import { blobKey, MARKER, type Store, TRASH } from './store.js';

const DEFAULT_RETENTION = '30d';
/** Long enough for whoever took up a blob while it was being trashed to have stored a reference to it. */
const TRASH_MS = 24 * 3_600_000;
/** A false match only keeps a blob. Escapes such as `\u000a` can put hex digits before an id, but never after. */
const REFERENCE = /[0-9a-f]{32}(?![0-9a-f])/g;
/** The audit trail is kept whole, and refers to no blob. */
const NO_ROOTS = ['blobs/', TRASH, LINKS, MARKER, AUDIT];
const VERSION = /^instances\/[^/]+\/versions\//;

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
export async function collectGarbage(store: Store, options: GcOptions = {}): Promise<GcReport> {
  const retentionMs = parseDuration(options.retention ?? DEFAULT_RETENTION, 'retention');
  const now = Date.now();
  const cutoffMs = now - retentionMs;
  // In this order, a blob that a rival run moves meanwhile is either seen in place or seen as newly trashed.
  const everything = await store.list('');
  const blobs = byId(everything.filter(({ key }) => key.startsWith('blobs/')));
  const trash = byId(await store.list(TRASH));
  const records = await requireAllRecords(store);
  const others = everything.filter(({ key }) => !NO_ROOTS.some((top) => key.startsWith(top)));

  const expired = await findExpired(store, others, records, cutoffMs);
  const going = new Set(expired.flatMap(({ entries }) => entries));
  const roots = others.filter((entry) => !going.has(entry) && !entry.key.startsWith('cache/'));
  const recent = [...blobs].flatMap(([id, { modifiedMs }]) => (modifiedMs >= cutoffMs ? [id] : []));
  const exists = (id: BlobId) => blobs.has(id) || trash.has(id);
  const needed = await findNeeded(store, roots, JSON.stringify([records, recent]), exists);

  // Until an operation ends, its workflow may hold the only reference to a blob.
  const busySince = records.reduce((at, { running }) => Math.min(at, running ? Date.parse(running.since) : at), now);
  const toTrash = [...blobs].filter(([id]) => !needed.has(id));
  const onlyInTrash = [...trash].filter(([id]) => !blobs.has(id));
  const toRestore = onlyInTrash.filter(([id]) => needed.has(id));
  const toPurge = onlyInTrash.filter(([id, { modifiedMs }]) => !needed.has(id) && modifiedMs < busySince - TRASH_MS);

  if (!options.dryRun) {
    // The trash keeps its copy. Removing that could race with a rival run that is trashing the blob again.
    await each(toRestore, ([id]) => copy(store, TRASH + id, blobKey(id)));
    await each(expired, async ({ entries }) => {
      for (const { key } of entries) await store.delete(key);
    });
    await each(
      toTrash,
      async ([id]) => (await copy(store, blobKey(id), TRASH + id)) && store.delete(blobKey(id)),
      STATES_AT_ONCE,
    );
    await each(toPurge, ([id]) => store.delete(TRASH + id));
  }

  const ofBlobs = (some: [BlobId, BlobEntry][]) => amountOf(some.map(([, entry]) => [entry]));
  const ofKind = (kind: Expired['kind']) =>
    amountOf(expired.flatMap((one) => (one.kind === kind ? [one.entries] : [])));
  return {
    dryRun: Boolean(options.dryRun),
    retention: formatDuration(retentionMs),
    removed: {
      operations: ofKind('operations'),
      journals: ofKind('journals'),
      fleetRuns: ofKind('fleetRuns'),
      cacheEntries: ofKind('cacheEntries'),
      blobs: ofBlobs(toPurge),
    },
    trashed: ofBlobs(toTrash),
    restored: ofBlobs(toRestore),
  };
}

/** Every blob whose id appears in `text`, in a root, or in a JSON blob reached from those. It knows no schema. */
async function findNeeded(store: Store, roots: BlobEntry[], text: string, exists: (id: BlobId) => boolean) {
  const needed = new Set<BlobId>();
  const states = new Set<BlobId>();
  const unread: BlobId[] = [];
  const scan = (content: string) => {
    for (const [id] of content.matchAll(REFERENCE)) {
      if (needed.has(id) || !exists(id)) continue;
      needed.add(id);
      unread.push(id);
    }
  };
  scan(text);
  await each(roots, async ({ key }) => {
    const bytes = await store.get(key);
    if (bytes) scan(Buffer.from(bytes).toString('latin1'));
    if (bytes && VERSION.test(key)) states.add(decodeJson<StateVersion>(key, bytes).state.blob);
  });
  while (unread.length > 0) {
    // States are most of a store, and refer to nothing.
    const batch = unread.splice(0).filter((id) => !states.has(id));
    await each(batch, async (id) => {
      const bytes = await store.getBlob(id);
      if (isEncodedJson(bytes)) scan(Buffer.from(bytes).toString('latin1'));
    });
  }
  return needed;
}

async function copy(store: Store, from: string, to: string): Promise<boolean> {
  const bytes = await store.get(from);
  if (bytes) await store.put(to, bytes);
  return bytes !== undefined;
}

function byId(entries: BlobEntry[]): Map<BlobId, BlobEntry> {
  return new Map(entries.map((entry) => [lastSegment(entry.key), entry] as const).filter(([id]) => isBlobId(id)));
}

function amountOf(groups: BlobEntry[][]): Amount {
  return { count: groups.length, bytes: groups.flat().reduce((sum, { size }) => sum + size, 0) };
}
