import { store } from './proxies.js';

/** Answers with the store of whichever worker runs it, so that a new worker can compare its own before it polls. */
export async function whichStore(): Promise<{ id: string; location: string }> {
  return store.describeStore();
}
