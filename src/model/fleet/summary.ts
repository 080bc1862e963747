import { type Effect, groupPlans, sameEffects } from './groups.js';
import type { Run, Step, StepPlan, Summary } from './run.js';
import { cutWaves } from './waves.js';

export const changesSomething = ({ effects, waitsFor }: StepPlan): boolean => effects.length > 0 || Boolean(waitsFor);

/** `plans` has the instances that this round is about. One whose planning failed is not among them. */
export function summarise(run: Run, plans: Map<string, StepPlan>): Summary {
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
  return {
    groups: groupPlans(planned),
    waves: cutWaves(order, run.waves),
    quiet: namesOf((plan) => !changesSomething(plan)),
    restated: namesOf((plan) => !changesSomething(plan) && plan.stores),
    deferred: planned.flatMap(([name, { waitsFor }]) => (waitsFor ? [{ name, waitsFor }] : [])),
    guarded: namesOf((plan) => plan.guarded),
  };
}

/** The steps of a wave. Only a rollout has several, and its last takes along the instances with nothing to change. */
export function stepsOfWave(run: Run, { waves, quiet }: Summary, wave: number): Step[] {
  if (run.kind !== 'rollout') return run.steps;
  const names = new Set([...(waves[wave] ?? []), ...(wave >= waves.length - 1 ? quiet : [])]);
  return run.steps.filter(({ name }) => names.has(name));
}

export type Verdict = 'apply' | 'ask' | 'refuse';

/** What to do with the plan that is made at an instance's turn. `moved` says that something it needs has changed. */
export function judgePlan({ kind, consent }: Run, approved: StepPlan, effects: Effect[], moved: boolean): Verdict {
  if (!approved.waitsFor && sameEffects(approved.effects, effects)) return 'apply';
  if (kind === 'rollout') return 'refuse';
  if (consent) return 'apply';
  if (approved.waitsFor && effects.every(({ action }) => action === 'create')) return 'apply';
  return approved.waitsFor || moved ? 'ask' : 'refuse';
}
