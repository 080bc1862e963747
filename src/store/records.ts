import { TempehError } from '../model/errors.js';
import { type InstanceRecord, RECORD_FORMAT } from '../model/record.js';
import { keys, lastSegment, numbered } from './layout.js';
import type { Store } from './store.js';

const READS_AT_ONCE = 32;

export async function readRecord(store: Store, name: string): Promise<InstanceRecord | undefined> {
  // A save removes the revision before it, possibly between this listing and the read.
  for (;;) {
    const latest = (await store.list(keys.recordsOf(name))).at(-1);
    if (!latest) return undefined;
    const record = await readRevision(store, latest.key);
    if (record) return record;
  }
}

export async function listRecords(store: Store): Promise<InstanceRecord[]> {
  const latest = [...new Map((await store.list(keys.records)).map(({ key }) => [key.split('/')[1] as string, key]))];
  const records: (InstanceRecord | undefined)[] = [];
  for (let first = 0; first < latest.length; first += READS_AT_ONCE) {
    const batch = latest.slice(first, first + READS_AT_ONCE);
    const read = batch.map(async ([name, key]) => (await readRevision(store, key)) ?? readRecord(store, name));
    records.push(...(await Promise.all(read)));
  }
  return records.filter((record) => record !== undefined).sort((a, b) => (a.name < b.name ? -1 : 1));
}

async function readRevision(store: Store, key: string): Promise<InstanceRecord | undefined> {
  const record = await store.getJson<InstanceRecord>(key);
  if (record && record.format > RECORD_FORMAT) {
    throw new TempehError('damaged', `The record of ${record.name} has a newer format. Upgrade Tempeh.`);
  }
  return record;
}

/** Stores a revision and drops the earlier ones. An instance that is unborn and idle leaves no record. */
export async function writeRecord(store: Store, record: InstanceRecord): Promise<void> {
  const folder = keys.recordsOf(record.name);
  const key = numbered(folder, record.revision);
  // A workflow task that is run again may reach other content for the same revision, and its latest word counts.
  if (record.life !== 'unborn' || record.running) await store.putJson(key, record);
  for (const old of await store.list(folder)) if (old.key < key) await store.delete(old.key);
}

export async function linkDependant(store: Store, dependant: string, upstreams: string[]): Promise<void> {
  await Promise.all(upstreams.map((upstream) => store.createJson(keys.dependants(upstream) + dependant, {})));
}

/** The instances that depend on `name` and still have resources, or are making some. Stale links are ignored. */
export async function liveDependants(store: Store, name: string): Promise<string[]> {
  const live: string[] = [];
  for (const { key } of await store.list(keys.dependants(name))) {
    const record = await readRecord(store, lastSegment(key));
    const lives = record?.life === 'live' || record?.running?.supervised || record?.interruption;
    if (lives && record?.settings.dependsOn?.includes(name)) live.push(record.name);
  }
  return live;
}
