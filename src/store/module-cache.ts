import { keys } from './layout.js';
import type { Store } from './store.js';

/** What was read from a module's HCL, so that an unchanged module is parsed once. Defaults may be secret, so it is encrypted. */
export function parsedModuleCache(store: Store) {
  const keyOf = (key: string) => keys.parsedModule(store.digest(Buffer.from(key)));
  return {
    get: (key: string) => store.getJson<string>(keyOf(key)).catch(() => undefined),
    set: (key: string, value: string) => store.putJson(keyOf(key), value),
  };
}
