import { execa } from 'execa';
import { formatDuration } from '../model/duration.js';
import { DetailedError } from './guard.js';
import type { Workspace } from './workspace.js';

export interface Policy {
  /** A shell command of the worker's operator. It gets the plan's JSON, secrets included, on standard input. */
  command: string;
  timeoutMs: number;
}

const SHOWN_CHARACTERS = 20_000;

/** Throws unless the worker's policy command, if it has one, passes the plan. A plan that fails is never saved as pending. */
export async function enforcePolicy(workspace: Workspace, planJson: Uint8Array): Promise<void> {
  const { policy, settings } = workspace.host.options;
  if (!policy) return;
  const { instance } = workspace.id;
  const inherited = Object.entries(settings.env).filter(([name]) => !/^(TEMPEH|TEMPORAL)_/.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    TEMPEH_INSTANCE: instance,
    TEMPEH_MODULE_CALL: workspace.view.call ?? '',
  };
  const run = execa('sh', ['-c', policy.command], {
    input: planJson,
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
  for (const signal of [deadline, workspace.signal]) signal.addEventListener('abort', kill);
  const { exitCode, signal, all } = await run;
  for (const signal of [deadline, workspace.signal]) signal.removeEventListener('abort', kill);
  if (exitCode === 0) return;

  const why = deadline.aborted
    ? `did not finish within ${formatDuration(policy.timeoutMs)}`
    : exitCode === undefined
      ? `crashed (${signal ?? 'it could not start'})`
      : `exited with ${exitCode}`;
  const output = workspace.view.secrets.scrub(all ?? '').slice(-SHOWN_CHARACTERS);
  const detail = output ? await workspace.store.putBlob(Buffer.from(output)) : undefined;
  throw new DetailedError('refused', `The plan of ${instance} is blocked: the worker's policy command ${why}.`, detail);
}
