import { approvalsOf } from '../../model/approvals.js';
import { actionOf } from '../../model/audit.js';
import { describeCounts } from '../../model/changes.js';
import { isUnderWay } from '../../model/fleet/run.js';
import { type Listing, unseenDoubts } from '../../model/record.js';
import { each } from '../../store/each.js';
import type { RunStatus, RunSummary } from '../fleet/types.js';
import type { Bounds } from '../session.js';
import type { Census, Counted } from './census.js';
import {
  type AttentionView,
  CONCERNS,
  type Concern,
  type ConcernKind,
  type InstanceRefusals,
  type Range,
} from './types.js';
import { tallyBy, windowOf } from './window.js';

/** Long enough to be seen before a weekend. */
const EXPIRY_NOTICE_MS = 3 * 24 * 3_600_000;
const LONGEST_TEXT = 300;
const EXPIRES = 'It is destroyed when its time to live ends.';
const OVERDUE = 'Its time to live has ended. It is destroyed as soon as nothing holds that up, such as a dependant.';

const RUN_CONCERNS: Partial<Record<RunStatus, [ConcernKind, string]>> = {
  'awaiting-approval': ['approval', 'is planned, and waits'],
  paused: ['stalled', 'is paused'],
  stopped: ['failure', 'stopped, with too many failures'],
  incomplete: ['failure', 'is incomplete'],
  'rolled-back': ['failure', 'had too many failures, and was rolled back'],
  abandoned: ['failure', 'was abandoned'],
};

interface Reader {
  scope: Bounds['visible'];
  seesRun(id: string): Promise<boolean>;
  refusalsOf(instance: string): Promise<InstanceRefusals>;
}

/** The gravest kind first, and within a kind what has waited longest. */
export async function viewAttention(
  census: Census,
  { scope, seesRun, refusalsOf }: Reader,
  query: Range & { kind?: ConcernKind | undefined },
): Promise<AttentionView> {
  const count = await census.read(scope);
  const runConcerns = concernsOfRuns(count.runs);
  const failed = new Set(runConcerns.flatMap(({ kind, run = '' }) => (kind === 'failure' ? run : [])));
  const open = await census.badEndings.needingPerson(failed, count.runs);
  const isForReader = async ({ run = '' }: Concern) => (!failed.has(run) || open.has(run)) && seesRun(run);
  const ofRuns = await each(runConcerns, async (concern) =>
    (await isForReader(concern)) ? [{ concern, counted: undefined }] : [],
  );
  const runsUnderWay = new Set(count.runs.filter(isUnderWay).map(({ id }) => id));
  const concernsOf = (counted: Counted) => concernsOfInstance(counted, runsUnderWay);
  const all = [
    ...ofRuns.flat(),
    ...count.instances.flatMap((counted) => concernsOf(counted).map((concern) => ({ concern, counted }))),
  ];
  const rank = ({ kind, at }: Concern) => `${CONCERNS.indexOf(kind)} ${at}`;
  const wanted = all.filter(({ concern }) => !query.kind || concern.kind === query.kind);
  const shown = windowOf(
    wanted.sort((a, b) => (rank(a.concern) < rank(b.concern) ? -1 : 1)),
    query,
  );
  const instances = [...new Set(shown.items.flatMap(({ counted }) => counted ?? []))];
  const now = (await census.renew(count, instances, scope)).flatMap(concernsOf);
  const items = shown.items.flatMap(({ concern }) =>
    concern.run ? concern : (now.find((one) => one.instance === concern.instance && one.kind === concern.kind) ?? []),
  );
  return {
    ...shown,
    items: await each(items, async (one) =>
      one.instance ? { ...one, refusals: await refusalsOf(one.instance) } : one,
    ),
    asOf: count.asOf,
    fleet: count.instances.length,
    counts: tallyBy(all, ({ concern }) => concern.kind),
  };
}

function concernsOfRuns(runs: RunSummary[]): Concern[] {
  return runs.flatMap(({ id, kind, status, by, at, dryRun }) => {
    const found = RUN_CONCERNS[status];
    if (!found || dryRun) return [];
    return { run: id, labels: {}, by, at, kind: found[0], text: `\`tempeh ${actionOf(kind)}\` ${found[1]}.` };
  });
}

const named = ({ first, count }: Listing) => first.slice(0, 3).join(', ') + (count > 3 ? ` and ${count - 3} more` : '');

/** At most one of each kind. */
function concernsOfInstance({ row, record, damage }: Counted, runsUnderWay: Set<string>): Concern[] {
  const concerns: Concern[] = [];
  const planId = record?.pending?.id;
  const add = (kind: ConcernKind, text: string, at: string | undefined, more?: Partial<Concern>) => {
    const brief = (text.split('\n', 1)[0] as string).slice(0, LONGEST_TEXT);
    concerns.push({ kind, instance: row.name, labels: row.labels, text: brief, at: at ?? null, planId, ...more });
  };
  if (!record) add('doubt', damage ?? '', undefined);
  if (!record || record.life === 'forgotten') return concerns;

  const { running, interruption, pending, failure, check, drift, failingChecks, checkout, settings, head } = record;
  if (running?.waitingFor) add('stalled', `It waits for ${running.waitingFor}.`, running.since);
  else if (checkout) add('stalled', 'Its state is checked out.', checkout.at, { by: checkout.by });
  // What an operation under way will leave is not known yet.
  if (running?.supervised) return concerns;

  const doubt = interruption?.doubt.count ? interruption.doubt : unseenDoubts(record);
  if (doubt?.count) add('doubt', `In doubt: ${named(doubt)}`, interruption?.at ?? head?.at);
  else if (interruption) add('doubt', interruption.reason, interruption.at);
  // A run approves its own plans.
  if (pending && !runsUnderWay.has(pending.run ?? '')) {
    const { by, counts } = pending;
    add('approval', describeCounts(counts), pending.at, { by, counts, approvals: approvalsOf(record, pending) });
  }
  if (failure && !interruption) add('failure', failure.message, failure.at, { operationId: failure.operation });
  else if (check?.error) add('failure', check.error, check.at);
  if (drift) add('drift', `Changed outside Tempeh: ${named(drift)}`, drift.since);
  if (record.life !== 'live') return concerns;
  if (failingChecks) add('checks', `Failing: ${named(failingChecks)}`, check?.at ?? head?.at);
  const expiresAt = settings.expiry?.at;
  if (expiresAt && !settings.protect && Date.parse(expiresAt) - Date.now() < EXPIRY_NOTICE_MS)
    add('expiry', Date.parse(expiresAt) > Date.now() ? EXPIRES : OVERDUE, expiresAt);
  return concerns;
}
