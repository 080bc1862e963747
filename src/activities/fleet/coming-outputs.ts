import type { PlannedOutputValue } from '../../model/fleet/footprint.js';
import { describeLink, linksOf } from '../../model/fleet/links.js';
import type { Step, StepPlan } from '../../model/fleet/run.js';
import { changesSomething } from '../../model/fleet/summary.js';
import type { SavedPlan } from '../../model/pinned-spec.js';
import type { Driver } from './driver.js';

/** By `describeLink`, each output that the step reads and that an upstream's plan changes, as that plan would leave it. */
export async function comingOutputs(driver: Driver, step: Step, plans: Map<string, StepPlan>) {
  const { store } = driver.session;
  const coming = new Map<string, PlannedOutputValue>();
  for (const link of linksOf(step.templates)) {
    const upstream = plans.get(link.instance);
    if (!upstream || !changesSomething(upstream)) continue;
    if (!upstream.waitsFor && !upstream.outputs.includes(link.output) && (await driver.outputs.find(link))) continue;
    const blob = upstream.plan && (await store.getJsonBlob<SavedPlan>(upstream.plan)).outputs;
    const outputs = blob ? await store.getJsonBlob<Record<string, PlannedOutputValue>>(blob) : {};
    const planned = Object.hasOwn(outputs, link.output) ? outputs[link.output] : undefined;
    coming.set(describeLink(link), planned ?? { sensitive: false });
  }
  return coming;
}

/** The ways to preview with those outputs, the most exact first. Only a wrapped module can be given an unknown value. */
export function waysToPreview(coming: Map<string, PlannedOutputValue>, wrapped: boolean): (typeof coming)[] {
  const known = [...coming.values()].filter(({ json }) => json !== undefined).length;
  // With a known value, a data source may look for what the upstream has yet to make.
  const unknown = new Map([...coming].map(([link, { sensitive }]) => [link, { sensitive }]));
  if (!wrapped) return known === coming.size ? [coming] : [];
  return known > 0 ? [coming, unknown] : [coming];
}
