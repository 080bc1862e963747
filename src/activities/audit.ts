import { type AuditNote, actionOf, withoutKeys } from '../model/audit.js';
import { noteOfResult } from '../model/audit-operation.js';
import { unlessDamaged } from '../model/errors.js';
import { UNDO } from '../model/fleet/run.js';
import { firstFew } from '../model/lists.js';
import type { OperationResult } from '../model/messages.js';
import { isName } from '../model/names.js';
import type { StateEditChange } from '../model/state-edit.js';
import { commitOfPlan } from '../service/audit/plans.js';
import { addNote } from '../store/audit.js';
import { RunFolder } from '../store/run-folder.js';
import type { Store } from '../store/store.js';

/** Puts how an operation ended in the audit trail. A damaged spec or run takes only its own facts out of the note. */
export async function auditResult(store: Store, name: string, result: OperationResult): Promise<void> {
  const note = noteOfResult(name, result, Date.now());
  if (!note) return;
  const [commit, step] = await Promise.all([commitOfPlan(store, result.plan), unlessDamaged(asStep(store, result))]);
  const detail = (await unlessDamaged(keyedEdits(store, result))) ?? note.detail;
  await addNote(store, { ...note, commit, detail, ...step });
}

/** The caller's note leaves the keys out of addresses. Here only those that are secret are masked. */
async function keyedEdits(store: Store, { edits }: OperationResult): Promise<string | undefined> {
  const changes = edits ? await store.getJsonBlob<StateEditChange[]>(edits) : [];
  const texts = changes.map(({ previousAddress, address }) =>
    previousAddress ? `${previousAddress} to ${address}` : address,
  );
  return texts.some((text) => text !== withoutKeys(text)) ? firstFew(texts, 20) : undefined;
}

/** A fleet run plans and then approves for each instance. The approval goes by the name of the run's command. */
async function asStep(
  store: Store,
  { id, kind, outcome, plan }: OperationResult,
): Promise<Partial<Omit<AuditNote, 'id'>>> {
  const [run, label] = id.split('.');
  const folder = label !== undefined && isName(run) ? new RunFolder(store, run) : undefined;
  const heading = await folder?.heading();
  if (!folder || !heading) return {};
  const facts = { run, reason: heading.reason };
  if (kind === 'reject') return facts;
  if (kind !== 'approve' && outcome === 'awaiting-approval') return { ...facts, action: 'plan' };
  const action = actionOf(label === UNDO ? 'undo' : heading.kind);
  return { ...facts, action, approvedBy: plan?.approvedBy ?? (await folder.approvers()) };
}
