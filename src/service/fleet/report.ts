import { isSuccess, type Run, type RunProgress, type RunResult, type StepResult } from '../../model/fleet/run.js';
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
  const { outcome = 'pending', reason, detail, operationId = null } = found ?? {};
  const explained = reason && (await errorOf(store, { code: 'engine', message: reason, detail })).message;
  return { name, outcome, reason: explained ?? null, operationId };
}

export async function reviewOf(store: Store, run: Run, round: number): Promise<Review | null> {
  const folder = new RunFolder(store, run.id);
  const summary = await folder.summaries.get(String(round));
  if (!summary) return null;
  const { groups, waves, quiet, restated, deferred, guarded } = summary;
  const planned = new Set([...waves.flat(), ...quiet]);
  const unplanned = round === 0 ? run.steps.filter(({ name }) => !planned.has(name)) : [];
  const others = await each(unplanned, async ({ name }) => outcomeOf(store, name, await folder.outcomes.get(name)));
  return {
    groups,
    waves,
    unchanged: [...quiet, ...others.filter(({ outcome }) => outcome === 'unchanged').map(({ name }) => name)],
    restated,
    deferred,
    protected: guarded,
    problems: others.filter(({ outcome }) => outcome !== 'unchanged'),
    orphans: round === 0 ? run.orphans : [],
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
  const [progress, review] = await Promise.all([folder.progress(), reviewOf(store, run, 0), folder.outcomes.load()]);
  const [unchanged, deferred] = [new Set(review?.unchanged), new Set(review?.deferred.map(({ name }) => name))];
  const unreached = (name: string): InstanceOutcome['outcome'] => {
    if (result?.ending !== 'planned') return result ? 'not-run' : 'pending';
    return unchanged.has(name) ? 'unchanged' : deferred.has(name) ? 'deferred' : 'planned';
  };
  const instances = await each(run.steps, async ({ name }) => {
    const found = folder.outcomes.known.get(name);
    return { ...(await outcomeOf(store, name, found)), outcome: found?.outcome ?? unreached(name) };
  });
  const status = statusOfRun(progress, result);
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
    ...(result?.reason && { reason: result.reason }),
  };
}
