import type { InstanceOutcome, Review, RunReport, RunStatus, RunSummary } from '../../service/fleet/types.js';
import { table } from '../terminal.js';
import { renderReasons, renderReview } from './review.js';

const AGAIN = 'run the command again: it skips what is done.';

/** How the run stands, and what to do about it. */
const STANDINGS: Record<RunStatus, [standing: string, advice?: string]> = {
  planning: ['is planning'],
  'awaiting-approval': ['awaits approval'],
  applying: ['is applying'],
  paused: ['is paused'],
  cancelling: ['is being cancelled'],
  planned: ['only planned, and changed nothing'],
  succeeded: ['succeeded'],
  incomplete: ['is incomplete', `Deal with the causes above, then ${AGAIN}`],
  stopped: ['stopped, with more failures than --max-failures allows', `Deal with the causes above, then ${AGAIN}`],
  cancelled: ['was cancelled', `To finish it, ${AGAIN}`],
  abandoned: ['was abandoned, since its command ended or Temporal lost it', `To finish it, ${AGAIN}`],
};

/** In the order in which they are counted. */
const COUNTED: Record<InstanceOutcome['outcome'], string> = {
  applied: 'applied',
  destroyed: 'destroyed',
  planned: 'with changes',
  deferred: 'not planned yet',
  unchanged: 'unchanged',
  failed: 'failed',
  'plan-changed': 'with a changed plan',
  'awaiting-approval': 'awaiting approval',
  blocked: 'blocked',
  pending: 'pending',
  'not-run': 'not run',
};

export const nameRun = ({ kind, id }: Pick<RunSummary, 'kind' | 'id'>): string => `The \`${kind}\` run ${id}`;

/** Tells the outcomes that a review has given already, so that they need not be said again. */
export function toldBy(review: Review | null): (outcome: InstanceOutcome) => boolean {
  const unchanged = new Set(review?.unchanged);
  const problems = new Set(review?.problems.map(({ name }) => name));
  return ({ name, outcome }) => problems.has(name) || (outcome === 'unchanged' && unchanged.has(name));
}

/** It is shown below the run's review, and repeats neither the reasons nor the unchanged instances there. */
export function renderReport(report: RunReport, { declined = false } = {}): string {
  const { status, instances, reason } = report;
  const isTold = toldBy(report.review);
  const news = instances.filter((one) => !isTold(one));
  if (declined && news.every(({ outcome }) => outcome === 'not-run'))
    return `${nameRun(report)} was not approved. Nothing was applied.`;

  const listed = status === 'planned' ? [] : instances.filter((one) => one.outcome !== 'unchanged' || !isTold(one));
  const [standing, advice] = STANDINGS[status];
  const parts = [
    listed.length > 0 && table([['NAME', 'OUTCOME'], ...listed.map(({ name, outcome }) => [name, outcome])]),
    renderReasons(news.filter((one) => one.reason)),
    [`${nameRun(report)} ${standing}. ${tally(instances)}`, reason, advice].filter(Boolean).join('\n'),
  ];
  return parts.filter(Boolean).join('\n\n');
}

/** The review speaks of what will happen, though by now it may have. */
export function renderRunStatus(report: RunReport): string {
  const { review } = report;
  return review
    ? `As it was planned:\n\n${renderReview(review)}\n\nAs it stands:\n\n${renderReport(report)}`
    : renderReport(report);
}

function tally(instances: InstanceOutcome[]): string {
  const counts = Object.entries(COUNTED).flatMap(([outcome, words]) => {
    const count = instances.filter((one) => one.outcome === outcome).length;
    return count > 0 ? `${count} ${words}` : [];
  });
  return `Instances: ${counts.join(', ') || 'none'}.`;
}

export function renderRuns(runs: RunSummary[]): string {
  if (runs.length === 0) return 'No runs.';
  const rows = runs.map(({ id, kind, status, by, at }) => [id, kind, status, `${at.slice(0, 19)}Z`, by]);
  return table([['ID', 'COMMAND', 'STATUS', 'STARTED', 'BY'], ...rows]);
}
