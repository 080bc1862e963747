import { setTimeout as sleep } from 'node:timers/promises';
import { TempehError } from '../../model/errors.js';
import { awaitsApproval, type RunProgress, runWorkflowId } from '../../model/fleet/run.js';
import { TASK_QUEUE } from '../../model/names.js';
import type { ArgsOf, RunSignals } from '../../model/protocol.js';
import { RunFolder } from '../../store/run-folder.js';
import type { RunQuestion } from '../backend.js';
import { NoWorker } from '../operations.js';
import type { Session } from '../session.js';
import type { Emit } from '../stream.js';
import { latestOutcome, reviewOf, runReport } from './report.js';
import type { RunEvent, RunReport } from './types.js';

const ALIVE_CHECK_MS = 5000;

/** Returns nothing if the run's workflow has ended, or Temporal does not know it. */
async function withWorkflow<T>(session: Session, id: string, use: (handle: Handle) => Promise<T>) {
  const [temporal, { WorkflowNotFoundError }] = await Promise.all([
    session.link.temporal(),
    import('@temporalio/client'),
  ]);
  return temporal.call(() =>
    use(temporal.client.workflow.getHandle(runWorkflowId(id))).catch((error) =>
      error instanceof WorkflowNotFoundError ? undefined : Promise.reject(error),
    ),
  );
}

type Handle = import('@temporalio/client').WorkflowHandle;

/** Starts a run's workflow, unless it is running. One that was terminated goes on from where the store has it. */
export async function startWorkflow(
  session: Session,
  id: string,
  staticSummary?: string,
  carried?: RunProgress,
): Promise<void> {
  const temporal = await session.link.temporal();
  await temporal.call(() =>
    temporal.client.workflow.start('rollout', {
      workflowId: runWorkflowId(id),
      workflowIdConflictPolicy: 'USE_EXISTING',
      taskQueue: TASK_QUEUE,
      args: [{ id, carried }],
      staticSummary,
    }),
  );
}

/** Takes up a run that was terminated, or gives its result to one that Temporal no longer has. Says whether it is over. */
export async function abandonIfLost(session: Session, folder: RunFolder): Promise<boolean> {
  const status = (await withWorkflow(session, folder.id, (handle) => handle.describe()))?.status.name;
  if (status === 'RUNNING' || status === 'CONTINUED_AS_NEW') return false;
  if (status === 'TERMINATED' && !(await folder.result())) {
    await startWorkflow(session, folder.id, 'taken up again', await folder.progress());
    return false;
  }
  await folder.end('abandoned');
  return true;
}

export async function signalRun<N extends keyof RunSignals>(
  session: Session,
  id: string,
  signal: N,
  ...args: ArgsOf<RunSignals, N>
): Promise<void> {
  // Where no instance needs approvals, a run can be steered even if the store takes no write.
  const sent =
    signal === 'approve' ? args : [await new RunFolder(session.store, id).seal(signal).catch(() => undefined)];
  await withWorkflow(session, id, (handle) => handle.signal<unknown[]>(signal, ...sent));
}

export async function watchRun(
  session: Session,
  id: string,
  onEvent: Emit<RunEvent> | undefined,
  signal?: AbortSignal,
): Promise<RunReport> {
  await follow(session, new RunFolder(session.store, id), { onEvent, signal });
  return runReport(session.store, id);
}

