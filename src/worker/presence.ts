import type { Settings } from '../model/settings.js';
import { ANNOUNCE_MS, announce, WORKERS } from '../store/presence.js';
import type { Store } from '../store/store.js';

/** Keeps telling the store which keys this worker has, so that a rotation waits for it. Returns the way to stop. */
export async function stayPresent(store: Store, settings: Settings, host: string): Promise<() => Promise<void>> {
  await announce(store, settings, host);
  let last = Promise.resolve();
  const timer = setInterval(() => {
    last = announce(store, settings, host).catch(() => undefined);
  }, ANNOUNCE_MS).unref();
  return async () => {
    clearInterval(timer);
    await last;
    await store.delete(WORKERS + host).catch(() => undefined);
  };
}
