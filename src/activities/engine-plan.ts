import { EngineFailure } from '../engine/failure.js';
import { runPlan } from '../engine/plan.js';
import type { CallRecorder } from '../engine/proxy/recorder.js';
import { plannedAddresses } from '../formats/plan/steps.js';
import { addressCovers, toEngine } from '../model/address.js';
import { invalid } from '../model/errors.js';
import type { Diagnostic } from '../model/events.js';
import type { PlanModifiers } from '../model/pinned-spec.js';
import { downgradeWarnings, refuseUnreadFiles } from './engine-fit.js';
import type { Prepared } from './stages.js';
import type { Workspace } from './workspace.js';

/** Returns the engine's warnings, which may hold secrets. */
export async function runEnginePlan(
  prepared: Prepared,
  mode: 'normal' | 'refresh-only' | 'destroy',
  { targets, replace, parallelism, skipRefresh, invoke }: PlanModifiers & { invoke?: string },
  recorder?: CallRecorder,
): Promise<Diagnostic[]> {
  const { workspace, context, state, varFiles } = prepared;
  const { planFile, view } = workspace;
  await refuseUnreadFiles(prepared);
  const exit = await runPlan(context, {
    mode,
    state,
    planFile,
    varFiles: varFiles.map(({ path }) => path),
    refresh: !skipRefresh,
    targets: targets?.map((address) => toEngine(address, view)),
    replace: replace?.map((address) => toEngine(address, view)),
    invoke: invoke && toEngine(invoke, view),
    parallelism,
    recorder,
  });
  if (exit.code !== 0) throw new EngineFailure('The engine failed.', exit);
  return mode === 'refresh-only' ? exit.diagnostics : [...exit.diagnostics, ...(await downgradeWarnings(prepared))];
}

/** The engine lets a target or replacement that matches nothing pass. */
export function checkMatches(
  { id, view }: Workspace,
  json: Uint8Array,
  { targets = [], replace = [] }: PlanModifiers,
): void {
  if (targets.length + replace.length === 0) return;
  const known = plannedAddresses(json, view);
  const unmatched = (flag: string, address: string) =>
    invalid(
      `${flag} ${address} matches nothing in ${id.instance}. \`tempeh state show ${id.instance}\` lists its addresses.`,
    );
  for (const target of targets)
    if (!known.some((address) => addressCovers(target, address))) throw unmatched('--target', target);
  for (const address of replace) if (!known.includes(address)) throw unmatched('--replace', address);
}
