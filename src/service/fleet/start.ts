import { messageOf, TempehError } from '../../model/errors.js';
import type { Run } from '../../model/fleet/run.js';
import { nameReview } from '../../store/reviews.js';
import { RunFolder } from '../../store/run-folder.js';
import { audited } from '../audit/record.js';
import { describeRun } from '../audit/requests.js';
import type { RunCall, RunQuestion } from '../backend.js';
import type { Session } from '../session.js';
import type { Emit } from '../stream.js';
import { Disconnected } from '../withdrawal.js';
import { newRun } from './new-run.js';
import { runReport } from './report.js';
import { makeWay } from './rivals.js';
import { controlRun } from './run.js';
import type { RunEvent, RunReport } from './types.js';
import { follow, signalRun, startWorkflow } from './watch.js';

/** Starts a run, or joins the same one if it is under way, and follows it. */
export function startRun(
  session: Session,
  call: RunCall,
  emit: Emit<RunEvent | RunQuestion>,
  signal?: AbortSignal,
): Promise<RunReport> {
  const id = session.requests.newId('run');
  const work = () => startOrJoin(session, id, call, emit, signal);
  if (call.dryRun && call.saveAs === undefined) return work();
  return audited(session, { ...describeRun(call), id, run: id }, work, (report) =>
    report.id === id ? undefined : { outcome: 'accepted', result: 'joined', message: `It joined run ${report.id}.` },
  );
}

/** The run that a call has started or joined. */
interface Taken {
  id: string;
  joined: boolean;
  /** Its only worker is the caller's. */
  owned: boolean;
  /** It goes on with no approval. */
  consent: boolean;
}

async function startOrJoin(
  session: Session,
  id: string,
  call: RunCall,
  emit: Emit<RunEvent | RunQuestion>,
  signal?: AbortSignal,
): Promise<RunReport> {
  const { store, requests } = session;
  const { detach, consent, dryRun, awaitApproval } = call;
  const earlier = await requests.settled<Taken>('run');
  const begun = earlier && (await new RunFolder(store, earlier.id).progress());
  const asked = begun ? undefined : await newRun(session, call, id);

  return session.worker.during(async (host) => {
    await session.link.requireSameStore();
    const run = asked && { ...asked, owner: host ? { host, pid: process.pid } : undefined };
    const other = run && !earlier && !dryRun ? await makeWay(session, run) : undefined;
    signal?.throwIfAborted();
    const mine = { id: other?.id ?? id, joined: Boolean(other), owned: Boolean(host), consent: consent && !dryRun };
    const taken = await requests.settle<Taken>('run', mine);
    const folder = new RunFolder(store, taken.id);
    try {
      if (run && !taken.joined) await launch(session, folder, run);
      await follow(session, folder, {
        onEvent: call.events ? emit : undefined,
        onQuestion: consent || awaitApproval ? undefined : emit,
        detach: detach && (awaitApproval ? 'once planned' : 'once approved'),
        joined: taken.joined,
        signal,
      });
    } catch (error) {
      if (!(signal?.reason instanceof Disconnected)) await leave(session, taken, error);
      throw error;
    }
    return runReport(store, folder.id);
  });
}

/** For a caller who has left a call of `startRun` that another process may be serving. */
export async function leaveRun(session: Session): Promise<void> {
  const taken = await session.requests.settled<Taken>('run');
  if (taken && !(await new RunFolder(session.store, taken.id).result())) await leave(session, taken, 'Stopped.');
}

/** Ends a run if nobody is left to approve it or to be its worker, or if no worker has ever taken it. */
async function leave(session: Session, { id, joined, owned, consent }: Taken, cause: unknown): Promise<void> {
  if (joined) return;
  const folder = new RunFolder(session.store, id);
  const progress = await folder.progress().catch(() => undefined);
  if (!progress) await callOff(session, folder, cause);
  else if (owned || !(consent || progress.approved)) await controlRun(session, id, 'cancel').catch(() => undefined);
}

async function launch(session: Session, folder: RunFolder, run: Run): Promise<void> {
  const { store } = session;
  await session.link.temporal();
  await folder.create(run);
  // At once, so that an earlier review cannot stand in for this one if it fails.
  if (run.savedAs) await nameReview(store, run.savedAs, run.id);
  if (run.reviewed) await new RunFolder(store, run.reviewed).uses.add(run.id, true);
  await startWorkflow(session, run.id, `${run.kind} of ${run.steps.length} instances`);
}

/** Either the store or Temporal can keep a run from starting later. If neither answers, the caller must hear that. */
async function callOff(session: Session, folder: RunFolder, cause: unknown): Promise<void> {
  const { id } = folder;
  const tries = await Promise.allSettled([folder.end('cancelled'), signalRun(session, id, 'cancel')]);
  if (tries.some(({ status }) => status === 'fulfilled')) return;
  throw new TempehError(
    'unavailable',
    `${messageOf(cause)} Run ${id} could not be called off, so it may still run. See \`tempeh rollout status ${id}\`.`,
  );
}
