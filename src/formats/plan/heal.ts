import { toUser, withoutKeys } from '../../model/address.js';
import { type Change, type Drift, type PlanView, UNKNOWN } from '../../model/changes.js';
import { firstFew } from '../../model/lists.js';
import { REDACTED } from '../../model/secrets.js';
import type { Addressing } from '../../model/spec.js';
import { objectsOf, parseState, providerOf, type StateObject } from '../state/file.js';
import { overlapsAny } from './delta.js';

export interface HealProposal {
  plan: PlanView;
  drift: Drift[];
  /** As last applied, or the latest state that still holds the vanished objects. */
  state: Uint8Array;
  addressing: Addressing;
}

const MOST_NAMED = 3;

/** Why this plan must wait for a person, as a clause; undefined if it only undoes the drift. */
export function healObjection({ plan, drift, state, addressing }: HealProposal): string | undefined {
  const objects = objectsOf(parseState(state))
    .filter(({ instance }) => !instance.deposed)
    .map((object) => ({ ...object, address: toUser(object.address, addressing) }));

  const provider = providerWithNothingLeft(objects, drift);
  if (provider) return `every object of the provider ${provider} has vanished, which is how wrong credentials look`;

  for (const action of ['delete', 'replace'] as const) {
    const harmed = plan.changes.filter((change) => change.action === action);
    if (harmed.length > 0) return `the plan would ${action} ${listed(harmed)}`;
  }

  if (plan.actions?.length) return `the plan would invoke ${listed(plan.actions)}`;

  const isWithin = driftScope(plan, drift, objects, addressing);
  const beyond = plan.changes.filter((change) => !isWithin(change));
  return beyond.length > 0 ? `the plan goes beyond the drift: it would also change ${listed(beyond)}` : undefined;
}

function providerWithNothingLeft(objects: StateObject[], drift: Drift[]): string | undefined {
  const addresses = drift.filter(({ kind }) => kind === 'vanished').map(({ address }) => address);
  // An address whose key is a secret can be matched only by its block.
  const vanished = new Set(addresses);
  const blocks = new Set(addresses.filter((address) => address.includes(REDACTED)).map(withoutKeys));
  const tallies = new Map<string, { name: string; all: number; gone: number }>();
  for (const object of objects) {
    if (object.resource.mode !== 'managed') continue;
    // Each configuration of a provider has its own credentials.
    const config = object.instance.provider ?? object.resource.provider ?? '';
    const tally = tallies.get(config) ?? { name: providerOf(object), all: 0, gone: 0 };
    tallies.set(config, tally);
    tally.all++;
    if (vanished.has(object.address) || blocks.has(withoutKeys(object.address))) tally.gone++;
  }
  return [...tallies.values()].find(({ all, gone }) => all > 1 && gone === all)?.name;
}

function driftScope(plan: PlanView, drift: Drift[], objects: StateObject[], addressing: Addressing) {
  const drifted = new Map(drift.map((item) => [item.address, item]));
  const needs = new Map(objects.map(({ address, instance }) => [address, instance.dependencies ?? []]));
  const planned = new Set(plan.changes.map(({ address }) => address));
  const blocksOf = (items: Drift[]) => new Set(items.map(({ address }) => withoutKeys(address)));
  const driftedBlocks = blocksOf(drift);
  // Drift that is not put back, as in a data source, reaches its dependants as new values that are known already.
  const standingBlocks = blocksOf(drift.filter(({ address }) => !planned.has(address)));

  return ({ address, action, attributes, importing, previousAddress }: Change): boolean => {
    if (action === 'read') return true;
    if (importing || previousAddress) return false;
    const own = drifted.get(address);
    if (action === 'create') return own?.kind === 'vanished';
    if (action !== 'update') return false;
    const follows = (blocks: Set<string>) =>
      (needs.get(address) ?? []).some((need) => blocks.has(toUser(need, addressing)));
    if (follows(standingBlocks)) return true;
    if (!own && !follows(driftedBlocks)) return false;
    const unknown = attributes.filter(({ after }) => after === UNKNOWN);
    const isExplained = overlapsAny([...(own?.attributes ?? []), ...unknown].map(({ path }) => path));
    return attributes.every(({ path }) => isExplained(path));
  };
}

function listed(changes: Pick<Change, 'address' | 'deposed'>[]): string {
  const names = changes.map(({ address, deposed }) => (deposed ? `${address} (deposed)` : address));
  return firstFew(names, MOST_NAMED);
}
