import { type AuditNote, actionOf } from '../model/audit.js';
import { noteOfResult } from '../model/audit-operation.js';
import { unlessDamaged } from '../model/errors.js';
import { UNDO } from '../model/fleet/run.js';
import type { OperationResult } from '../model/messages.js';
import { isName } from '../model/names.js';
import { commitOfPlan } from '../service/audit/plans.js';
import { addNote } from '../store/audit.js';
import { RunFolder } from '../store/run-folder.js';
import type { Store } from '../store/store.js';

/** Puts how an operation ended in the audit trail. A damaged spec or run takes only its own facts out of the note. */
export async function auditResult(store: Store, name: string, result: OperationResult): Promise<void> {
  const note = noteOfResult(name, result, Date.now());
  if (!note) return;
  const [commit, step] = await Promise.all([commitOfPlan(store, result.plan), unlessDamaged(asStep(store, result))]);
  await addNote(store, { ...note, commit, ...step });
}

/** A fleet run plans and then approves for each instance. The approval goes by the name of the run's command. */
async function asStep(store: Store, { id, kind, outcome }: OperationResult): Promise<Partial<Omit<AuditNote, 'id'>>> {
  const [run, label] = id.split('.');
  const folder = label !== undefined && isName(run) ? new RunFolder(store, run) : undefined;
  const heading = await folder?.heading();
  if (!folder || !heading) return {};
  const facts = { run, reason: heading.reason };
  if (kind === 'reject') return facts;
  if (kind !== 'approve' && outcome === 'awaiting-approval') return { ...facts, action: 'plan' };
  const action = actionOf(label === UNDO ? 'undo' : heading.kind);
  return { ...facts, action, approvedBy: await folder.approvers() };
}
