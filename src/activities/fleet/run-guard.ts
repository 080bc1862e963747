// What a run believes of Temporal, which a module's code can reach, where one of its instances needs approvals.

import { isDeepStrictEqual } from 'node:util';
import { describeMissing } from '../../model/approvals.js';
import { TempehError, unlessDamaged } from '../../model/errors.js';
import { type Run, type RunProgress, runWorkflowId } from '../../model/fleet/run.js';
import type { RunSignals } from '../../model/protocol.js';
import { approvalsFor } from '../../model/rules.js';
import { each } from '../../store/each.js';
import { readRecord } from '../../store/records.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';

export interface RunSignal {
  id: string;
  signal: keyof RunSignals;
  /** The round of an `approve`, and the seal of any other. */
  argument: unknown;
  delivery: string;
}

export interface RunStart {
  id: string;
  workflowId: string;
  carried: RunProgress | undefined;
}

/** It reads every instance's record, so ask only of a message that is not as Tempeh sends it. */
async function isGuarded(store: Store, folder: RunFolder): Promise<boolean> {
  const run = (await folder.exists()) ? await unlessDamaged(folder.run()) : undefined;
  const needs = await each(run?.steps ?? [], async ({ name, settings }) =>
    approvalsFor(await unlessDamaged(readRecord(store, name)), settings),
  );
  return needs.some(Boolean);
}

export async function admitSignal(store: Store, { id, signal, argument, delivery }: RunSignal): Promise<boolean> {
  const folder = new RunFolder(store, id);
  if (signal !== 'approve')
    return (await folder.useSeal(signal, argument, delivery)) || !(await isGuarded(store, folder));
  const round = argument as number;
  const approvals = await folder.approvalsOf(round, await folder.run());
  if (approvals) return approvals.missing === 0;
  return (await folder.approversOf(round)).length > 0 || !(await isGuarded(store, folder));
}

/** Throws unless a workflow that someone has started with an argument goes on from where the store has the run. */
export async function checkStart(store: Store, { id, workflowId, carried }: RunStart): Promise<void> {
  const folder = new RunFolder(store, id);
  const isOwn = workflowId === runWorkflowId(id) && isDeepStrictEqual(carried, await folder.progress());
  if (isOwn || !(await isGuarded(store, folder))) return;
  throw new TempehError(
    'refused',
    `Run ${id} has instances that need approvals, so it goes on only from where the store has it.`,
  );
}

/** The store, and not the workflow, has the last word on whether a round may be applied. */
export async function requireApproved(folder: RunFolder, run: Run, round: number): Promise<void> {
  if (run.dryRun) throw new TempehError('refused', `Run ${run.id} is a dry run, and applies nothing.`);
  const approvals = await folder.approvalsOf(round, run);
  if (approvals?.missing) throw new TempehError('refused', `Run ${run.id} needs ${describeMissing(approvals)}.`);
}
