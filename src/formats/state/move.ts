import { createHash } from 'node:crypto';
import { withoutKeys } from '../../model/address.js';
import type { Outside } from '../../model/adoption.js';
import { invalid } from '../../model/errors.js';
import { firstFew } from '../../model/lists.js';
import { quoted } from '../../model/names.js';
import { Secrets } from '../../model/secrets.js';
import type { Addressing, ModuleInfo } from '../../model/spec.js';
import {
  addressOf,
  objectsOf,
  parseState,
  providerOf,
  type StateFile,
  type StateObject,
  type StateOutput,
  serializeState,
} from './file.js';
import { isObject, type Json } from './json.js';
import { userOutputs, wrapOutputs } from './outputs.js';
import { secretsInState } from './secrets.js';

// The engine's `state mv` will not do for this. It drops the dependencies, which order a destroy, and leaves check
// results, outputs and provider references where they were.

const CALL = /module\.[^.[\]]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?/g;
const BUILT_IN = 'terraform.io/builtin/terraform';
const NAMES_SHOWN = 10;

/** Where a module's objects are in a state, and where they are to be. */
export interface Move {
  /** The address of its call, or '' for the root. */
  from: string;
  /** The state has the module's own outputs. Otherwise they are those of a root that called it. */
  hasOutputs: boolean;
  to: Addressing;
}

const callsOf = (module = ''): string[] => module.match(CALL) ?? [];

const join = (...parts: string[]) => parts.filter(Boolean).join('.');

/** What follows `call` in an address, if the address is inside it. */
function within(call: string, address = ''): string | undefined {
  if (call === '') return address;
  return address === call || address.startsWith(`${call}.`) ? address.slice(call.length + 1) : undefined;
}

/** Throws unless the state has something inside the call. */
export function requireCall(bytes: Uint8Array, call: string): void {
  const modules = objectsOf(parseState(bytes)).map(({ resource }) => resource.module);
  if (modules.some((module) => within(call, module) !== undefined)) return;
  const secrets = new Secrets(secretsInState(bytes));
  const depth = callsOf(call).length;
  const known = new Set(modules.flatMap((module) => secrets.scrubKeys(join(...callsOf(module).slice(0, depth))) || []));
  const remedy =
    known.size > 0
      ? `Give --from-module one that it has: ${firstFew([...known], NAMES_SHOWN)}.`
      : 'It has no module call, so leave --from-module out.';
  throw invalid(`The state has nothing in ${quoted(call)}. ${remedy}`);
}

export function checkCall(call: string): void {
  if (call !== '' && join(...callsOf(call)) === call) return;
  throw invalid(
    `--from-module ${quoted(call)} is not the address of a module call. Write one such as module.tenant, ` +
      `'module.tenant["acme"]' or module.eu.module.tenant. A key needs its double quotes, which a shell may remove.`,
  );
}

/**
 * The part of a state that lies in `from`, under its new addresses. Every attribute is kept to the last digit.
 * `info` tells which of the root's providers the module configures itself, and so takes along.
 */
export function moveState(bytes: Uint8Array, move: Move, info?: ModuleInfo): Uint8Array {
  const state = parseState(bytes);
  const target = move.to.call === undefined ? '' : `module.${move.to.call}`;
  const under = (call: string) => (address: string | undefined) => {
    const rest = within(call, address);
    return rest === undefined ? undefined : join(target, rest);
  };
  // Dependencies, providers and checks name a module's block, where objects name one instance of it.
  const [moveObject, moveBlock] = [under(move.from), under(withoutKeys(move.from))];
  const own = move.from === '' && info ? ownProviders(info) : [];
  const moveProvider = (reference: string | undefined, object: StateObject) => {
    if (reference === undefined) return undefined;
    const atRoot = reference.slice(reference.indexOf('provider['));
    const isInherited = reference === atRoot && !own.includes(providerOf(object));
    return isInherited ? reference : (moveBlock(reference) ?? atRoot);
  };

  const resources = (state.resources ?? []).flatMap((resource) => {
    const module = moveObject(resource.module);
    if (module === undefined) return [];
    const instances = resource.instances?.map((instance) => ({
      ...instance,
      provider: moveProvider(instance.provider, { address: '', resource, instance }),
      dependencies: instance.dependencies?.flatMap((address) => moveBlock(address) ?? []),
    }));
    const provider = moveProvider(resource.provider, { address: '', resource, instance: {} });
    return [{ ...resource, module: module || undefined, provider, instances }];
  });
  return serializeState({
    ...state,
    lineage: lineageAfter(bytes, move),
    outputs: move.hasOutputs ? outputsIn(move.to, userOutputs(state)) : {},
    resources,
    check_results: moveChecks(state.check_results, moveBlock, moveObject),
  });
}

