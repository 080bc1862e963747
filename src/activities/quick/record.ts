import type { CallRecorder, RecordedSession } from '../../engine/proxy/recorder.js';
import { findOwnInput } from '../../engine/quick/own-inputs.js';
import type { PinnedSpec } from '../../model/pinned-spec.js';
import { afterFullCheck, keyOfBasis } from '../../model/quick-check.js';
import { QuickFiles } from '../../store/quick-checks.js';
import type { Refreshed } from '../contracts.js';
import type { Prepared } from '../stages.js';
import type { Recording } from './recording.js';

/** Providers that run a module's programs, which would not find their workdir. */
const RUNS_PROGRAMS =
  /\/(external|shell|toolbox|exec|cmd|command|script|scripted|ansible|ansiblevault|docker-compose)$/;

interface FullCheck {
  /** The state version that it started from. */
  version: number;
  pool: string;
  recorder: CallRecorder;
  ms: number;
  found: Refreshed;
}

/** Keeps a clean check's calls for the next, or why they cannot serve. */
export async function keepRecording(
  prepared: Prepared,
  { version, pool, recorder, ms, found }: FullCheck,
): Promise<void> {
  const { workspace, context, pinned, stateRef, files } = prepared;
  const kept = new QuickFiles(workspace.store, workspace.id.instance);
  const basis = keyOfBasis({ version, state: stateRef?.digest ?? '', files, deployment: found.deployment });
  const clean = !found.differs && !found.drift;
  const sessions = recorder.finish() ?? [];
  const obstacle = found.failingChecks
    ? 'one of its check blocks fails'
    : (recorder.obstacle ?? obstacleIn(sessions, pinned) ?? (await findOwnInput(context, workspace.workdir.path)));
  const before = await kept.standing();
  const standing = afterFullCheck(before, { basis, pool, clean, obstacle }, Date.now());
  if (standing.obstacle) {
    if (standing.obstacle !== before?.obstacle || basis !== before.basis) await kept.saveStanding(standing);
    return;
  }

  const { spec } = pinned;
  const unstored = hasEphemeralInputs(pinned) || Object.values(spec.providers).some((json) => json.includes('"$env"'));
  const withoutRequest = ({ configure, ...session }: RecordedSession): RecordedSession => {
    if (!configure) return session;
    // On this worker, the same settings read the same variables.
    const key = workspace.store.digest(Buffer.from(JSON.stringify([spec.providers, spec.env, configure.request])));
    workspace.host.unstoredRequests.add(key, configure.request);
    return { ...session, configure: { ...configure, request: key } };
  };
  await kept.saveRecording({
    ...{ basis, recordedAt: standing.recordedAt, env: spec.env, ms, unstored },
    engine: { name: context.engine.name, version: context.engine.version, asked: spec.engineVersion },
    sessions: unstored ? sessions.map(withoutRequest) : sessions,
  } satisfies Recording);
  await kept.saveStanding(standing);
}

const hasEphemeralInputs = ({ snapshot }: PinnedSpec) =>
  Object.values(snapshot.info.variables).some(({ ephemeral }) => ephemeral);

function obstacleIn(sessions: RecordedSession[], pinned: PinnedSpec): string | undefined {
  const runner = sessions.find(({ provider }) => RUNS_PROGRAMS.test(provider.address));
  if (runner) return `its provider ${runner.provider.address} runs programs`;
  const callsFunctions = sessions.some(({ reads }) => reads.some(({ path }) => path.endsWith('/CallFunction')));
  return callsFunctions && hasEphemeralInputs(pinned)
    ? "it may pass an ephemeral value to a provider's function"
    : undefined;
}
