import { unlessDamaged } from '../model/errors.js';
import type { InstanceRecord, StateVersion } from '../model/record.js';
import { each } from './each.js';
import { keys, numbered } from './layout.js';
import type { Store } from './store.js';

export function readVersion(store: Store, name: string, version: number): Promise<StateVersion | undefined> {
  return store.getJson<StateVersion>(numbered(keys.versions(name), version));
}

/** Oldest first. */
export async function listVersions(store: Store, name: string, after = 0): Promise<StateVersion[]> {
  const folder = keys.versions(name);
  const listed = await store.list(folder, { after: numbered(folder, after) });
  return (await each(listed, ({ key }) => store.getJson<StateVersion>(key))).filter((found) => found !== undefined);
}

/** Newest first, each read only when it is asked for. */
export async function* versionsBack(store: Store, { name, head }: Pick<InstanceRecord, 'name' | 'head'>) {
  for (let number = head?.version ?? 0; number > 0; number -= 1) {
    const version = number === head?.version ? head : await readVersion(store, name, number);
    if (version) yield version;
  }
}

/**
 * Adds a version under its number, once. Returns what the store then holds, which a retry may have put there, or
 * nothing if another state has that number.
 */
export async function addVersion(store: Store, name: string, version: StateVersion): Promise<StateVersion | undefined> {
  if (await store.createJson(numbered(keys.versions(name), version.version), version)) return version;
  const existing = await unlessDamaged(readVersion(store, name, version.version));
  const same = existing?.operation === version.operation && existing.state.digest === version.state.digest;
  return same ? existing : undefined;
}
