import { compareAddresses, toUser, withoutKeys } from '../../model/address.js';
import { actionType, type PlannedStep } from '../../model/changes.js';
import { creates } from '../../model/doubt.js';
import type { Addressing } from '../../model/spec.js';
import { hasMark, isEmpty, type Marks, marksAt } from '../state/attributes.js';
import { idOf } from '../state/file.js';
import { isObject, type Json, member } from '../state/json.js';
import { Mask, type View } from '../state/mask.js';
import {
  actionOf,
  blockFinder,
  type ConfigResource,
  parsePlan,
  priorResources,
  type ResourceChange,
  referencesIn,
} from './document.js';
import { hintsOf } from './hints.js';

/** Keeps the steps small where many instances each wait for many others. */
const MOST_PREDECESSORS = 64;

/** Every planned change to a managed object, bare moves and imports included, and every action. `view` adds hints. */
export function plannedSteps(showJson: Uint8Array, view?: View): PlannedStep[] {
  const plan = parsePlan(showJson);
  const blockOf = blockFinder(plan);
  const changes = (plan.resource_changes ?? []).filter(({ mode }) => mode === 'managed');
  const finishers = indexFinishers(changes);
  const mask = view && new Mask(view);
  const steps = changes.flatMap((resource): PlannedStep[] => {
    const action = actionOf(resource);
    if (!action) return [];
    const { address, type, deposed, previous_address: previous } = resource;
    const block = blockOf(address);
    const provisioned = (block?.provisioners?.length ?? 0) > 0;
    return [
      {
        address,
        type,
        action,
        ...(deposed ? { deposed } : {}),
        ...(previous && previous !== address ? { previousAddress: previous } : {}),
        builtin: resource.provider_name.startsWith('terraform.io/builtin/'),
        provisioned,
        after: block && provisioned && action === 'create' ? predecessors(resource, block, finishers) : [],
        ...(mask && creates(action) ? { planned: hintsOf(resource.change, mask) } : {}),
      },
    ];
  });
  const invocations = (plan.action_invocations ?? []).map(
    ({ address, type }): PlannedStep => ({
      address,
      type: actionType(type),
      action: 'invoke',
      builtin: false,
      provisioned: false,
      after: [],
    }),
  );
  return [...steps, ...invocations];
}

/** The objects that a plan takes in, by the engine's address. */
export function plannedImports(showJson: Uint8Array): Map<string, { id: string | undefined; replaced: boolean }> {
  const imports = (parsePlan(showJson).resource_changes ?? []).filter(({ change }) => change.importing);
  return new Map(
    imports.map((resource) => {
      const { before } = resource.change;
      const id = isObject(before) ? idOf({ attributes: before }) : undefined;
      return [resource.address, { id, replaced: actionOf(resource) === 'replace' }];
    }),
  );
}

/**
 * The attributes that providers declare sensitive, in whole or part, by type (`data.TYPE` for data sources).
 * A plan does not say who marked a value, but a provider's mark is on every object that has the value.
 */
export function sensitiveAttributes(showJson: Uint8Array): Record<string, string[]> {
  const plan = parsePlan(showJson);
  const verdicts = new Map<string, Map<string, boolean>>();
  const note = ({ mode, type }: { mode: string; type: string }, value: Json | undefined, marks: Marks) => {
    const key = mode === 'data' ? `data.${type}` : type;
    const names = verdicts.get(key) ?? new Map<string, boolean>();
    verdicts.set(key, names);
    for (const name of [value, marks].flatMap((side) => (isObject(side) ? Object.keys(side) : []))) {
      if (hasMark(marksAt(marks, name))) names.set(name, names.get(name) ?? true);
      else if (isPlainValue(member(value, name))) names.set(name, false);
    }
  };
  for (const resource of plan.resource_changes ?? []) {
    const { before, before_sensitive, after, after_sensitive } = resource.change;
    note(resource, before, before_sensitive);
    note(resource, after, after_sensitive);
  }
  for (const resource of priorResources(plan)) {
    if (resource.mode === 'data') note(resource, resource.values, resource.sensitive_values);
  }
  return Object.fromEntries(
    [...verdicts]
      .map(([type, names]) => [type, [...names.keys()].filter((name) => names.get(name)).sort()] as const)
      .filter(([, names]) => names.length > 0),
  );
}

/** Every address that the plan or its prior state knows, whether or not it changes. */
export function plannedAddresses(showJson: Uint8Array, addressing: Addressing): string[] {
  const plan = parsePlan(showJson);
  const changes = [...(plan.resource_changes ?? []), ...(plan.resource_drift ?? [])];
  const addresses = new Set([
    ...changes.flatMap(({ address, previous_address }) => [address, previous_address ?? address]),
    ...priorResources(plan).map(({ address }) => address),
  ]);
  return [...addresses].map((address) => toUser(address, addressing)).sort(compareAddresses);
}

/** An unmarked collection proves nothing: in another object it may hold a nested block that is sensitive. */
function isPlainValue(value: Json | undefined): boolean {
  return !isEmpty(value) && !Array.isArray(value) && !isObject(value);
}

/** Changes that end before their dependants start, by their own address and by that of their resource. */
function indexFinishers(changes: ResourceChange[]): Map<string, string[]> {
  const index = new Map<string, string[]>();
  for (const resource of changes) {
    // A replacement that creates first deletes last, after its dependants.
    if (resource.deposed || !['create', 'update', 'delete,create'].includes(resource.change.actions.join())) continue;
    for (const key of new Set([resource.address, `${prefixOf(resource)}${resource.type}.${resource.name}`])) {
      const addresses = index.get(key) ?? [];
      index.set(key, addresses);
      if (addresses.length < MOST_PREDECESSORS) addresses.push(resource.address);
    }
  }
  return index;
}

/** Only direct references within the module count: a plan does not say what locals refer to. */
function predecessors(resource: ResourceChange, block: ConfigResource, finishers: Map<string, string[]>): string[] {
  const references = [
    ...referencesIn(block.expressions),
    ...(block.provisioners ?? []).flatMap(({ expressions }) => referencesIn(expressions)),
    ...referencesIn(block.count_expression),
    ...referencesIn(block.for_each_expression),
    ...(block.depends_on ?? []),
  ];
  // A reference to `a.b[0]` is listed with `a.b`, though the engine may wait for that one instance only.
  const indexed = new Set(references.filter((reference) => reference.endsWith(']')).map(withoutKeys));
  const addresses = references
    .filter((reference) => !indexed.has(reference))
    .flatMap((reference) => finishers.get(prefixOf(resource) + reference) ?? []);
  return [...new Set(addresses)].filter((address) => address !== resource.address);
}

function prefixOf({ module_address }: ResourceChange): string {
  return module_address ? `${module_address}.` : '';
}
