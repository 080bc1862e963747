// Anyone who reaches Temporal can send a message, and only a holder of the store's key can seal one. A seal lies in the
// folder of its message's operation, so gc removes it with that, and before what shows that it was used.

import type { SealedMessage, SealFault } from '../model/messages.js';
import { isName } from '../model/names.js';
import type { StateRef } from '../model/succession.js';
import { keys } from './layout.js';
import { readResult } from './operations.js';
import type { Store } from './store.js';

interface Body {
  id?: unknown;
  operation?: unknown;
  state?: Partial<StateRef>;
}

const SEALED = 'sealed-';

const digestOf = (store: Store, ...parts: unknown[]) => store.digest(Buffer.from(JSON.stringify(['seal', ...parts])));

function placeOf(store: Store, { instance, type, body }: SealedMessage) {
  const { id, operation } = Object(body) as Body;
  const owner = type === 'oldState' ? operation : id;
  if (!isName(owner)) return undefined;
  const folder = keys.operation(instance, owner);
  return { owner, folder, seal: folder + SEALED + digestOf(store, instance, type, body), used: `${folder}used` };
}

export async function seal(store: Store, message: SealedMessage): Promise<void> {
  const place = placeOf(store, message);
  if (place) await store.createJson(place.seal, true);
}

/**
 * Uses a message's seal, or says what is wrong with it. `delivery` is the same only when Temporal hands the workflow
 * this one message again, as after a worker's death.
 */
export async function useSeal(store: Store, message: SealedMessage, delivery: string): Promise<SealFault | undefined> {
  if (isAnswer(store, message)) return undefined;
  const place = placeOf(store, message);
  if (!place) return 'unsealed';
  if (!(await store.getJson(place.seal))) {
    const others = (await store.list(place.folder)).filter(({ key }) => key.startsWith(place.folder + SEALED));
    return others.length > 0 ? 'altered' : 'unsealed';
  }
  // An operation runs once, and until it has ended its caller may have to ask a new Temporal for it.
  if (message.type === 'submit' || message.type === 'oldState')
    return (await readResult(store, message.instance, place.owner)) && 'used';
  return (await useOnce(store, place.used, delivery)) ? undefined : 'used';
}

export async function useOnce(store: Store, key: string, delivery: string): Promise<boolean> {
  return (await store.createJson(key, delivery)) || (await store.getJson(key)) === delivery;
}

/** For a message that had no effect, and that its sender will send again. */
export async function restoreSeal(store: Store, message: SealedMessage): Promise<void> {
  const place = placeOf(store, message);
  if (place) await store.delete(place.used);
}

/**
 * The `newState` signal with which a worker answers an operation. Its id is its seal. So it takes no write, and holds
 * even if the instance comes to need approvals while it is on its way: refusing it would lose what an apply has made.
 */
export function answerOf(store: Store, instance: string, operation: string, nonce: string, state: StateRef | null) {
  const id = `${nonce}.${digestOf(store, instance, operation, nonce, state?.digest ?? null)}`;
  return { id, operation, ...(state ? { state } : { empty: true }) };
}

function isAnswer(store: Store, { instance, type, body }: SealedMessage): boolean {
  const { id, operation, state } = Object(body) as Body;
  if (type !== 'newState' || !isName(id) || !isName(operation) || (state && !state.digest)) return false;
  const answer = answerOf(store, instance, operation, id.split('.')[0] as string, (state as StateRef) ?? null);
  return JSON.stringify(answer) === JSON.stringify(body);
}
