import { compareAddresses, toUser } from '../../model/address.js';
import type { Addressing } from '../../model/spec.js';
import { objectsOf, parseState, type StateFile, type StateOutput } from './file.js';
import { canonicalJson } from './json.js';
import { Mask, type View } from './mask.js';
import { userOutputs } from './outputs.js';

/** Users' addresses, and the names of outputs that came, went or changed. */
export interface StateDiff {
  added: string[];
  changed: string[];
  removed: string[];
  outputs: string[];
}

/** An instance has changed when its current object or any deposed one has. A `View` masks the addresses. */
export function diffStates(
  before: Uint8Array | undefined,
  after: Uint8Array,
  addressing: Addressing | View,
): StateDiff {
  const [old, now] = [before && parseState(before), parseState(after)];
  const [was, is] = [instancePrints(old), instancePrints(now)];
  const addresses = differing(was, is);
  const mask = 'secrets' in addressing ? new Mask(addressing) : undefined;
  const pick = (keep: (address: string) => boolean) =>
    addresses.filter(keep).map((address) => mask?.address(address) ?? toUser(address, addressing));
  return {
    added: pick((address) => !was.has(address)),
    changed: pick((address) => was.has(address) && is.has(address)),
    removed: pick((address) => !is.has(address)),
    outputs: differing(
      outputPrints(old ? userOutputs(old, addressing) : []),
      outputPrints(userOutputs(now, addressing)),
    ),
  };
}

/**
 * Whether two states hold the same objects and outputs. The engine's bookkeeping does not count: serial, version,
 * check results, providers' private data, identities, dependencies and sensitive paths. It is worked out again on
 * every run, and differs between engines.
 */
export function sameState(a: Uint8Array, b: Uint8Array, { withoutData = false } = {}): boolean {
  const read = (bytes: Uint8Array): StateFile => {
    const state = parseState(bytes);
    return withoutData ? { ...state, resources: state.resources?.filter(({ mode }) => mode === 'managed') } : state;
  };
  const [left, right] = [read(a), read(b)];
  const outputs = (state: StateFile) => outputPrints(Object.entries(state.outputs ?? {}));
  return (
    differing(outputs(left), outputs(right)).length === 0 &&
    differing(instancePrints(left), instancePrints(right)).length === 0
  );
}

/** Whether a managed object, current or deposed, has left the state. Data sources come and go harmlessly. */
export function hasLostObjects(before: Uint8Array, after: Uint8Array): boolean {
  const managed = (bytes: Uint8Array) =>
    objectsOf(parseState(bytes))
      .filter(({ resource }) => resource.mode === 'managed')
      .map(({ address, instance }) => `${address} ${instance.deposed ?? ''}`);
  const left = new Set(managed(after));
  return managed(before).some((object) => !left.has(object));
}

function instancePrints(state: StateFile | undefined): Map<string, string> {
  const objects = new Map<string, string[]>();
  for (const { address, instance } of state ? objectsOf(state) : []) {
    const { deposed = '', status = '', attributes, attributes_flat } = instance;
    objects.set(address, [
      ...(objects.get(address) ?? []),
      canonicalJson([deposed, status, attributes ?? attributes_flat]),
    ]);
  }
  return new Map([...objects].map(([address, prints]) => [address, prints.sort().join()]));
}

function outputPrints(outputs: [string, StateOutput][]): Map<string, string> {
  return new Map(outputs.map(([name, { value, sensitive }]) => [name, canonicalJson([value, sensitive === true])]));
}

function differing(a: Map<string, string>, b: Map<string, string>): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((key) => a.get(key) !== b.get(key)).sort(compareAddresses);
}
