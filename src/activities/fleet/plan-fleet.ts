import type { Warning } from '../../model/changes.js';
import { type Difference, specDifferences } from '../../model/differences.js';
import type { Halt, Step, StepPlan, StepResult } from '../../model/fleet/run.js';
import { changesSomething } from '../../model/fleet/summary.js';
import type { Failure } from '../../model/messages.js';
import { type OperationInput, resolveSpec } from '../../model/pinned-spec.js';
import type { InstanceRecord } from '../../model/record.js';
import { readPinnedSpec } from '../../service/reading.js';
import { errorOf } from '../../service/results.js';
import { readRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { refuseAnotherModule } from './another-module.js';
import { comingOutputs, waysToPreview } from './coming-outputs.js';
import { describeInstance, describePlan, summariseWithValues } from './describe-plan.js';
import { type Driver, failed } from './driver.js';
import { RowWarnings } from './row-warnings.js';
import { kindOf, refuseOtherDependants, turnAway } from './step-guards.js';
import { inputOf } from './step-input.js';

const UNPREVIEWED = 'Its preview failed. Check that only its upstream is missing, or it will fail at its turn too';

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
  await plans.load();
  const warnings = new RowWarnings(driver.session.store, run);
  let halt: Halt | undefined;
  await driver.each(run.steps, async (step) => {
    if (plans.known.has(step.name)) return true;
    halt ??= await driver.haltBeforeStart(false);
    if (halt) return false;
    if (await driver.block(step)) return true;
    const found = withWarnings(await previewStep(driver, step, plans.known), await warnings.of(step));
    await ('outcome' in found ? driver.conclude(step.name, found) : plans.add(step.name, found));
    return true;
  });
  halt ??= await driver.halt(false);
  if (halt) return { halt, waves: 0 };

  const summary = await summariseWithValues(driver.session.store, run, plans.known);
  const { waves, restated, approvals } = await folder.summaries.add('0', summary);
  if (!run.dryRun && (await driver.halt(true)) === 'stopped') return { halt: 'stopped', waves: 0 };
  const asks = (!run.consent || approvals !== undefined) && waves.length + restated.length > 0;
  return { dryRun: run.dryRun, asks, waves: Math.max(waves.length, 1) };
}

/** A step that failed has no plan to carry them, and they may be its cause. */
function withWarnings(found: StepPlan | StepResult, warnings: Warning[]): StepPlan | StepResult {
  if (warnings.length === 0) return found;
  if (!('outcome' in found)) return { ...found, warnings: [...warnings, ...(found.warnings ?? [])] };
  if (found.outcome !== 'failed') return found;
  const said = warnings.map(({ summary, detail }) => `Warning: ${summary}. ${detail}`);
  return { ...found, reason: [found.reason, ...said].join('\n') };
}

async function previewStep(driver: Driver, step: Step, plans: Map<string, StepPlan>): Promise<StepPlan | StepResult> {
  const { run, review } = driver;
  const { store } = driver.session;
  const { name, settings } = step;
  const destroys = kindOf(driver, step) === 'destroy';
  if (destroys) await refuseOtherDependants(driver, name);
  const record = await readRecord(store, name);
  if (run.kind === 'down' && record?.life !== 'live' && !record?.interruption && !record?.running)
    return { outcome: 'unchanged' };
  const coming = await comingOutputs(driver, step, plans);
  const provisional = coming.size > 0 || undefined;
  if (step.onlyIfMoved && !provisional) return { outcome: 'unchanged' };
  const turnedAway = await turnAway(driver, step, record, provisional);
  if (turnedAway) return turnedAway;

  const ways = provisional ? waysToPreview(coming, await isWrapped(store, step, record)) : [coming];
  let obstacle: Failure | undefined;
  for (const [attempt, outputs] of ways.entries()) {
    const input = await inputOf(driver, step, record, outputs);
    const request = { kind: destroys ? 'destroy' : 'plan', preview: true, input, settings } as const;
    const result = await driver.operate(name, attempt === 0 ? 'preview' : `preview-${attempt}`, request);
    if (result.error) {
      // A policy may refuse a plan for what its unknown values only might do.
      const mayPassLater = result.error.code === 'engine' || (provisional && result.error.code === 'refused');
      if (run.kind !== 'up' || !mayPassLater || awaited(step, plans).length === 0) return failed(result);
      obstacle ??= result.error;
      continue;
    }
    if (!result.plan) return { effects: [], outputs: [], stores: 'spec' };
    if (run.kind === 'rollout' && !run.takeOver && record) await refuseAnotherModule(store, record, result.plan);
    // Its turn decides. This only spares the fleet a half-done merge, where the plan is final already.
    const refused = provisional ? undefined : await review?.refusePlan(name, record, result.plan.blob);
    return (
      refused ?? {
        ...(await describePlan(store, step, record, result.plan)),
        input: await store.putJsonBlob(input),
        provisional,
      }
    );
  }
  const unplanned = describeInstance(step, record);
  const differences = [...(await rowAgainstStored(driver, step, record)), ...(unplanned.differences ?? [])];
  const warnings = obstacle && [{ summary: UNPREVIEWED, detail: (await errorOf(store, obstacle)).message }];
  return { ...unplanned, differences, warnings, waitsFor: provisional ? [...coming.keys()] : awaited(step, plans) };
}

/** With no plan to tell, only the row can say what else changes. */
async function rowAgainstStored({ session: { store } }: Driver, step: Step, record: InstanceRecord | undefined) {
  if (record?.life !== 'live' || !record.deployment) return [];
  const [{ spec = {} }, stored] = await Promise.all([
    store.getJsonBlob<OperationInput>(step.input),
    readPinnedSpec(store, record.deployment),
  ]);
  const isLinked = ({ kind, name = '' }: Difference) => kind === 'input' && Object.hasOwn(step.templates ?? {}, name);
  return specDifferences(stored.spec, resolveSpec(step.name, stored.spec, spec, true)).filter((one) => !isLinked(one));
}

/** The upstreams that have yet to change. Its data sources may look for what those will make. */
const awaited = ({ needs }: Step, plans: Map<string, StepPlan>): string[] =>
  needs.filter((need) => changesSomething(plans.get(need) ?? { effects: [], outputs: [] }));

async function isWrapped(store: Store, step: Step, record: InstanceRecord | undefined): Promise<boolean> {
  const given = (await store.getJsonBlob<OperationInput>(step.input)).spec?.layout;
  const stored = record?.life === 'live' && record.deployment;
  return (given ?? (stored && (await readPinnedSpec(store, stored)).spec.layout)) !== 'root';
}
