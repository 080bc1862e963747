import { beyond, type Effect, groupPlans, sameEffects } from './groups.js';
import type { Run, Shared, Step, StepPlan, Summary } from './run.js';
import { cutWaves } from './waves.js';

export const changesSomething = ({ effects, waitsFor }: StepPlan): boolean => effects.length > 0 || Boolean(waitsFor);

/** `plans` has the instances that this round is about. One whose planning failed is not among them. */
export function summarise(run: Pick<Run, 'steps' | 'waves'>, plans: Map<string, StepPlan>): Summary {
  const planned = run.steps.flatMap(({ name }): [string, StepPlan][] => {
    const plan = plans.get(name);
    return plan ? [[name, plan]] : [];
  });
  const namesOf = (test: (plan: StepPlan) => unknown) => planned.filter(([, plan]) => test(plan)).map(([name]) => name);
  // An instance that will be held back would make a first wave that tries nothing, so those go last.
  const held = new Set(namesOf((plan) => plan.guarded));
  for (const { name, needs } of run.steps) if (needs.some((need) => held.has(need))) held.add(name);
  const changing = namesOf(changesSomething);
  const order = [...changing.filter((name) => !held.has(name)), ...changing.filter((name) => held.has(name))];
  const awaitsOthers = (plan: StepPlan) => plan.approvals && (changesSomething(plan) || plan.stores);
  const needed = planned.reduce((most, [, plan]) => Math.max(most, awaitsOthers(plan) ? (plan.approvals ?? 0) : 0), 0);
  return {
    groups: groupPlans(planned),
    waves: cutWaves(order, run.waves),
    quiet: namesOf((plan) => !changesSomething(plan)),
    restated: namesOf((plan) => !changesSomething(plan) && plan.stores),
    deferred: planned.flatMap(([name, { waitsFor }]) => (waitsFor ? [{ name, waitsFor }] : [])),
    guarded: namesOf((plan) => plan.guarded),
    differences: shared(planned.map(([name, plan]) => [name, plan.differences])),
    warnings: shared(planned.map(([name, plan]) => [name, plan.warnings])),
    ...(needed > 0 && { approvals: { instances: namesOf(awaitsOthers), needed } }),
  };
}

/** Each distinct item once, with the instances that have it. The rarest come first. */
function shared<T extends object>(byInstance: [string, T[] | undefined][]): Shared<T>[] {
  const all = new Map<string, Shared<T>>();
  for (const [name, items = []] of byInstance) {
    for (const item of items) {
      const known = all.get(JSON.stringify(item)) ?? { ...item, instances: [] };
      known.instances.push(name);
      all.set(JSON.stringify(item), known);
    }
  }
  return [...all.values()].sort((a, b) => a.instances.length - b.instances.length);
}

export const isLastWave = ({ waves }: Summary, wave: number): boolean => wave >= waves.length - 1;

/** The steps of a wave. An instance with nothing to change goes with the first wave that needs it, or else the last. */
export function stepsOfWave({ steps }: Pick<Run, 'steps'>, { waves }: Summary, wave: number): Step[] {
  const last = Math.max(waves.length - 1, 0);
  const listed = new Map(waves.flatMap((names, index) => names.map((name) => [name, index] as const)));
  const neededBy = new Map<string, number>();
  const waveOf = (name: string) => listed.get(name) ?? neededBy.get(name) ?? last;
  for (const { name, needs } of steps.toReversed()) {
    for (const need of needs) neededBy.set(need, Math.min(waveOf(name), neededBy.get(need) ?? last));
  }
  return steps.filter(({ name }) => waveOf(name) === wave);
}

export type Verdict = 'apply' | 'ask' | 'refuse';

/** What to do with the plan that is made at an instance's turn. `moved` says that something it needs has changed. */
export function judgePlan({ kind, consent }: Run, approved: StepPlan, effects: Effect[], moved: boolean): Verdict {
  if (!approved.waitsFor && sameEffects(approved.effects, effects)) return 'apply';
  if (kind === 'rollout' || kind === 'undo') return 'refuse';
  if (consent || (approved.provisional && beyond(effects, approved.effects).length === 0)) return 'apply';
  if (approved.waitsFor && effects.every(({ action }) => action === 'create')) return 'apply';
  return approved.waitsFor || moved ? 'ask' : 'refuse';
}
