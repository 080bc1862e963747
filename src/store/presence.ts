import { hostname } from 'node:os';
import { unlessDamaged } from '../model/errors.js';
import type { Settings } from '../model/settings.js';
import { keyOf } from './keys.js';
import { findKeys } from './open.js';
import type { Store } from './store.js';

export const WORKERS = 'workers/';
export const ANNOUNCE_MS = 60_000;
/** A worker that has missed this many announcements is taken for dead. */
const MISSED = 5;

/** What a standing worker says of itself in the store. */
export interface Presence {
  host: string;
  home: string;
  /** The keys that it would still have after a restart, for a rotation. */
  keyIds: string[];
  keyFile?: string | undefined;
  /** Whether it runs modules in a sandbox. Release 0.1.0 has none, and does not say. */
  sandboxed?: boolean | undefined;
}

/** Names a file among all hosts. */
export const placeOf = (file: string): string => `${hostname()}:${file}`;

export async function announce(store: Store, settings: Settings, host: string, sandboxed = false): Promise<void> {
  const { keys, keyFile } = await findKeys(settings);
  const keyIds = keys.map((key) => keyOf(key).id);
  const presence: Presence = {
    host,
    home: placeOf(settings.home),
    keyIds,
    keyFile: keyFile && placeOf(keyFile),
    sandboxed,
  };
  await store.putJson(WORKERS + host, presence);
}

async function recentKeys(store: Store): Promise<string[]> {
  const recent = (await store.list(WORKERS)).filter(({ modifiedMs }) => Date.now() - modifiedMs < MISSED * ANNOUNCE_MS);
  return recent.map(({ key }) => key);
}

export async function presentWorkers(store: Store): Promise<Presence[]> {
  const found = await Promise.all((await recentKeys(store)).map((key) => unlessDamaged(store.getJson<Presence>(key))));
  return found.filter((presence) => presence !== undefined);
}

/** The hosts of the present workers that are not known to have a sandbox. One whose note is damaged is among them. */
export async function unsandboxedWorkers(store: Store): Promise<string[]> {
  const lacking = async (key: string) => {
    const presence = await unlessDamaged(store.getJson<Presence>(key), () => ({ sandboxed: false }));
    return presence && presence.sandboxed !== true ? [key.slice(WORKERS.length)] : [];
  };
  return (await Promise.all((await recentKeys(store)).map(lacking))).flat();
}

/** The standing workers that have served this store lately, apart from this home's own. */
export async function workersElsewhere(store: Store, { home }: Settings): Promise<string[]> {
  return (await presentWorkers(store)).filter((worker) => worker.home !== placeOf(home)).map(({ host }) => host);
}
