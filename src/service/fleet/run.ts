import { setTimeout as sleep } from 'node:timers/promises';
import { checkApprover } from '../../model/approvals.js';
import { TempehError, unlessDamaged } from '../../model/errors.js';
import { awaitsApproval, type RunProgress } from '../../model/fleet/run.js';
import { each } from '../../store/each.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import type { RunControl } from '../backend.js';
import type { Session } from '../session.js';
import { reviewOf, statusOfRun } from './report.js';
import type { Review, RunSummary } from './types.js';
import { abandonIfLost, signalRun } from './watch.js';

const TAKEN: Record<RunControl, (progress: RunProgress) => boolean> = {
  pause: ({ paused }) => paused,
  resume: ({ paused }) => !paused,
  cancel: ({ cancelled }) => cancelled,
};

const ANSWER_LOOK_MS = 500;

export function controlRun(session: Session, id: string, action: RunControl): Promise<void> {
  return steer(session, id, action, () => signalRun(session, id, action), TAKEN[action]);
}

/** With `read`, only if that is the round that waits. */
export async function approveRun(session: Session, id: string, read?: number): Promise<Review> {
  const folder = new RunFolder(session.store, id);
  const [run, result, progress] = await Promise.all([folder.run(), folder.result(), folder.progress()]);
  // A repeated call must not approve a round that has been put up since.
  const round =
    !result && progress && awaitsApproval(progress)
      ? await session.requests.settle('round', progress.round)
      : await session.requests.settled<number>('round');
  const review = round !== undefined && (await reviewOf(session.store, run, round));
  if (!review)
    throw new TempehError(
      'refused',
      `Run ${id} does not await approval. Its status is ${statusOfRun(progress, result)}.`,
    );
  if (read !== undefined && read !== round)
    throw new TempehError('refused', `Run ${id} has put up another review since. Read that first.`);
  checkApprover(session.by, review.approvals, `started run ${id}`);
  let after = review;
  const send = async () => {
    await answerRun(session, id, round, true);
    if (review.approvals) after = (await reviewOf(session.store, run, round)) ?? review;
  };
  const taken = (now: RunProgress) => Boolean(after.approvals?.missing) || now.approved || now.round > round;
  await steer(session, id, 'approve', send, taken);
  return after;
}

export async function answerRun(session: Session, id: string, round: number, agreed: boolean): Promise<void> {
  if (!agreed) return signalRun(session, id, 'cancel');
  await new RunFolder(session.store, id).addApprover(session.by, round);
  await signalRun(session, id, 'approve', round);
}

export async function awaitAnswer(store: Store, id: string, round: number, signal?: AbortSignal): Promise<void> {
  const folder = new RunFolder(store, id);
  for (;;) {
    await sleep(ANSWER_LOOK_MS, null, { signal });
    // An outage is no answer.
    const [result, progress] = await Promise.all([folder.result(), folder.progress()]).catch(() => []);
    if (result || (progress && (progress.round > round || !awaitsApproval(progress)))) return;
  }
}

/** Returns once the store shows the change, since that is where the run looks before each instance. */
async function steer(
  session: Session,
  id: string,
  action: RunControl | 'approve',
  send: () => Promise<void>,
  isTaken: (progress: RunProgress) => boolean,
): Promise<void> {
  const folder = new RunFolder(session.store, id);
  // It throws for an id that is no run's.
  await folder.run();
  const ended = (await folder.result()) || (await abandonIfLost(session, folder));
  if (!ended) await send();
  const { WORKER_WAIT_MS } = await import('../temporal.js');
  // A run that is cancelled or approved may well have ended by the next look.
  const mayEnd = action === 'cancel' || action === 'approve';
  for (const deadline = Date.now() + WORKER_WAIT_MS; Date.now() < deadline; await sleep(50)) {
    const [result, progress] = await Promise.all([folder.result(), folder.progress()]);
    if (progress && isTaken(progress) && (!result || mayEnd)) return;
    if (result) throw new TempehError('refused', `Run ${id} has ended already (${result.ending}).`);
  }
  const will = action === 'approve' ? 'be approved' : action;
  const message = `No worker answered. Run ${id} will ${will} once one is back. Start one with \`tempeh worker\`.`;
  throw new TempehError('unavailable', message);
}

/** Oldest first. */
export async function listRuns(store: Store): Promise<RunSummary[]> {
  return each(await RunFolder.list(store), async ({ heading: { id, kind, by, at, dryRun }, result }) => {
    const progress = result ? undefined : await unlessDamaged(new RunFolder(store, id).progress());
    return {
      id,
      kind,
      status: statusOfRun(progress, result),
      by,
      at,
      ...((dryRun || result?.ending === 'planned') && { dryRun: true }),
    };
  });
}
