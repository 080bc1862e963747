import type { Settings } from '../model/settings.js';
import { ANNOUNCE_MS, announce, WORKERS } from '../store/presence.js';
import type { Store } from '../store/store.js';

/** Keeps telling the store which keys this worker has, for a rotation, and whether it has a sandbox. Returns the way to stop. */
export async function stayPresent(
  store: Store,
  settings: Settings,
  host: string,
  sandboxed: boolean,
): Promise<() => Promise<void>> {
  await announce(store, settings, host, sandboxed);
  let last = Promise.resolve();
  const timer = setInterval(() => {
    last = announce(store, settings, host, sandboxed).catch(() => undefined);
  }, ANNOUNCE_MS).unref();
  return async () => {
    clearInterval(timer);
    await last;
    await store.delete(WORKERS + host).catch(() => undefined);
  };
}
