import { errnoOf, invalid, messageOf, TempehError, unlessDamaged } from '../../model/errors.js';
import { RUN_FORMAT, type Run } from '../../model/fleet/run.js';
import { each } from '../../store/each.js';
import { RunFolder } from '../../store/run-folder.js';
import type { RunCall, RunQuestion } from '../backend.js';
import { newId } from '../ids.js';
import type { Session } from '../session.js';
import type { Emit } from '../stream.js';
import { storeFiles, withStoredFiles } from '../uploads.js';
import { runReport } from './report.js';
import { controlRun } from './run.js';
import type { RunEvent, RunReport } from './types.js';
import { abandonIfLost, follow, signalRun, startWorkflow } from './watch.js';

/** Enough to keep several workers busy. Their own capacity is what bounds the load. */
const AT_ONCE = 16;

/** Starts a run, or joins the same one if it is under way, and follows it. */
export async function startRun(
  session: Session,
  call: RunCall,
  emit: Emit<RunEvent | RunQuestion>,
  signal?: AbortSignal,
): Promise<RunReport> {
  const { store } = session;
  const { concurrency = AT_ONCE, dryRun = false, detach, consent } = call;
  const { kind, orphans, waves, maxFailures, takeOver } = call.request;
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > 1000) {
    throw invalid('--concurrency must be a whole number from 1 to 1000.');
  }
  if (detach) await session.link.requireStanding('--detach');
  if (!dryRun && call.request.steps.some(({ settings }) => settings?.ttlMs))
    await session.link.requireStanding('A ttl');
  const files = await storeFiles(store, call.request.files);
  const steps = await each(call.request.steps, async (step) => ({
    ...step,
    input: await store.putJsonBlob(withStoredFiles(step.input, files)),
  }));
  // Labels to remove are left out: they are worked out from the instances' own, which a run under way is changing.
  const asked = steps.map(({ settings, ...step }) => {
    const labels = Object.entries(settings?.labels ?? {}).filter(([, value]) => value !== null);
    return [step, { ...settings, labels }];
  });
  const digest = store.digest(Buffer.from(JSON.stringify([kind, asked, waves, maxFailures])));

  return session.worker.during(async (host) => {
    await session.link.requireSameStore();
    const run: Run = {
      ...{ kind, steps, orphans, waves, maxFailures, takeOver },
      archives: [...new Set(files.values())].sort(),
      format: RUN_FORMAT,
      id: newId(),
      by: session.by,
      at: new Date().toISOString(),
      digest,
      concurrency,
      dryRun,
      consent,
      owner: host ? { host, pid: process.pid } : undefined,
    };
    const joined = dryRun ? undefined : await makeWay(session, run);
    const folder = new RunFolder(store, (joined ?? run).id);
    signal?.throwIfAborted();
    try {
      if (!joined) await launch(session, folder, run);
      await follow(session, folder, {
        onEvent: call.events ? emit : undefined,
        onQuestion: consent ? undefined : emit,
        detach,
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
  await session.link.temporal();
  await folder.create(run);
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

/**
 * Two runs over one instance would undo each other. One that can get no further without its command gives way, as a
 * pending plan does to a newer one. Returns the run to join, if the same request is under way.
 */
async function makeWay(session: Session, run: Run): Promise<Run | undefined> {
  const names = new Set(run.steps.map(({ name }) => name));
  for (const { heading, result } of await RunFolder.list(session.store)) {
    if (result) continue;
    const folder = new RunFolder(session.store, heading.id);
    const found = await unlessDamaged(Promise.all([folder.run(), folder.progress()]), ({ message }) => {
      session.notice(`Warning: the run ${heading.id} cannot be read, and so cannot go on. ${message}`);
    });
    if (!found) continue;
    const [other, progress] = found;
    const shared = other.steps.find(({ name }) => names.has(name));
    if (!shared || other.dryRun) continue;
    const abandoned = other.owner && !isAlive(other.owner.pid);
    if (await abandonIfLost(session, folder)) continue;
    if (abandoned || progress?.cancelled || !(other.consent || progress?.approved)) {
      session.notice(`This replaces the unfinished run ${other.id}. Waiting for what that has begun.`);
      await signalRun(session, other.id, 'cancel');
      await follow(session, folder, {});
    } else if (other.digest === run.digest) {
      session.notice(`The same request is under way as run ${other.id}. Following that one.`);
      return other;
    } else {
      throw new TempehError(
        'refused',
        `Run ${other.id} (\`tempeh ${other.kind}\`, by ${other.by}) is under way, and also has ${shared.name}. Nothing was changed. ` +
          `Wait with \`tempeh rollout watch ${other.id}\`, or end it with \`tempeh rollout cancel ${other.id}\`.`,
      );
    }
  }
  return undefined;
}

/** Only the embedded default has owners, and all of its commands are on this machine. */
function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) !== 'ESRCH';
  }
}
