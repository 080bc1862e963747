import { invalid } from '../../model/errors.js';
import { formatOf, type Run } from '../../model/fleet/run.js';
import { checkName } from '../../model/names.js';
import { each } from '../../store/each.js';
import type { RunCall } from '../backend.js';
import type { Session } from '../session.js';
import { storeFiles, withStoredFiles } from '../uploads.js';
import { requireReview } from './saved-review.js';
import { type Candidate, scopeRows } from './scope.js';
import { stepsToUndo } from './undo.js';

/** Enough to keep several workers busy. Their own capacity is what bounds the load. */
const AT_ONCE = 16;

/** Checks a caller's request, works out its steps, and stores all that they refer to. The run itself is not stored. */
export async function newRun(session: Session, call: RunCall, id: string): Promise<Run> {
  const { store } = session;
  const { request, dryRun = false, saveAs } = call;
  const { kind, orphans, waves, maxFailures, verify, bakeMs, onFailure, takeOver, manifest, undoes } = request;
  const concurrency = checkConcurrency(call.concurrency);
  checkCall(call);
  if (call.detach) await session.link.requireStanding('--detach');
  const review = request.reviewed === undefined ? undefined : await requireReview(store, request.reviewed, request);

  const files = await storeFiles(store, request.files);
  const given = request.steps.map((step) => ({ ...step, input: withStoredFiles(step.input, files) }));
  let chosen: Candidate[] = given;
  if (kind === 'up') chosen = await scopeRows(store, given, { changed: request.changed, reviewed: review?.instances });
  if (undoes) {
    const input = withStoredFiles(undoes.input, files);
    chosen = (await stepsToUndo(store, undoes.id)).map((step) => ({ ...step, input }));
  }
  if (!dryRun && chosen.some(({ settings }) => settings?.ttlMs)) await session.link.requireStanding('A ttl');
  const steps = await each(chosen, async (step) => ({ ...step, input: await store.putJsonBlob(step.input) }));

  // What follows from the instances is left out, since a run under way is changing them. So are labels to remove.
  const asked = given.map(({ settings, ...step }) => {
    const labels = Object.entries(settings?.labels ?? {}).filter(([, value]) => value !== null);
    return [step, { ...settings, labels }];
  });
  const guards = { verify, bakeMs, onFailure, reviewed: review?.folder.id, undoes: undoes?.id };
  const run = {
    ...{ kind, steps, orphans, waves, maxFailures, takeOver, manifest, ...guards },
    passedOver: (request.passedOver ?? 0) + (undoes ? 0 : given.length - steps.length),
    archives: [...new Set(files.values())].sort(),
    id,
    by: session.by,
    reason: session.reason,
    within: session.bounds?.within,
    at: new Date().toISOString(),
    digest: store.digest(Buffer.from(JSON.stringify([kind, asked, waves, maxFailures, guards, request.changed]))),
    concurrency,
    dryRun,
    savedAs: saveAs,
    consent: call.consent,
  };
  return { ...run, format: formatOf(run) };
}

export function checkConcurrency(concurrency = AT_ONCE): number {
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > 1000)
    throw invalid('--concurrency must be a whole number from 1 to 1000.');
  return concurrency;
}

function checkCall({ request, dryRun, saveAs }: RunCall): void {
  if (saveAs === undefined) return;
  checkName(saveAs, 'review key');
  if (!dryRun || request.kind !== 'up')
    throw invalid('--save-as keeps a dry run of `tempeh up` as a review. Add --dry-run.');
  if (request.reviewed !== undefined)
    throw invalid('--save-as makes a review, and --reviewed applies one. Give only one.');
  if (/^\d{14}-[0-9a-f]{10}$/.test(saveAs))
    throw invalid("A review's key cannot look like the id of a run. Choose another.");
}
