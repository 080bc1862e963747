import { describeCheck } from '../../model/changes.js';
import { groupBy } from '../../model/lists.js';
import type { InstanceOutcome, Review, RunReport, RunStatus, RunSummary } from '../../service/fleet/types.js';
import { table } from '../terminal.js';
import { renderReasons, renderReview } from './review.js';
import { indent, some } from './words.js';

const AGAIN = 'run the command again: it skips what is done.';

/** How the run stands, and what to do about it. */
const STANDINGS: Record<RunStatus, [standing: string, advice?: string]> = {
  planning: ['is planning'],
  'awaiting-approval': ['awaits approval'],
  applying: ['is applying'],
  baking: ['is baking a wave'],
  'rolling-back': ['is rolling back'],
  paused: ['is paused'],
  cancelling: ['is being cancelled'],
  planned: ['only planned, and changed nothing'],
  succeeded: ['succeeded'],
  incomplete: ['is incomplete', `Deal with the causes above, then ${AGAIN}`],
  stopped: ['stopped, with more failures than --max-failures allows', `Deal with the causes above, then ${AGAIN}`],
  'rolled-back': ['had more failures than --max-failures allows, and was rolled back'],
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
  'rolled-back': 'rolled back',
  failed: 'failed',
  unhealthy: 'unhealthy',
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
  return ({ name, outcome, reason }) =>
    problems.has(name) || (outcome === 'unchanged' && !reason && unchanged.has(name));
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
    renderFailingChecks(instances.filter(({ outcome }) => outcome !== 'unhealthy')),
    [
      `${nameRun(report)} ${standing}. ${tally(instances)}`,
      reason,
      !(reason && status === 'stopped') && advice,
      renderSaved(report),
    ]
      .filter(Boolean)
      .join('\n'),
  ];
  return parts.filter(Boolean).join('\n\n');
}

function renderSaved({ savedAs, ok }: RunReport): string | undefined {
  if (!savedAs) return undefined;
  return ok
    ? `Saved as the review ${savedAs}. To apply it: tempeh up --reviewed ${savedAs}`
    : `The review ${savedAs} has failed, and cannot be applied.`;
}

function renderFailingChecks(instances: InstanceOutcome[]): string {
  const failing = instances.flatMap(({ name, failingChecks }) =>
    failingChecks ? { name, text: failingChecks.map(describeCheck).join('\n') } : [],
  );
  return groupBy(failing, ({ text }) => text)
    .map((alike) => `${some(alike.map(({ name }) => name))}: failing checks\n${indent(alike[0].text)}`)
    .join('\n\n');
}

/** The review speaks of what will happen, though by now it may have. */
export function renderRunStatus(report: RunReport): string {
  const { id, status, review, pendingReview } = report;
  const parts = [
    review && `As it was planned:\n\n${renderReview(review)}\n\nAs it stands:`,
    renderReport(report),
    pendingReview && `It now asks about this:\n\n${renderReview(pendingReview)}`,
    status === 'awaiting-approval' && `To approve it: tempeh rollout approve ${id}`,
  ];
  return parts.filter(Boolean).join('\n\n');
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
