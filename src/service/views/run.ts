import { describeDifference } from '../../model/differences.js';
import { unlessDamaged } from '../../model/errors.js';
import { describeEffect, isHarsh } from '../../model/fleet/groups.js';
import { awaitsApproval, runOfOperation } from '../../model/fleet/run.js';
import { groupBy } from '../../model/lists.js';
import { each } from '../../store/each.js';
import { readRecord } from '../../store/records.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import { reviewOf, runReport } from '../fleet/report.js';
import type { Review } from '../fleet/types.js';
import { harshestFirst, MOST_HARSH } from './plan.js';
import type { Few, Range, ReviewView, RunCell, RunView, RunWave } from './types.js';
import { few, tallyBy, windowOf } from './window.js';

const MOST = 30;
const AT_EACH_END = 15;
const NAMES = 8;

/** `offset` applies to the wave at the index `wave`. Every other shows its start. */
export async function viewRun(
  store: Store,
  id: string,
  query: Range & { wave?: number | undefined },
): Promise<RunView> {
  const folder = new RunFolder(store, id);
  // The review is read by this round's number, so an approval of that round is one of what was shown.
  const [run, progress, result] = await Promise.all([folder.run(), folder.progress(), folder.result()]);
  const { review: first, pendingReview: _, instances, ...heading } = await runReport(store, id);
  const review = progress?.round ? await reviewOf(store, run, progress.round) : first;

  const byName = new Map<string, RunCell>(instances.map((one) => [one.name, one]));
  // A later round goes through the waves of the first again.
  const waves = first?.waves ?? [];
  const inWaves = new Set(waves.flat());
  const others = instances.map(({ name }) => name).filter((name) => !inWaves.has(name));
  const waveOf = async (names: string[], index: number): Promise<RunWave> => {
    const cells = names.flatMap((name) => byName.get(name) ?? []);
    const shown = windowOf(cells, { limit: query.limit, offset: query.wave === index ? query.offset : 0 });
    const isUnderWay = !result && progress?.phase === 'applying' && progress.wave === index;
    return {
      ...shown,
      items: isUnderWay ? await each(shown.items, (cell) => withRunning(store, id, cell)) : shown.items,
      number: names === others ? null : index + 1,
      outcomes: tallyBy(cells, ({ outcome }) => outcome),
    };
  };
  const { verify = false, bakeMs = null, maxFailures = null, onFailure } = run;
  return {
    ...heading,
    ...(run.dryRun && { dryRun: true }),
    instances: instances.length,
    why: run.reason ?? null,
    progress: progress ?? null,
    ended: Boolean(result),
    awaitsApproval: Boolean(!result && review && progress && awaitsApproval(progress)),
    guards: { verify, bakeMs, maxFailures, rollsBack: Boolean(onFailure) },
    review: review && viewReview(review),
    waves: await Promise.all([...waves, ...(others.length > 0 ? [others] : [])].map(waveOf)),
    outcomes: tallyBy(instances, ({ outcome }) => outcome),
    troubles: few(
      instances.filter(({ outcome, reason, failingChecks }) => (reason && outcome !== 'unchanged') || failingChecks),
      MOST,
    ),
  };
}

async function withRunning(store: Store, run: string, cell: RunCell): Promise<RunCell> {
  const running = cell.outcome === 'pending' && (await unlessDamaged(readRecord(store, cell.name)))?.running;
  return running && runOfOperation(running.id) === run
    ? { ...cell, outcome: 'running', operationId: running.id }
    : cell;
}

/** Of a list in the order of how many share each thing. What is rare matters as much as what is common. */
const bothEnds = <T>(all: T[]): Few<T> => ({
  count: all.length,
  first: all.filter((_, index) => index < AT_EACH_END || index >= all.length - AT_EACH_END),
});

function viewReview(review: Review): ReviewView {
  const groups = review.groups.map(({ effects, instances }, index) => {
    const values = review.values.filter(({ group }) => group === index);
    return {
      effects: few(harshestFirst(effects), MOST),
      instances: few(instances, NAMES),
      values: { count: values.length + (review.omittedValues[index] ?? 0), first: values.slice(0, NAMES) },
    };
  });
  const harshOfGroups = review.groups.flatMap(({ effects, instances }) =>
    effects.filter(isHarsh).map((effect) => ({ ...effect, instances })),
  );
  const harsh = groupBy(harshestFirst(harshOfGroups), describeEffect).map((alike) => ({
    ...alike[0],
    instances: few(
      alike.flatMap(({ instances }) => instances),
      NAMES,
    ),
  }));
  const differences = review.differences.map((one) => ({
    kind: one.kind,
    text: describeDifference(one),
    instances: few(one.instances, NAMES),
  }));
  const warnings = review.warnings.map((one) => ({ ...one, instances: few(one.instances, NAMES) }));
  const { instances: _, ...approvals } = review.approvals ?? {};
  return {
    changes: review.waves.flat().length,
    groups: bothEnds(groups),
    harsh: few(harsh, MOST_HARSH),
    settings: few(
      differences.filter(({ kind }) => kind === 'setting'),
      MOST_HARSH,
    ),
    differences: bothEnds(differences.filter(({ kind }) => kind !== 'setting')),
    warnings: bothEnds(warnings),
    unchanged: review.unchanged.length - review.restated.length,
    restated: few(review.restated, NAMES),
    deferred: few(
      review.deferred.map(({ name }) => name),
      NAMES,
    ),
    protected: few(review.protected, NAMES),
    orphans: few(review.orphans, NAMES),
    approvals: review.approvals ? (approvals as ReviewView['approvals']) : null,
  };
}
