import { canonicalState, readStateHeader } from '../formats/state/header.js';
import type { StateRef } from '../model/succession.js';
import type { Store } from '../store/store.js';

/** Checks that the bytes are a state, and describes it as it is, or will be, in the store. */
export function describeState(store: Store, bytes: Uint8Array): StateRef {
  const { lineage, serial, entries } = readStateHeader(bytes);
  const outputs = () => Object.keys(JSON.parse(Buffer.from(bytes).toString()).outputs ?? {}).length;
  const blank = entries === 0 && outputs() === 0;
  return { blob: store.digest(bytes), digest: store.digest(canonicalState(bytes)), lineage, serial, blank };
}

export async function storeState(store: Store, bytes: Uint8Array): Promise<StateRef> {
  const ref = describeState(store, bytes);
  await store.putBlob(bytes);
  return ref;
}