interface RunWatcher {
  onEvent?: Emit<RunEvent> | undefined;
  /** Hears once of each round that awaits approval. */
  onQuestion?: Emit<RunQuestion> | undefined;
  detach?: false | 'once approved' | 'once planned' | undefined;
  joined?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

/** Follows a run in the store to its end, so the wait outlasts a restart of Temporal or of any worker. */
export async function follow(session: Session, folder: RunFolder, watcher: RunWatcher): Promise<void> {
  const { onEvent, onQuestion, detach, joined, signal } = watcher;
  const { store } = session;
  const { id } = folder;
  const [run, { WORKER_WAIT_MS }] = await Promise.all([folder.run(), import('../temporal.js')]);
  const [plans, undone] = [folder.plans(0), folder.rollback()];
  const began = Date.now();
  let seen: RunProgress | undefined;
  let [reviewed, asked, checkedAt, outage] = [-1, -1, began, false];

  /** Tells what is new, and says whether the wait is over. */
  const look = async (): Promise<boolean> => {
    // In this order, so that whatever led to a result or a phase is read with it.
    const result = await folder.result();
    const progress = await folder.progress();
    for (const name of onEvent && reviewed < 0 ? await plans.load() : []) {
      if (!plans.known.get(name)?.waitsFor) await onEvent?.({ type: 'planned', name });
    }
    const tellOutcomes = async (documents = folder.outcomes) => {
      for (const name of onEvent ? await documents.load() : []) {
        await onEvent?.({ type: 'outcome', ...(await latestOutcome(store, folder, undone, name)) });
      }
    };
    if (progress && progress.round > reviewed) {
      if (reviewed >= 0) await tellOutcomes();
      const review = await reviewOf(store, run, progress.round);
      if (review) {
        reviewed = progress.round;
        await onEvent?.({ type: 'review', review });
      }
    }
    if (reviewed >= 0 && progress) {
      const { phase, wave, waves, bakedAt } = progress;
      const entered = seen?.phase !== phase || seen.wave !== wave;
      // Outcomes that come with a new wave are mostly those of the one before.
      if (seen?.phase === 'applying') await tellOutcomes();
      if (phase === 'applying' && entered) await onEvent?.({ type: 'wave', wave: wave + 1, waves });
      if (phase !== 'planning' && phase !== 'awaiting-approval') await tellOutcomes();
      if (run.bakeMs || run.onFailure) await tellOutcomes(folder.revisions);
      if (phase === 'baking' && entered && bakedAt && !result)
        await onEvent?.({ type: 'baking', wave: wave + 1, until: bakedAt });
      if (phase === 'rolling-back' && entered) await onEvent?.({ type: 'rolling-back' });
      if (phase === 'rolling-back') await tellOutcomes(undone.outcomes);
    }
    if (result) return true;
    if (Boolean(progress?.paused) !== Boolean(seen?.paused))
      await onEvent?.({ type: seen?.paused ? 'resumed' : 'paused' });
    seen = progress;

    const asks = progress && awaitsApproval(progress);
    const review = asks && onQuestion && progress.round > asked && (await reviewOf(store, run, progress.round));
    if (review) {
      asked = progress.round;
      await onQuestion({ type: 'asks', id, round: asked, review });
    }
    if (!detach || !progress || run.dryRun) return false;
    return run.consent || progress.approved || (detach === 'once planned' && Boolean(asks));
  };

  await onEvent?.({ type: 'started', id, ...(joined && { joined }) });
  for (let lost = false; ; ) {
    signal?.throwIfAborted();
    const [lookedAt, askedBefore] = [Date.now(), asked];
    try {
      if (await look()) {
        if (lost && (await folder.result())?.ending === 'abandoned') break;
        return;
      }
      outage = false;
    } catch (error) {
      if (!(error instanceof TempehError && error.code === 'unavailable')) throw error;
      if (!outage) session.notice(`${error.message} Still waiting.`);
      outage = true;
    }
    if (!seen && !outage && Date.now() - began > WORKER_WAIT_MS) {
      throw new NoWorker((await session.link.temporal()).target.connection.address);
    }
    // A large fleet takes longer to look at, so it is looked at less often.
    const pause = asked === askedBefore ? Math.min(5000, 5 * (Date.now() - lookedAt)) : 0;
    if (Date.now() - checkedAt > ALIVE_CHECK_MS) {
      lost = await abandonIfLost(session, folder).catch(() => false);
      checkedAt = Date.now();
    }
    await sleep(Math.max(store.remote ? 1000 : 100, pause));
  }
  throw new TempehError('unavailable', `Temporal has lost run ${id}. Run it again: it skips what is done.`);
}
