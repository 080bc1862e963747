import { NewerFormat, TempehError, unlessDamaged } from '../model/errors.js';
import { type InstanceRecord, isStored, RECORD_FORMAT } from '../model/record.js';
import type { BlobEntry } from './blobs.js';
import { throughIndex } from './fleet-index.js';
import { keys, lastSegment, numbered } from './layout.js';
import type { Store } from './store.js';

export async function readRecord(store: Store, name: string): Promise<InstanceRecord | undefined> {
  // A save removes the revision before it, possibly between this listing and the read.
  for (;;) {
    const latest = (await store.list(keys.recordsOf(name))).at(-1);
    if (!latest) return undefined;
    const record = await readRevision(store, latest.key);
    if (record) return record;
  }
}

/** Each instance's record as a listing shows it, by name. */
export async function listRecords(store: Store): Promise<Map<string, BlobEntry>> {
  const latest = new Map((await store.list(keys.records)).map((entry) => [entry.key.split('/')[1] as string, entry]));
  return new Map([...latest].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A save takes a new key as a rule. A repair does not, and nor does damage. */
export const stampOf = ({ key, size, modifiedMs, etag }: BlobEntry): string =>
  [lastSegment(key), size, modifiedMs, etag].join();

/** An instance whose record cannot be read. */
export interface Damaged {
  name: string;
  error: TempehError;
}

interface ScanOptions {
  only?: Map<string, BlobEntry>;
  readOnly?: true;
}

/** Callers may share one, so none may change it. */
interface Scan {
  records: InstanceRecord[];
  damaged: Damaged[];
}

/** Every instance by name, or those of `only`. One whose record is damaged does not keep the others from being read. */
export function scanRecords(store: Store, options?: ScanOptions): Promise<Scan> {
  return store.index && !options ? store.index.shareScan(() => scan(store)) : scan(store, options);
}

async function scan(store: Store, { only, readOnly }: ScanOptions = {}): Promise<Scan> {
  const listed = only ?? (await listRecords(store));
  const byName = await throughIndex(store, `records-${RECORD_FORMAT}`, {
    stamps: new Map([...listed].map(([name, entry]) => [name, stampOf(entry)])),
    whole: !only,
    readOnly,
    read(name) {
      const reading = readRevision(store, listed.get(name)?.key as string).then(
        (record) => record ?? readRecord(store, name),
      );
      return unlessDamaged(reading, (error): Damaged => ({ name, error }));
    },
    lasts: (found) => found !== undefined && 'revision' in found,
  });
  const found = [...byName.values()];
  return {
    records: found.flatMap((one) => (one && 'revision' in one ? [one] : [])),
    damaged: found.flatMap((one) => (one && 'error' in one ? [one] : [])),
  };
}

/** For work that would lose something by overlooking an instance. It writes nothing, and throws if any record is damaged. */
export async function requireAllRecords(store: Store): Promise<InstanceRecord[]> {
  const { records, damaged } = await scanRecords(store, { readOnly: true });
  if (damaged[0]) throw damaged[0].error;
  return records;
}

export async function readRevision(store: Store, key: string): Promise<InstanceRecord | undefined> {
  const name = key.split('/')[1];
  const record = await unlessDamaged(store.getJson<InstanceRecord>(key), (error) => {
    if (error instanceof NewerFormat) throw error;
    throw new TempehError(
      'damaged',
      `${error.message} Or run \`tempeh recover ${name}\`, which writes the record anew.`,
    );
  });
  if (record && record.format > RECORD_FORMAT)
    throw new NewerFormat(`The record of ${name} has a newer format. Upgrade Tempeh.`);
  return record;
}

/**
 * Stores a revision and drops the earlier ones. Returns false if the store has moved on, so that of two workflows
 * which start from one revision, as under two Temporals, only one goes on.
 */
export async function writeRecord(store: Store, record: InstanceRecord): Promise<boolean> {
  const folder = keys.recordsOf(record.name);
  const key = numbered(folder, record.revision);
  if (isStored(record) && !(await store.createJson(key, record))) {
    const rival = await unlessDamaged(readRevision(store, key));
    if (!rival || !mayReplace(rival, record)) return false;
    await store.putJson(key, record);
  }
  // A revision is dropped only once there is a later one, so a free key does not prove that it was never taken.
  const others = (await store.list(folder)).filter((entry) => entry.key !== key || !isStored(record));
  if (others.some((entry) => entry.key >= key)) return false;
  for (const old of others) await store.delete(old.key);
  return true;
}

/** A workflow task that is run again may reach other content for one revision. It must not hide a journal or a guard. */
function mayReplace(stored: InstanceRecord, record: InstanceRecord): boolean {
  const journal = stored.running?.supervised?.journal;
  const asGuarded = (record.settings.approvals ?? 0) >= (stored.settings.approvals ?? 0);
  return stored.writer === record.writer && asGuarded && (!journal || journal === record.running?.supervised?.journal);
}

export async function linkDependant(store: Store, dependant: string, upstreams: string[]): Promise<void> {
  await Promise.all(upstreams.map((upstream) => store.createJson(keys.dependants(upstream) + dependant, {})));
}

/** The instances that depend on `name` and still have resources, or are making some. Stale links are ignored. */
export async function liveDependants(store: Store, name: string, most = Infinity): Promise<string[]> {
  const live: string[] = [];
  for (const { key } of await store.list(keys.dependants(name))) {
    if (live.length >= most) break;
    // One whose record cannot be read may well live.
    const record = await unlessDamaged(readRecord(store, lastSegment(key)), () => void live.push(lastSegment(key)));
    const lives = record?.life === 'live' || record?.running?.supervised || record?.interruption;
    if (lives && record?.settings.dependsOn?.includes(name)) live.push(record.name);
  }
  return live;
}