/**
 * Takes from the engine's reading of a moved state what only the configuration can tell: each resource's provider,
 * and with `outputs` the module's outputs. Those that are null come in any case, since a root's state has none.
 */
export function completeState(moved: Uint8Array, byEngine: Uint8Array, to: Addressing, outputs: boolean): Uint8Array {
  const [state, read] = [parseState(moved), parseState(byEngine)];
  const known = new Map(objectsOf(read).map((object) => [object.address, object]));
  const resources = state.resources?.map((resource) => {
    const theirs = (resource.instances ?? []).map((instance) => known.get(addressOf(resource, instance)));
    if (theirs.length === 0 || theirs.includes(undefined)) return resource;
    const instances = resource.instances?.map((one, index) => ({ ...one, provider: theirs[index]?.instance.provider }));
    return { ...resource, provider: theirs[0]?.resource.provider, instances };
  });
  if (outputs) return serializeState({ ...state, resources, outputs: read.outputs });
  if (Object.keys(state.outputs ?? {}).length === 0) return serializeState({ ...state, resources });
  const nulls = userOutputs(read, to).filter(([, { value }]) => value === null);
  return serializeState({ ...state, resources, outputs: outputsIn(to, [...nulls, ...userOutputs(state, to)]) });
}

export function outsideOf(bytes: Uint8Array, call: string): Outside {
  const state = parseState(bytes);
  const secrets = new Secrets(secretsInState(bytes));
  const steps = callsOf(call);
  const [resources, providers] = [new Set<string>(), new Set<string>()];
  for (const object of objectsOf(state)) {
    const { address, resource, instance } = object;
    if (within(call, resource.module) !== undefined) {
      if (within(withoutKeys(call), instance.provider ?? resource.provider) === undefined)
        providers.add(secrets.scrubKeys(providerOf(object)));
    } else if (resource.mode === 'managed') {
      const calls = callsOf(resource.module);
      const parting = calls.findIndex((step, index) => step !== steps[index]);
      resources.add(secrets.scrubKeys(parting === -1 ? address : join(...calls.slice(0, parting + 1))));
    }
  }
  providers.delete(BUILT_IN);
  return { resources: [...resources], outputs: userOutputs(state).map(([name]) => name), providers: [...providers] };
}

/** Whether two states may hold the same objects, because one is the other, was moved from it, or is a part of it. */
export function lineagesOverlap(a: string, b: string): boolean {
  return `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
}

/**
 * A state with other addresses must not pass for a successor of the old one, in either direction: after a push or a
 * restore of the wrong one, a plan would replace everything. Temporal sees a lineage, so it shows no key.
 */
export function lineageAfter(bytes: Uint8Array, move: Move | undefined): string {
  const { lineage } = parseState(bytes);
  if (!move) return lineage;
  const steps = callsOf(move.from).map((call) =>
    createHash('sha256')
      .update(lineage + call)
      .digest('hex')
      .slice(0, 12),
  );
  return [lineage, 'moved', ...steps].join('/');
}

function outputsIn({ call }: Addressing, outputs: [string, StateOutput][]): StateFile['outputs'] {
  if (call !== undefined) return wrapOutputs(outputs);
  return Object.fromEntries(outputs.filter(([, { value }]) => value !== null));
}

/** As `providerOf` names them. */
function ownProviders({ providerBlocks, requiredProviders }: ModuleInfo): string[] {
  return Object.keys(providerBlocks).map((key) => {
    const [name = key, alias = ''] = key.split('.');
    const declared = Object.hasOwn(requiredProviders, name) ? requiredProviders[name]?.source : undefined;
    const source = (declared ?? name).toLowerCase().replace(/^registry\.(?:terraform\.io|opentofu\.org)\//, '');
    return join(source.includes('/') ? source : `hashicorp/${source}`, alias);
  });
}

type Mover = (address: string) => string | undefined;

function moveChecks(results: Json | undefined, moveBlock: Mover, moveObject: Mover): Json {
  const moveEach = (list: Json | undefined, field: string, move: Mover) =>
    (Array.isArray(list) ? list.filter(isObject) : []).flatMap((item) => {
      const address = move(String(item[field]));
      return address === undefined ? [] : [{ ...item, [field]: address }];
    });
  const moved = moveEach(results, 'config_addr', moveBlock).map((result) => ({
    ...result,
    objects: result.objects ? moveEach(result.objects, 'object_addr', moveObject) : null,
  }));
  return moved.length > 0 ? moved : null;
}
