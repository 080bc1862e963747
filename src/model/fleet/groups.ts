import type { PlanView, Verb } from '../changes.js';
import { firstFew } from '../lists.js';

/** One thing that a plan does, without the values, which differ from instance to instance. */
export interface Effect {
  action: Verb;
  address: string;
  /** The top-level attributes that an update changes. */
  attributes?: string[];
}

/** Instances whose plans do the same thing. */
export interface Group {
  effects: Effect[];
  instances: string[];
}

/** Reads change nothing, so they are left out. Outputs count only in a plan that changes nothing else. */
export function effectsOf({ changes, outputs, actions = [], changed }: Omit<PlanView, 'text'>): Effect[] {
  const effects = changes.flatMap(({ action, address, deposed, attributes }): Effect[] => {
    if (action === 'read') return [];
    const names = [...new Set(attributes.map(({ path }) => path.split(/[.[]/)[0] as string))].sort();
    return [
      {
        action,
        address: deposed ? `${address} (deposed)` : address,
        ...(action === 'update' && { attributes: names }),
      },
    ];
  });
  effects.push(...actions.map(({ address }): Effect => ({ action: 'invoke', address })));
  if (effects.length === 0) effects.push(...outputs.map(({ action, name }) => ({ action, address: `output.${name}` })));
  if (effects.length === 0 && changed) effects.push({ action: 'update', address: 'the state' });
  return effects.sort((a, b) => (describeEffect(a) < describeEffect(b) ? -1 : 1));
}

/** What a reviewer must never miss, however long the review. */
export const isHarsh = ({ action }: Effect): boolean => ['delete', 'replace', 'forget', 'invoke'].includes(action);

export function describeEffect({ action, address, attributes }: Effect): string {
  return `${action} ${address}${attributes?.length ? ` (${attributes.join(', ')})` : ''}`;
}

export function describeEffects(effects: Effect[], most = 5): string {
  return firstFew(effects.map(describeEffect), most);
}

const signatureOf = (effects: Effect[]): string => JSON.stringify(effects.map(describeEffect));

export const sameEffects = (a: Effect[], b: Effect[]): boolean => signatureOf(a) === signatureOf(b);

/** The effects of `effects` that `other` lacks. */
export function beyond(effects: Effect[], other: Effect[]): Effect[] {
  const known = new Set(other.map(describeEffect));
  return effects.filter((effect) => !known.has(describeEffect(effect)));
}

/** The largest group first. Plans that change nothing are in none. */
export function groupPlans(plans: Iterable<[string, { effects: Effect[] }]>): Group[] {
  const groups = new Map<string, Group>();
  for (const [name, { effects }] of plans) {
    if (effects.length === 0) continue;
    const signature = signatureOf(effects);
    const group = groups.get(signature) ?? { effects, instances: [] };
    group.instances.push(name);
    groups.set(signature, group);
  }
  return [...groups.values()].sort((a, b) => b.instances.length - a.instances.length);
}
