import type { OperationResult } from '../model/messages.js';
import { keys } from './layout.js';
import type { Store } from './store.js';

/** Its `caller` may ask again under a new id. What was stopped by a `cancel` must stay stopped. */
type Claimant = 'workflow' | 'caller' | 'cancel';

/** A request is claimed twice: when its turn comes, and at the gate, just before it takes effect. */
export type Stage = 'claim' | 'gate';

/**
 * Settles whether a request gets past a stage. A caller that gives up claims it, so that a worker which turns up later
 * does nothing. Returns who holds the claim.
 */
export async function claim(
  store: Store,
  name: string,
  id: string,
  claimant: Claimant,
  stage: Stage = 'claim',
): Promise<Claimant> {
  const key = keys.operation(name, id) + stage;
  if (await store.createJson(key, claimant)) return claimant;
  return (await store.getJson<Claimant>(key)) ?? claimant;
}

export async function isWithdrawn(store: Store, name: string, id: string): Promise<boolean> {
  const holders = await Promise.all(
    ['claim', 'gate'].map((stage) => store.getJson<Claimant>(keys.operation(name, id) + stage)),
  );
  return holders.includes('caller') && !holders.includes('cancel');
}

export function readResult(store: Store, name: string, id: string): Promise<OperationResult | undefined> {
  return store.getJson<OperationResult>(`${keys.operation(name, id)}result`);
}

/** Returns false if the operation has a result already. */
export function writeResult(store: Store, name: string, result: OperationResult): Promise<boolean> {
  return store.createJson(`${keys.operation(name, result.id)}result`, result);
}
