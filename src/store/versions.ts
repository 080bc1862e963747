import { TempehError } from '../model/errors.js';
import type { StateVersion } from '../model/record.js';
import { keys, numbered } from './layout.js';
import type { Store } from './store.js';

export function readVersion(store: Store, name: string, version: number): Promise<StateVersion | undefined> {
  return store.getJson<StateVersion>(numbered(keys.versions(name), version));
}

/** Oldest first. */
export async function listVersions(store: Store, name: string, after = 0): Promise<StateVersion[]> {
  const folder = keys.versions(name);
  const versions: StateVersion[] = [];
  for (const { key } of await store.list(folder, { after: numbered(folder, after) })) {
    const version = await store.getJson<StateVersion>(key);
    if (version) versions.push(version);
  }
  return versions;
}

/** Adds a version under its number, once. Returns what the store then holds, which a retry may have put there. */
export async function addVersion(store: Store, name: string, version: StateVersion): Promise<StateVersion> {
  if (await store.createJson(numbered(keys.versions(name), version.version), version)) return version;
  const existing = await readVersion(store, name, version.version);
  if (existing?.operation === version.operation && existing.state.digest === version.state.digest) return existing;
  throw new TempehError(
    'refused',
    `The store already has another state version ${version.version} of ${name}, so two Temporal servers seem to ` +
      `run it. Stop one. The state that was not committed is kept as blob ${version.state.blob}.`,
  );
}
