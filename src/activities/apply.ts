import { writeFile } from 'node:fs/promises';
import { unplanOutput } from '../engine/plan-file.js';
import { showPlan } from '../engine/show.js';
import { plannedSteps } from '../formats/plan/steps.js';
import { WRAPPED_FLAGS } from '../formats/state/outputs.js';
import { has } from '../model/engines.js';
import { TempehError } from '../model/errors.js';
import type { Failure } from '../model/messages.js';
import type { SavedPlan } from '../model/pinned-spec.js';
import { Journal } from '../store/journal.js';
import type { Store } from '../store/store.js';
import { followJournal } from '../supervisor/follow.js';
import type { Supervisor } from '../supervisor/launch.js';
import type { RunRequest } from './contracts.js';
import { explain } from './guard.js';
import { ephemeralFiles, type Prepared } from './stages.js';

/**
 * Starts the supervisor of a saved plan, and follows its journal to the end. `destroy` is the same with a destroy
 * plan. The journal's first slot can be taken once, so however often this runs, the plan is applied at most once.
 */
export async function startAndFollow(prepared: Prepared, request: RunRequest): Promise<void> {
  const { workspace } = prepared;
  const { store, host, signal } = workspace;
  const supervisor = await start(prepared, request).catch(async (error) => {
    const { code, message } = explain(error);
    const failure = {
      code,
      message: `${request.instance} could not start its engine, and nothing was changed. ${workspace.view.secrets.scrub(message)}`,
    };
    await endUnstarted(store, request, failure);
  });
  if (!supervisor) return;
  const exited = supervisor.exited.then(async ({ fault, stderr }) => {
    // A supervisor that was killed leaves its workdir behind.
    void host.options.cleanUp();
    if (fault) workspace.log.say(`Its supervisor ${fault}${stderr ? `:\n${stderr}` : '.'}`);
    await workspace.log.flush();
  });
  await follow(store, request, host.options.settings.leaseMs, signal, exited);
}

async function endUnstarted(store: Store, { instance, journal, chain }: RunRequest, failure?: Failure): Promise<void> {
  const ending = { killed: false, unanswered: [], failure };
  await new Journal(store, instance, journal).take(0, { kind: 'end', writer: chain, ending });
}

/** Returns nothing for a plan that needs no engine. */
async function start(prepared: Prepared, request: RunRequest): Promise<Supervisor | undefined> {
  const { workspace } = prepared;
  const { store, workdir, planFile, view } = workspace;
  const { settings } = workspace.host.options;
  const { instance, operation } = request;
  const plan = await store.getJsonBlob<SavedPlan>(request.plan);
  if (plan.idle) {
    await endUnstarted(store, request);
    return undefined;
  }
  if (prepared.request.plan) await writeFile(planFile, await store.getBlob(plan.file), { mode: 0o600 });
  if (!plan.showsActions) await refuseHiddenActions(prepared);
  // Such an engine has decided which outputs are secret before it knew their values. The apply must decide again.
  if (view.call !== undefined && !plan.destroy && has(prepared.context.engine, 'hastyIssensitive'))
    await unplanOutput(planFile, WRAPPED_FLAGS);
  await workspace.log.flush();

  const supervisor = workspace.handOver(request.journal);
  const { notice: _notice, signal: _signal, ...context } = prepared.context;
  supervisor.give({
    store: store.access(),
    instance,
    operation,
    journal: request.journal,
    plan: request.plan,
    planFile,
    varFiles: ephemeralFiles(prepared),
    context,
    workdir: { root: workdir.root, run: workdir.run },
    baseline: prepared.baseline,
    view: { call: view.call, moduleDir: view.moduleDir, secrets: view.secrets.values() },
    leaseMs: settings.leaseMs,
  });
  return supervisor;
}

async function refuseHiddenActions({ workspace: { planFile }, context, state }: Prepared): Promise<void> {
  const steps = plannedSteps(await showPlan(context, { planFile, state }));
  if (steps.every(({ action }) => action !== 'invoke')) return;
  throw new TempehError(
    'refused',
    'An earlier release made its plan, and did not show the actions that it invokes. Plan again.',
  );
}

export function follow(
  store: Store,
  request: RunRequest,
  leaseMs: number,
  signal: AbortSignal,
  exited?: Promise<void>,
) {
  const journal = new Journal(store, request.instance, request.journal);
  return followJournal(journal, { leaseMs, signal, exited, pollMs: Math.min(store.remote ? 500 : 100, leaseMs / 4) });
}
