import { isDeepStrictEqual } from 'node:util';
import { effectsOf } from '../../model/fleet/groups.js';
import { describeLink, linksOf } from '../../model/fleet/links.js';
import type { Halt, Step, StepPlan } from '../../model/fleet/run.js';
import { changesSomething, summarise } from '../../model/fleet/summary.js';
import { changeSettings } from '../../model/instance-settings.js';
import { type InstanceRecord, isDestructive, type PlanRef } from '../../model/record.js';
import { hasDependants } from '../../model/rules.js';
import { readPlan } from '../../service/reading.js';
import { liveDependants, readRecord } from '../../store/records.js';
import type { Documents } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import { refuseAnotherModule } from './another-module.js';
import { type Driver, failed } from './driver.js';
import { inputOf } from './step-input.js';

export interface FleetPlanned {
  halt?: Halt | undefined;
  dryRun?: boolean;
  /** It needs an approval that was not given in advance. */
  asks?: boolean;
  waves: number;
}

/** Previews every instance's plan. Nothing is saved with an instance, so a run that is declined leaves no trace. */
export async function planFleet(driver: Driver): Promise<FleetPlanned> {
  const { folder, run } = driver;
  const plans = folder.plans(0);
  const names = new Set(run.steps.map(({ name }) => name));
  await plans.load();
  let halt: Halt | undefined;
  await driver.each(run.steps, async (step) => {
    if (plans.known.has(step.name)) return true;
    halt ??= await driver.haltBeforeStart(false);
    if (halt) return false;
    if (await driver.block(step)) return true;
    if (run.kind === 'down') await refuseOtherDependants(driver.session.store, step.name, names);
    await planStep(driver, step, plans);
    return true;
  });
  halt ??= await driver.halt(false);
  if (halt) return { halt, waves: 0 };

  const { waves, restated } = await folder.summaries.add('0', summarise(run, plans.known));
  if (!run.dryRun && (await driver.halt(true)) === 'stopped') return { halt: 'stopped', waves: 0 };
  const asks = !run.consent && waves.length + restated.length > 0;
  return { dryRun: run.dryRun, asks, waves: Math.max(waves.length, 1) };
}

async function planStep(driver: Driver, step: Step, plans: Documents<StepPlan>): Promise<unknown> {
  const { store } = driver.session;
  const { name, settings } = step;
  const { kind } = driver.run;
  const record = await readRecord(store, name);
  const defer = (waitsFor: string[]) => plans.add(name, { effects: [], outputs: [], waitsFor });
  if (kind === 'down' && record?.life !== 'live' && !record?.interruption && !record?.running) {
    return driver.conclude(name, { outcome: 'unchanged' });
  }

  const unknown = new Set<string>();
  for (const link of linksOf(step.templates)) {
    const upstream = plans.known.get(link.instance);
    if (!upstream || !changesSomething(upstream)) continue;
    const settled = !upstream.waitsFor && !upstream.outputs.includes(link.output) && (await driver.outputs.find(link));
    if (!settled) unknown.add(describeLink(link));
  }
  if (unknown.size > 0) return defer([...unknown]);

  const input = await inputOf(driver, step, record);
  const request = { kind: kind === 'down' ? 'destroy' : 'plan', preview: true, input, settings } as const;
  const result = await driver.operate(name, 'preview', request);
  if (result.error) {
    // Its data sources may look for what an upstream has yet to make.
    const coming = step.needs.filter((need) => changesSomething(plans.known.get(need) ?? { effects: [], outputs: [] }));
    const mayPassLater = kind === 'up' && result.error.code === 'engine' && coming.length > 0;
    return mayPassLater ? defer(coming) : driver.conclude(name, failed(result));
  }
  if (!result.plan) return plans.add(name, { effects: [], outputs: [], stores: 'spec' });
  if (kind === 'rollout' && !driver.run.takeOver && record) await refuseAnotherModule(store, record, result.plan);
  return plans.add(name, {
    ...(await describePlan(store, step, record, result.plan)),
    input: await store.putJsonBlob(input),
  });
}

export async function describePlan(
  store: Store,
  { settings }: Step,
  record: InstanceRecord | undefined,
  plan: PlanRef,
): Promise<StepPlan> {
  const view = await readPlan(store, plan.blob);
  const before = record?.settings ?? { labels: {} };
  const after = changeSettings(before, settings ?? {}, Date.now());
  const current = record?.life === 'live' && record.deployment === plan.deployment && !record.failure && !plan.destroy;
  const sameSettings = isDeepStrictEqual(JSON.parse(JSON.stringify(after)), before);
  return {
    plan: plan.blob,
    effects: effectsOf(view),
    outputs: view.outputs.map((output) => output.name),
    stores: current ? (sameSettings ? undefined : 'settings') : 'spec',
    guarded: Boolean((before.protect || after.protect) && isDestructive(plan)),
  };
}

/** The instance's workflow would refuse too, but only after its dependants in the manifest had been destroyed. */
async function refuseOtherDependants(store: Store, name: string, leaving: Set<string>): Promise<void> {
  const others = (await liveDependants(store, name)).filter((dependant) => !leaving.has(dependant));
  if (others.length > 0) throw hasDependants(name, others);
}
