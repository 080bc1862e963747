import { execa } from 'execa';
import type { DiagnosticView } from '../formats/failure.js';
import { formatDuration } from '../model/duration.js';
import type { Store } from '../store/store.js';
import { DetailedError } from './guard.js';

export interface Policy {
  /** A shell command of the worker's operator. It gets the plan's JSON, secrets included, on standard input. */
  command: string;
  timeoutMs: number;
}

interface PlanToJudge {
  instance: string;
  json: Uint8Array;
  view: DiagnosticView;
  env: NodeJS.ProcessEnv;
  store: Store;
  signal: AbortSignal;
}

const SHOWN_CHARACTERS = 20_000;

/** Throws unless the worker's policy command passes the plan. A plan that fails is never saved as pending. */
export async function enforcePolicy(policy: Policy, plan: PlanToJudge): Promise<void> {
  const { instance } = plan;
  const inherited = Object.entries(plan.env).filter(([name]) => !/^(TEMPEH|TEMPORAL)_/.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    TEMPEH_INSTANCE: instance,
    TEMPEH_MODULE_CALL: plan.view.call ?? '',
  };
  const run = execa('sh', ['-c', policy.command], {
    input: plan.json,
    env,
    extendEnv: false,
    all: true,
    reject: false,
    detached: true,
  });

  // The whole group, or a child of the shell would hold the pipes open.
  const kill = () => {
    try {
      if (run.pid) process.kill(-run.pid, 'SIGKILL');
    } catch {
      // It has just ended.
    }
  };
  const deadline = AbortSignal.timeout(policy.timeoutMs);
  for (const signal of [deadline, plan.signal]) signal.addEventListener('abort', kill);
  const { exitCode, signal, all } = await run;
  for (const signal of [deadline, plan.signal]) signal.removeEventListener('abort', kill);
  if (exitCode === 0) return;

  const why = deadline.aborted
    ? `did not finish within ${formatDuration(policy.timeoutMs)}`
    : exitCode === undefined
      ? `crashed (${signal ?? 'it could not start'})`
      : `exited with ${exitCode}`;
  const output = plan.view.secrets.scrub(all ?? '').slice(-SHOWN_CHARACTERS);
  const detail = output ? await plan.store.putBlob(Buffer.from(output)) : undefined;
  throw new DetailedError('refused', `The plan of ${instance} is blocked: the worker's policy command ${why}.`, detail);
}
