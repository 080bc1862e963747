import { isDeepStrictEqual } from 'node:util';
import type { Change, PlanView } from '../../model/changes.js';
import type { Difference } from '../../model/differences.js';
import { effectsOf } from '../../model/fleet/groups.js';
import { settingDifferences } from '../../model/fleet/row-differences.js';
import type { Run, Step, StepPlan, Summary } from '../../model/fleet/run.js';
import { summarise } from '../../model/fleet/summary.js';
import { ValueTally } from '../../model/fleet/values.js';
import { changeSettings } from '../../model/instance-settings.js';
import type { SavedPlan } from '../../model/pinned-spec.js';
import { isGuarded } from '../../model/protection.js';
import type { InstanceRecord, PlanRef } from '../../model/record.js';
import { approvalsFor } from '../../model/rules.js';
import { pinnedDifferences } from '../../service/pinned-differences.js';
import { readPlan } from '../../service/reading.js';
import { each } from '../../store/each.js';
import type { Store } from '../../store/store.js';

/** Views are read this many at a time, so that a large fleet's are never all in memory. */
const VIEWS_AT_ONCE = 32;

/** What a run keeps of an instance that it has, or has not, been able to plan. */
export function describeInstance({ settings }: Step, record: InstanceRecord | undefined): StepPlan {
  return {
    effects: [],
    outputs: [],
    approvals: approvalsFor(record, settings) || undefined,
    differences: settingDifferences(record?.settings ?? { labels: {} }, settings),
    base: { version: record?.head?.version ?? 0, deployment: record?.deployment },
  };
}

export async function describePlan(
  store: Store,
  step: Step,
  record: InstanceRecord | undefined,
  plan: PlanRef,
): Promise<StepPlan> {
  const stored = record?.life === 'live' ? record.deployment : undefined;
  const [view, inSpec] = await Promise.all([
    readPlan(store, plan.blob),
    plan.destroy ? [] : pinnedDifferences(store, stored, plan.deployment),
  ]);
  const before = record?.settings ?? { labels: {} };
  const after = changeSettings(before, step.settings ?? {}, Date.now());
  const current = stored && inSpec.length === 0 && !record?.failure && !plan.destroy;
  const sameSettings = isDeepStrictEqual(JSON.parse(JSON.stringify(after)), before);
  const { differences = [], base, approvals } = describeInstance(step, record);
  return {
    plan: plan.blob,
    effects: effectsOf(view),
    outputs: view.outputs.map((output) => output.name),
    stores: current ? (sameSettings ? undefined : 'settings') : 'spec',
    guarded: Boolean((before.protect || after.protect) && isGuarded(before, plan, step.settings)),
    differences: [...inSpec, ...differences, ...view.changes.flatMap(takingIn)],
    warnings: view.warnings,
    approvals,
    base,
  };
}

function takingIn({ action, address, importing, previousAddress }: Change): Difference[] {
  return [
    ...(importing && action !== 'import' ? [{ kind: 'import' as const, name: address }] : []),
    ...(previousAddress && action !== 'move' ? [{ kind: 'move' as const, name: previousAddress, after: address }] : []),
  ];
}

/** What one approval covers, with the values that each group's plans set. */
export async function summariseWithValues(
  store: Store,
  run: Pick<Run, 'steps' | 'waves'>,
  plans: Map<string, StepPlan>,
): Promise<Summary> {
  const summary = summarise(run, plans);
  const tallies = [];
  for (const [group, { instances }] of summary.groups.entries()) {
    const tally = new ValueTally(group);
    for (let first = 0; first < instances.length; first += VIEWS_AT_ONCE) {
      const read = async (name: string) => {
        const { view } = await store.getJsonBlob<SavedPlan>(plans.get(name)?.plan as string);
        return [name, await store.getJsonBlob<PlanView>(view)] as const;
      };
      for (const [name, view] of await each(instances.slice(first, first + VIEWS_AT_ONCE), read)) tally.add(name, view);
    }
    tallies.push(tally.result());
  }
  return {
    ...summary,
    values: tallies.flatMap(({ attributes }) => attributes),
    omittedValues: tallies.map(({ omitted }) => omitted),
  };
}
