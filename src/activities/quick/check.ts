import { engineEnvironment } from '../../engine/environment.js';
import type { RecordedSession } from '../../engine/proxy/recorder.js';
import { type Replayed, replay } from '../../engine/quick/replay.js';
import { TempehError } from '../../model/errors.js';
import { afterQuickCheck, mayCheckQuickly } from '../../model/quick-check.js';
import { QuickFiles } from '../../store/quick-checks.js';
import { readRecord } from '../../store/records.js';
import type { QuickRequest } from '../contracts.js';
import type { Host } from '../host.js';
import type { Recording } from './recording.js';

/** A replay that takes longer than this, and than twice the engine's time, is left to the engine to explain. */
const PATIENCE_MS = 30_000;
const GIVE_WAY_LOOK_MS = 1000;

/** Returns those that are clean. It says nothing of any other, which then needs a full check. */
export async function checkQuickly(host: Host, request: QuickRequest, signal: AbortSignal): Promise<string[]> {
  const clean: string[] = [];
  if (!host.options.settings.proxy) return clean;
  for (const name of request.names) {
    signal.throwIfAborted();
    const isClean = await checkOne(host, name, request, signal).catch((error) => {
      if (!(error instanceof TempehError)) throw error;
    });
    if (isClean) clean.push(name);
  }
  return clean;
}

async function checkOne(host: Host, name: string, request: QuickRequest, signal: AbortSignal): Promise<boolean> {
  const { store, settings, sandbox } = host.options;
  const files = new QuickFiles(store, name);
  const [standing, recording] = await Promise.all([files.standing(), files.recording<Recording>()]);
  if (
    standing?.pool !== request.pool ||
    recording?.recordedAt !== standing.recordedAt ||
    recording.basis !== standing.basis
  )
    return false;
  const stillHolds = async () => {
    const record = await readRecord(store, name);
    return record !== undefined && mayCheckQuickly(record, standing, Date.now());
  };
  const sessions = withRequests(host, recording);
  if (!sessions || !(await stillHolds())) return false;
  const { engine, ms } = recording;
  if ((await host.engine(engine.name, () => undefined, engine.asked)).version !== engine.version) return false;

  const at = new Date().toISOString();
  const stop = new AbortController();
  const giveUp = () => stop.abort();
  const patience = AbortSignal.timeout(Math.min(request.timeoutMs, Math.max(PATIENCE_MS, 2 * Math.ceil(ms))));
  patience.addEventListener('abort', giveUp);
  // A person's operation on the instance may be waiting for this very slot.
  const watch = setInterval(() => stillHolds().then((yes) => yes || giveUp(), giveUp), GIVE_WAY_LOOK_MS);
  signal.addEventListener('abort', giveUp);
  let replayed: Replayed;
  try {
    const env = engineEnvironment(sandbox?.env ?? settings.env, recording.env);
    replayed = await replay(host.providers, sessions, { sweep: request.sweep, instance: name, env }, stop.signal);
  } finally {
    patience.removeEventListener('abort', giveUp);
    clearInterval(watch);
    signal.removeEventListener('abort', giveUp);
  }
  // One that hangs each time must come to rest, like one that differs each time.
  if ((replayed === 'unable' && !patience.aborted) || !(await stillHolds())) return false;
  await files.saveStanding(afterQuickCheck(standing, replayed === 'same', at));
  return replayed === 'same';
}

/** Nothing if a request that is never stored is not in this worker's memory. */
function withRequests({ unstoredRequests }: Host, { sessions, unstored }: Recording): RecordedSession[] | undefined {
  const whole = sessions.flatMap(({ configure, ...session }): RecordedSession | [] => {
    if (!configure || !unstored) return { ...session, configure };
    const request = unstoredRequests.get(configure.request);
    return request === undefined ? [] : { ...session, configure: { ...configure, request } };
  });
  return whole.length === sessions.length ? whole : undefined;
}
