import { compareAddresses } from '../../model/address.js';
import type { StateEditChange } from '../../model/state-edit.js';
import { objectsOf, parseState } from './file.js';

/** Whether each instance is tainted, by the engine's address. Data sources count. */
export function instancesIn(bytes: Uint8Array): Map<string, boolean> {
  const instances = new Map<string, boolean>();
  for (const { address, instance } of objectsOf(parseState(bytes))) {
    const tainted = instance.status === 'tainted' && !instance.deposed;
    instances.set(address, tainted || (instances.get(address) ?? false));
  }
  return instances;
}

/** What one edit did, as its two states show it. The addresses are the engine's. */
export function editsBetween(before: Uint8Array, after: Uint8Array): StateEditChange[] {
  const [was, is] = [instancesIn(before), instancesIn(after)];
  const onlyIn = (one: typeof was, other: typeof was) =>
    [...one.keys()].filter((address) => !other.has(address)).sort(compareAddresses);
  // A move changes the same start of every address, so the two lists are in the same order.
  const arrived = onlyIn(is, was);
  const left = onlyIn(was, is).map((address, index): StateEditChange => {
    const to = arrived[index];
    return to ? { action: 'move', address: to, previousAddress: address } : { action: 'forget', address };
  });
  const marked = [...is]
    .filter(([address, tainted]) => was.get(address) === !tainted)
    .map(([address, tainted]): StateEditChange => ({ action: tainted ? 'taint' : 'untaint', address }));
  return [...left, ...marked];
}
