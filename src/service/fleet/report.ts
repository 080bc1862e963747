import {
  awaitsApproval,
  isSuccess,
  type Run,
  type RunProgress,
  type RunResult,
  type StepResult,
} from '../../model/fleet/run.js';
import { each } from '../../store/each.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import { readPlan } from '../reading.js';
import { errorOf } from '../results.js';
import type { Plan } from '../types.js';
import type { InstanceOutcome, Review, RunReport, RunStatus } from './types.js';

export function statusOfRun(progress: RunProgress | undefined, result: RunResult | undefined): RunStatus {
  if (result) return result.ending;
  if (progress?.cancelled) return 'cancelling';
  return progress?.paused ? 'paused' : (progress?.phase ?? 'planning');
}

export async function outcomeOf(store: Store, name: string, found: StepResult | undefined): Promise<InstanceOutcome> {
  const { outcome = 'pending', reason, detail, operationId = null, failingChecks } = found ?? {};
  const explained = reason && (await errorOf(store, { code: 'engine', message: reason, detail })).message;
  return { name, outcome, reason: explained ?? null, operationId, ...(failingChecks && { failingChecks }) };
}

/** What has become of an instance, with any revision and the run's own rollback. Load all three first. */
export async function latestOutcome(store: Store, folder: RunFolder, undone: RunFolder, name: string) {
  const own = await outcomeOf(store, name, folder.revisions.known.get(name) ?? folder.outcomes.known.get(name));
  const found = undone.outcomes.known.get(name);
  if (!found || (found.outcome === 'unchanged' && !found.reason)) return own;
  const undo = await outcomeOf(store, name, found);
  const cause = own.reason && `Its outcome was ${own.outcome}. ${own.reason}`;
  if (undo.outcome === 'rolled-back')
    return { ...undo, reason: [cause, undo.reason].filter(Boolean).join('\n') || null };
  if (undo.outcome === 'awaiting-approval')
    return { ...own, ...undo, reason: [undo.reason, cause].filter(Boolean).join('\n') };
  return { ...own, reason: [own.reason, `It was not rolled back. ${undo.reason}`].filter(Boolean).join('\n') };
}

export async function reviewOf(store: Store, run: Run, round: number): Promise<Review | null> {
  const folder = new RunFolder(store, run.id);
  const summary = await folder.summaries.get(String(round));
  if (!summary) return null;
  const { groups, waves, quiet, restated, deferred, guarded } = summary;
  const { values = [], omittedValues = [], differences = [], warnings = [] } = summary;
  const planned = new Set([...waves.flat(), ...quiet]);
  const unplanned = round === 0 ? run.steps.filter(({ name }) => !planned.has(name)) : [];
  const others = await each(unplanned, async ({ name }) => outcomeOf(store, name, await folder.outcomes.get(name)));
  const approvals = await folder.approvalsOf(round, run);
  return {
    groups,
    values,
    omittedValues,
    differences,
    warnings,
    waves,
    unchanged: [...quiet, ...others.filter(({ outcome }) => outcome === 'unchanged').map(({ name }) => name)],
    restated,
    deferred,
    protected: guarded,
    ...(approvals && { approvals: { ...approvals, instances: summary.approvals?.instances ?? [] } }),
    problems: others.filter(({ outcome }) => outcome !== 'unchanged'),
    orphans: round === 0 ? run.orphans : [],
    passedOver: round === 0 ? (run.passedOver ?? 0) : 0,
  };
}

/** The latest plan that the run put up for approval for an instance. */
export async function runPlan(store: Store, id: string, name: string): Promise<Plan | null> {
  const folder = new RunFolder(store, id);
  for (let round = (await folder.progress())?.round ?? 0; round >= 0; round -= 1) {
    const blob = (await folder.plans(round).get(name))?.plan;
    if (blob) return { ...(await readPlan(store, blob)), planId: null };
  }
  return null;
}

export async function runReport(store: Store, id: string): Promise<RunReport> {
  const folder = new RunFolder(store, id);
  const [run, result] = await Promise.all([folder.run(), folder.result()]);
  const undone = folder.rollback();
  const loading = [folder.outcomes, folder.revisions, undone.outcomes].map((documents) => documents.load());
  const [progress, review] = await Promise.all([folder.progress(), reviewOf(store, run, 0), ...loading]);
  const later = !result && progress && progress.round > 0 && awaitsApproval(progress);
  const pendingReview = later && (await reviewOf(store, run, progress.round));
  const [unchanged, deferred] = [new Set(review?.unchanged), new Set(review?.deferred.map(({ name }) => name))];
  const unreached = (name: string): InstanceOutcome['outcome'] => {
    if (result?.ending !== 'planned') return result ? 'not-run' : 'pending';
    return unchanged.has(name) ? 'unchanged' : deferred.has(name) ? 'deferred' : 'planned';
  };
  const instances = await each(run.steps, async ({ name }) => {
    const found = await latestOutcome(store, folder, undone, name);
    return folder.outcomes.known.has(name) ? found : { ...found, outcome: unreached(name) };
  });
  const status = statusOfRun(progress, result);
  const unfinished = status === 'stopped' && [...undone.outcomes.known.values()].some((one) => !isSuccess(one));
  const reason =
    result?.reason ??
    (unfinished &&
      `Not all of it was rolled back. Deal with the causes above, then run \`tempeh rollout undo ${id}\`.`);
  const ok = status === 'succeeded' || (status === 'planned' && [...folder.outcomes.known.values()].every(isSuccess));
  return {
    id: run.id,
    kind: run.kind,
    status,
    ok,
    by: run.by,
    at: run.at,
    review,
    instances,
    ...(reason && { reason }),
    ...(pendingReview && { pendingReview }),
    ...(run.savedAs && { savedAs: run.savedAs }),
    ...(run.reviewed && { reviewed: run.reviewed }),
    ...(run.undoes && { undoes: run.undoes }),
  };
}
