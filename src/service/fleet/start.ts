import { messageOf, TempehError } from '../../model/errors.js';
import type { Run } from '../../model/fleet/run.js';
import { nameReview } from '../../store/reviews.js';
import { RunFolder } from '../../store/run-folder.js';
import { audited } from '../audit/record.js';
import { describeRun } from '../audit/requests.js';
import type { RunCall, RunQuestion } from '../backend.js';
import { newId } from '../ids.js';
import type { Session } from '../session.js';
import type { Emit } from '../stream.js';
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
  const id = newId();
  const work = () => startOrJoin(session, id, call, emit, signal);
  if (call.dryRun && call.saveAs === undefined) return work();
  return audited(session, { ...describeRun(call), id, run: id }, work, (report) =>
    report.id === id ? undefined : { outcome: 'accepted', result: 'joined', message: `It joined run ${report.id}.` },
  );
}

async function startOrJoin(
  session: Session,
  id: string,
  call: RunCall,
  emit: Emit<RunEvent | RunQuestion>,
  signal?: AbortSignal,
): Promise<RunReport> {
  const { store } = session;
  const { detach, consent, dryRun, awaitApproval } = call;
  const asked = await newRun(session, call, id);

  return session.worker.during(async (host) => {
    await session.link.requireSameStore();
    const run: Run = { ...asked, owner: host ? { host, pid: process.pid } : undefined };
    const joined = dryRun ? undefined : await makeWay(session, run);
    const folder = new RunFolder(store, (joined ?? run).id);
    signal?.throwIfAborted();
    try {
      if (!joined) await launch(session, folder, run);
      await follow(session, folder, {
        onEvent: call.events ? emit : undefined,
        onQuestion: consent || awaitApproval ? undefined : emit,
        detach: detach && (awaitApproval ? 'once planned' : 'once approved'),
        joined: Boolean(joined),
        signal,
      });
    } catch (error) {
      // Nobody is left to approve it or to be its worker, or no worker has ever taken it.
      const progress = await folder.progress().catch(() => undefined);
      const unapproved = !joined && (!consent || dryRun) && !progress?.approved;
      if (!progress && !joined) await callOff(session, folder, run, error);
      else if ((host && !joined) || unapproved) await controlRun(session, folder.id, 'cancel').catch(() => undefined);
      throw error;
    }
    return runReport(store, folder.id);
  });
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
async function callOff(session: Session, folder: RunFolder, { id }: Run, cause: unknown): Promise<void> {
  const tries = await Promise.allSettled([folder.end('cancelled'), signalRun(session, id, 'cancel')]);
  if (tries.some(({ status }) => status === 'fulfilled')) return;
  throw new TempehError(
    'unavailable',
    `${messageOf(cause)} Run ${id} could not be called off, so it may still run. See \`tempeh rollout status ${id}\`.`,
  );
}
