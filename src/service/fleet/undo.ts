import { UNKNOWN } from '../../model/changes.js';
import { describeDifference, specDifferences } from '../../model/differences.js';
import { invalid, TempehError, unlessDamaged } from '../../model/errors.js';
import { describeLink } from '../../model/fleet/links.js';
import { dependantsOf, narrow } from '../../model/fleet/order.js';
import { isUndone } from '../../model/fleet/rollback.js';
import { type Run, runOfOperation, type Step, type StepResult, type Undo } from '../../model/fleet/run.js';
import { originOf, type PlanRef, type StateVersion } from '../../model/record.js';
import { REDACTED } from '../../model/secrets.js';
import type { BlobId } from '../../model/spec.js';
import { each } from '../../store/each.js';
import { readResult } from '../../store/operations.js';
import { readRecord } from '../../store/records.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import { versionsBack } from '../../store/versions.js';
import { readPinnedSpec, readPlan } from '../reading.js';
import { sameRelease, wasWhole } from '../rollback.js';
import type { Plan } from '../types.js';

/** Workers' clocks date the versions, and a caller's the run. */
const CLOCK_SKEW_MS = 24 * 3_600_000;

export type UndoStep = Omit<Step, 'input'> & { undo: Undo };

/** The steps that undo a run which has ended. Throws if it cannot be undone. */
export async function stepsToUndo(store: Store, id: string): Promise<UndoStep[]> {
  const folder = new RunFolder(store, id);
  const [run, result] = await Promise.all([folder.run(), folder.result()]);
  if (run.kind === 'down' || run.kind === 'undo')
    throw invalid(`Run ${id} is \`${run.kind}\`. Only \`up\` and \`rollout\` can be undone.`);
  if (!result)
    throw new TempehError('refused', `Run ${id} is under way. End it first, with \`tempeh rollout cancel ${id}\`.`);
  const steps = await undoStepsOf(store, run);
  if (steps.length === 0) throw invalid(`Run ${id} changed no instance, so there is nothing to undo.`);
  return steps;
}

/** A step for each instance that the run changed, dependants first. The instances' own histories tell which. */
export async function undoStepsOf(store: Store, run: Run): Promise<UndoStep[]> {
  const { outcomes } = new RunFolder(store, run.id);
  await outcomes.load();
  const trace = async (name: string) =>
    traceRun(store, run, name, await heldPlanOf(store, name, outcomes.known.get(name)));
  const traces = new Map(
    await each(
      run.steps,
      async ({ name }) => [name, await unlessDamaged(trace(name), ({ message }) => message)] as const,
    ),
  );
  const lost = new Set(
    [...traces].flatMap(([name, found]) => (typeof found === 'object' ? lostOutputs(name, found) : [])),
  );

  const dependants = dependantsOf(run.steps);
  const reversed = run.steps
    .map(({ name }) => ({ name, needs: dependants.get(name)?.map((one) => one.name) ?? [] }))
    .toReversed();
  return each(
    narrow(reversed, ({ name }) => traces.get(name) !== undefined),
    async (step) => {
      const found = traces.get(step.name) as Trace | string;
      const undo =
        typeof found === 'string' ? found : await unlessDamaged(undoOf(store, found, lost), ({ message }) => message);
      return { ...step, undo: typeof undo === 'string' ? { unknown: undo } : undo };
    },
  );
}

/** The plan that a run left awaiting a person. */
export async function heldPlanOf(
  store: Store,
  name: string,
  ended: StepResult | undefined,
): Promise<PlanRef | undefined> {
  if (ended?.outcome !== 'awaiting-approval' || !ended.operationId) return undefined;
  return (await readResult(store, name, ended.operationId))?.plan;
}

/** What a run did to one instance. */
interface Trace {
  /** The spec that it left. */
  from: BlobId;
  /** The plans that it applied, as far as they are still kept. */
  plans: Plan[];
  /** The version from just before it, and the last one before it that was applied in full. */
  before: StateVersion | undefined;
  whole: StateVersion | undefined;
}

/** A plan that the run left to a person is the run's change too, once that person has approved it. */
async function traceRun(store: Store, run: Run, name: string, held: PlanRef | undefined): Promise<Trace | undefined> {
  const record = await readRecord(store, name);
  const isOwn = (version: StateVersion) =>
    originOf(version).cause === 'apply' &&
    (runOfOperation(version.operation) === run.id ||
      (held !== undefined && version.deployment === held.deployment && version.at >= held.at));
  const own: StateVersion[] = [];
  /** Newest first, back to the start of this life of the instance. */
  let earlier: StateVersion[] = [];
  for await (const version of record ? versionsBack(store, record) : []) {
    if (isOwn(version)) {
      own.push(version);
      earlier = [];
      continue;
    }
    earlier.push(version);
    const isPast = Date.parse(version.at) < Date.parse(run.at) - CLOCK_SKEW_MS;
    if (isPast && (own.length === 0 || earlier.some(wasWhole))) break;
  }
  const from = own[0]?.deployment;
  if (!from) return undefined;
  const end = earlier.findIndex((version) => originOf(version).cause === 'destroy' && version.state.blank);
  const life = end < 0 ? earlier : earlier.slice(0, end);
  const plans = await each(own, async ({ operation }) => {
    const blob = (await unlessDamaged(readResult(store, name, operation)))?.plan?.blob;
    return (blob && (await unlessDamaged(readPlan(store, blob)))) || [];
  });
  return { from, plans: plans.flat(), before: life[0], whole: life.find(wasWhole) };
}

/** The outputs whose earlier values may name an object that the run has destroyed. No rollback brings that back. */
function lostOutputs(instance: string, { plans }: Trace): string[] {
  const destructive = plans.filter(({ changes }) =>
    changes.some(({ action }) => action === 'replace' || action === 'delete'),
  );
  return destructive.flatMap(({ outputs }) =>
    outputs.flatMap(({ name: output, after }) => (after?.includes(UNKNOWN) ? describeLink({ instance, output }) : [])),
  );
}

async function undoOf(store: Store, { from, plans, before, whole }: Trace, lost: Set<string>): Promise<Undo> {
  if (!before) return { from };
  if (!whole?.deployment)
    return { unknown: 'It was never applied in full before the run, so it has no spec to return to.' };
  const [earlier, left] = await Promise.all([readPinnedSpec(store, whole.deployment), readPinnedSpec(store, from)]);
  const stale = Object.entries(earlier.spec.inputs).flatMap(([name, { from: links = [] }]) =>
    links.some((link) => lost.has(describeLink(link))) && Object.hasOwn(left.spec.inputs, name) ? name : [],
  );
  const inputs = { ...earlier.spec.inputs, ...Object.fromEntries(stale.map((name) => [name, left.spec.inputs[name]])) };
  const deployment =
    stale.length > 0 ? await store.putJsonBlob({ ...earlier, spec: { ...earlier.spec, inputs } }) : whole.deployment;
  const kept = specDifferences(earlier.spec, left.spec).filter(
    (one) => !isUndone(one) || (one.kind === 'input' && stale.includes(one.name ?? '')),
  );
  // A masked address could stand for another object too.
  const added = plans
    .flatMap(({ changes }) => changes)
    .filter(
      ({ action, importing, previousAddress, address }) =>
        action === 'create' && !importing && !previousAddress && !address.includes(REDACTED),
    );
  const further = !before.deployment || !(await sameRelease(store, before.deployment, whole.deployment));
  return {
    from,
    to: { version: whole.version, deployment },
    added: added.map(({ address }) => address),
    keeps: kept.map(describeDifference),
    further: further || undefined,
  };
}
