import type { FailingCheck } from '../model/changes.js';
import { type Listing, listing } from '../model/record.js';
import type { Store } from './store.js';

/** What a record holds of failing checks. `null` says that none fails. */
export async function storeChecks(store: Store, failing: FailingCheck[]): Promise<Listing | null> {
  if (failing.length === 0) return null;
  return listing(
    await store.putJsonBlob(failing),
    failing.map(({ address }) => address),
  );
}

export async function readChecks(store: Store, stored: Listing | null | undefined): Promise<FailingCheck[]> {
  return stored ? store.getJsonBlob<FailingCheck[]>(stored.blob) : [];
}
