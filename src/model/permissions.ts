import { type Caller, covers, type Grant, isAtLeast, isScoped, type Role } from './access.js';
import { weakenedGuards } from './guards.js';
import { changeSettings, type InstanceSettings, type SettingsChange } from './instance-settings.js';
import { DEFAULT_POOL } from './names.js';

/** All that a server's caller can be allowed, each with the least role that may. */
export const ACTIONS = {
  read: 'viewer',
  plan: 'planner',
  operate: 'operator',
  administer: 'admin',
} as const satisfies Record<string, Role>;

export type Action = keyof typeof ACTIONS;
type Labels = Record<string, string>;

/** What a request needs of its caller. One grant must give all of it. */
export interface Need {
  action: Action;
  /** Those of the instance that it concerns. `any` asks only for the role, and `store` for a grant with no bounds. */
  on: Labels | 'any' | 'store';
  /** Where it would run a module's code. */
  pools?: string[] | undefined;
}

/** An instance is `hidden` from a caller who may not even read it. The others name what is lacking. */
export type Verdict = 'allowed' | 'hidden' | 'role' | 'pool';

/** The one decision of who may do what. Whatever is not granted is refused. */
export function decide({ grants }: Pick<Caller, 'grants'>, { action, on, pools = [] }: Need): Verdict {
  const reaching = grants.filter((grant) => on === 'any' || (on === 'store' ? isUnbounded(grant) : covers(grant, on)));
  if (reaching.length === 0 && typeof on === 'object') return 'hidden';
  const able = reaching.filter(({ role }) => isAtLeast(role, ACTIONS[action]));
  if (able.length === 0) return 'role';
  return able.some((grant) => pools.every((pool) => mayUse(grant, pool))) ? 'allowed' : 'pool';
}

const isUnbounded = (grant: Grant) => !isScoped(grant) && grant.pools === undefined;

const mayUse = (grant: Grant, pool: string) => isUnbounded(grant) || (grant.pools ?? [DEFAULT_POOL]).includes(pool);

/** The labels of which an instance must have one set, for the caller to act on it. Nothing where any will do. */
export function scopeOf({ grants }: Pick<Caller, 'grants'>, action: Action): Labels[] | undefined {
  const able = grants.filter(({ role }) => isAtLeast(role, ACTIONS[action]));
  return able.every(isScoped) ? able.map(({ labels }) => labels) : undefined;
}

/** An instance's settings once a change has taken effect. `current` is absent for one that does not exist yet. */
export const settingsAfter = (current: InstanceSettings | undefined, change: SettingsChange = {}): InstanceSettings =>
  changeSettings(current ?? { labels: {} }, change, 0);

/**
 * The pools that could run an instance's code, as `pools.ts` chooses them. A new instance has its pools from its first
 * plan on, and a request that was let in before then would run in them. So that plan takes both.
 */
export function poolsInUse(current: InstanceSettings | undefined, after: InstanceSettings, only?: 'plan' | 'preview') {
  const onlyPlans = only === 'preview' || (only === 'plan' && current !== undefined);
  if (onlyPlans && current?.planPool) return [current.planPool];
  const pools = [current ?? after, after].flatMap(({ pool = DEFAULT_POOL, planPool }) =>
    onlyPlans ? [planPool ?? pool] : [pool, planPool ?? pool],
  );
  return [...new Set(pools)];
}

/** What a change of settings takes, with the words that say why. They follow "to". */
export interface SettingsNeed {
  action: Action;
  what: string;
}

/**
 * It is the same whatever carries the change. One that repeats what is stored takes nothing, and nor do the labels and
 * pools of a new instance, which a grant bounds by itself. `selecting` are the label keys that grants select by.
 */
export function needOfSettings(
  current: InstanceSettings | undefined,
  change: SettingsChange,
  selecting: Set<string>,
): SettingsNeed | undefined {
  const after = settingsAfter(current, change);
  const before = current ?? { labels: after.labels, pool: after.pool, planPool: after.planPool };
  const [grave] = [
    // A new instance has no protection to be exempted from.
    ...weakenedGuards(current ?? { ...before, protectExcept: after.protectExcept }, change),
    ...(before.pool === after.pool && before.planPool === after.planPool ? [] : ['change its pools']),
    ...[...selecting].flatMap((key) =>
      before.labels[key] === after.labels[key] ? [] : `change its label ${key}, by which grants select`,
    ),
  ];
  if (grave) return { action: 'administer', what: grave };
  return isSame(before, after) ? undefined : { action: 'operate', what: 'change its settings' };
}

function isSame(a: InstanceSettings, b: InstanceSettings): boolean {
  const stated = ({ labels, ...others }: InstanceSettings) =>
    JSON.stringify([labels, others].map((part) => Object.entries(part).filter(isSet).sort()));
  return stated(a) === stated(b);
}

const isSet = ([, value]: [string, unknown]) => (Array.isArray(value) ? value.length > 0 : Boolean(value));
