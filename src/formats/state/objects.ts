import { createHash } from 'node:crypto';
import { addressOf, idOf, objectsOf, parseState, serializeState } from './file.js';
import { canonicalJson } from './json.js';

export interface ManagedObject {
  /** As the engine's plans and events spell it. */
  address: string;
  deposed?: string;
  /** Not masked: some providers make an id of a secret. */
  id?: string;
  tainted: boolean;
}

export interface StateEdit {
  /** Instances to drop, with their deposed objects. */
  remove: string[];
  /** Instances whose current object is to be replaced by the next plan. */
  taint: string[];
  serial: number;
}

export function listObjects(bytes: Uint8Array): ManagedObject[] {
  return objectsOf(parseState(bytes))
    .filter(({ resource }) => resource.mode === 'managed')
    .map(({ address, instance }) => {
      const id = idOf(instance);
      return {
        address,
        ...(instance.deposed ? { deposed: instance.deposed } : {}),
        ...(id === undefined ? {} : { id }),
        tainted: instance.status === 'tainted',
      };
    });
}

/** Whether two states have the same managed objects, with the same values. */
export function sameObjects(a: Uint8Array, b: Uint8Array): boolean {
  const describe = (bytes: Uint8Array) =>
    objectsOf(parseState(bytes))
      .filter(({ resource }) => resource.mode === 'managed')
      .map(({ address, instance: { deposed, status, attributes, attributes_flat: flat } }) =>
        canonicalJson([address, deposed, status, attributes ?? flat]),
      )
      .sort()
      .join('\n');
  return describe(a) === describe(b);
}

/** Everything that the edit does not name is kept, to the last digit. Addresses that match nothing are ignored. */
export function editState(bytes: Uint8Array, edit: StateEdit): Uint8Array {
  const state = parseState(bytes);
  const remove = new Set(edit.remove);
  const taint = new Set(edit.taint);
  const resources = (state.resources ?? []).flatMap((resource) => {
    if (!resource.instances?.length) return [resource];
    const instances = resource.instances.flatMap((instance) => {
      const address = addressOf(resource, instance);
      if (remove.has(address)) return [];
      return [taint.has(address) && !instance.deposed ? { ...instance, status: 'tainted' } : instance];
    });
    return instances.length > 0 ? [{ ...resource, instances }] : [];
  });
  return serializeState({ ...state, serial: edit.serial, resources });
}

/**
 * Frees addresses for an import, which the engines ignore while any object is there, even a deposed one. Each object
 * there becomes a deposed one under a key that no configuration has, so it is destroyed last, as after
 * `create_before_destroy`. One that `isImported` is dropped, since the import brings it back.
 */
export function vacate(
  bytes: Uint8Array,
  addresses: string[],
  isImported: (object: Pick<ManagedObject, 'address' | 'id'>) => boolean = () => false,
): { state: Uint8Array; displaced: { address: string; deposed: string; id: string | undefined }[] } {
  const state = parseState(bytes);
  const displaced: ReturnType<typeof vacate>['displaced'] = [];
  const resources = (state.resources ?? []).flatMap((resource) => {
    if (!resource.instances?.length) return [resource];
    const instances = resource.instances.flatMap((instance) => {
      const [address, id] = [addressOf(resource, instance), idOf(instance)];
      if (!addresses.includes(address)) return [instance];
      if (isImported({ address, id })) return [];
      // The same each time, so that a plan which is made again matches the approved one.
      const deposed =
        instance.deposed ??
        createHash('sha256').update(`${state.lineage} ${state.serial} ${displaced.length}`).digest('hex').slice(0, 8);
      displaced.push({ address, deposed, id });
      return [{ ...instance, index_key: `replaced-${deposed}`, deposed }];
    });
    return instances.length > 0 ? [{ ...resource, instances }] : [];
  });
  return { state: serializeState({ ...state, resources }), displaced };
}
