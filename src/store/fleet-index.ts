import { createHash } from 'node:crypto';
import { TempehError } from '../model/errors.js';
import { groupBy } from '../model/lists.js';
import { each, STATES_AT_ONCE } from './each.js';
import type { Store } from './store.js';

/** A release that gives an entry another meaning takes the next number, and gc removes the old folder. */
const FOLDER = 'cache/index/1/';
const PER_PART = 2000;
/** For fewer instances than this, reading each is about as cheap as reading the index, or writing it. */
const WORTH_IT_FROM = 16;
/** In a large fleet something is always changing, and every write takes a whole part. */
const STALE_ONE_IN = 500;

type Entry<T> = [name: string, stamp: string, value: T];

interface Source<T> {
  /** By name, a text that changes whenever that instance's value may have. */
  stamps: Map<string, string>;
  /** These are all the instances, so the index may forget any other. */
  whole?: boolean;
  read(name: string): Promise<T>;
  /** Whether a value may be kept. Damage may be mended with no change to a stamp. */
  lasts?(value: T): boolean;
  atOnce?: number;
  /** Leave the index as it is, however stale. */
  readOnly?: boolean | undefined;
}

/**
 * One value for each instance, from a few objects in place of a read or more for each. It is a cache: an entry counts only
 * while its stamp holds, so an index that is lost, stale or damaged gives the same answers more slowly.
 */
export async function throughIndex<T>(store: Store, kind: string, source: Source<T>): Promise<Map<string, T>> {
  const { stamps, whole, read, lasts = () => true, atOnce, readOnly } = source;
  const folder = `${FOLDER}${kind}/`;
  const entries = new Map<string, Entry<T>>();
  const holds = ([name, stamp]: Entry<T>) => (stamps.has(name) ? stamps.get(name) === stamp : !whole);
  const takeIn = (known: Iterable<Entry<T>>) => {
    for (const entry of known) if (holds(entry)) entries.set(entry[0], entry);
    return [...stamps].filter(([name]) => !entries.has(name));
  };
  let unknown = takeIn((store.index?.entries.get(kind)?.values() ?? []) as Iterable<Entry<T>>);
  const worthIt = Math.max(WORTH_IT_FROM, stamps.size / STALE_ONE_IN);
  const parts = unknown.length < worthIt ? new Map<string, Entry<T>[]>() : await readParts<T>(store, folder);
  if (parts.size > 0) unknown = takeIn([...parts.values()].flat());

  const fresh = await each(
    unknown,
    async ([name, stamp]): Promise<Entry<T>> => [name, stamp, await read(name)],
    atOnce,
  );
  const values = new Map([...entries.values(), ...fresh].map(([name, , value]) => [name, value]));
  const lasting = fresh.filter(([, , value]) => lasts(value));
  for (const entry of lasting) entries.set(entry[0], entry);
  store.index?.entries.set(kind, entries);
  if (!readOnly && lasting.length >= worthIt)
    await writeParts(store, folder, parts, [...entries.values()]).catch(unlessKnown);
  return new Map([...stamps.keys()].map((name) => [name, values.get(name) as T]));
}

async function readParts<T>(store: Store, folder: string): Promise<Map<string, Entry<T>[]>> {
  const readPart = async ({ key }: { key: string }) =>
    [key, (await store.getJson<Entry<T>[]>(key).catch(unlessKnown)) ?? []] as const;
  return new Map(await each(await store.list(folder), readPart, STATES_AT_ONCE));
}

/** Writers may race, since every entry vouches for itself. */
async function writeParts<T>(store: Store, folder: string, old: Map<string, Entry<T>[]>, entries: Entry<T>[]) {
  const count = 2 ** Math.ceil(Math.log2(Math.ceil(entries.length / PER_PART)));
  const keyOf = ([name]: Entry<T>) => folder + (createHash('sha256').update(name).digest().readUInt32BE() % count);
  const parts = new Map(groupBy(entries, keyOf).map((part) => [keyOf(part[0]), part]));
  const differing = [...parts].filter(([key, part]) => {
    const stored = new Set(old.get(key));
    return part.length !== stored.size || part.some((entry) => !stored.has(entry));
  });
  await each(differing, ([key, part]) => store.putJson(key, part), STATES_AT_ONCE);
  await each(old.keys(), async (key) => parts.has(key) || store.delete(key));
}

/** A reader may lack the right to write, and a part may be damaged. */
function unlessKnown(error: unknown): undefined {
  if (!(error instanceof TempehError)) throw error;
}
