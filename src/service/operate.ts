import { type AuditEnding, SUCCEEDED } from '../model/audit.js';
import { invalid, TempehError } from '../model/errors.js';
import type { SettingsChange } from '../model/instance-settings.js';
import type { OperationResult } from '../model/messages.js';
import type { OperationKind } from '../model/operation-kinds.js';
import type { InstanceRecord } from '../model/record.js';
import { unknownInstance } from '../model/rules.js';
import { checkEdit } from '../model/state-edit.js';
import { each } from '../store/each.js';
import { isWithdrawn, readResult } from '../store/operations.js';
import { readRecord } from '../store/records.js';
import type { Store } from '../store/store.js';
import { audited, note } from './audit/record.js';
import { describeOperation } from './audit/requests.js';
import type { Backend, OperationCall, OperationEvent, OperationReport, Upload } from './backend.js';
import { newId } from './ids.js';
import { awaitResult, runOperation, type Submission, submit, type Watcher } from './operations.js';
import { repairRecord } from './repair.js';
import { reportOf } from './results.js';
import { requireLive, requireRecord } from './select.js';
import type { Session } from './session.js';
import type { Emit } from './stream.js';
import type { RefreshedInstance } from './types.js';
import { storeUpload } from './uploads.js';

/** Enough to keep several workers busy. Their own capacity is what bounds the load. */
const AT_ONCE = 16;

/** The kinds that first write a damaged record anew. `only` says that they then do nothing more. */
const REPAIRS: Partial<Record<OperationKind, { protect: boolean; only?: true }>> = {
  recover: { protect: true, only: true },
  forget: { protect: false },
};

export async function operate(
  session: Session,
  call: OperationCall,
  emit: Emit<OperationEvent>,
  signal?: AbortSignal,
): Promise<OperationReport> {
  const { store } = session;
  const { name, kind } = call;
  const repair = REPAIRS[kind];
  const repaired = repair && (await repairIfDamaged(session, name, repair));
  if (repaired && repair.only) {
    const stateVersion = (await requireRecord(store, name)).head?.version;
    return reportOf(store, name, { id: newId(), kind, outcome: 'succeeded', changed: false, stateVersion });
  }
  const run = async () => {
    const result = await runCall(session, call, emit, signal);
    const report = await reportOf(store, name, result, call);
    // Where others must approve it, its author has nothing to answer.
    if (call.ask && !result.approvals && report.awaitsApproval && result.plan && report.plan)
      await emit({ type: 'asks', planId: result.plan.id, plan: report.plan });
    return report;
  };
  // The answer is another operation, which should not have to wait for a new worker.
  return call.ask ? session.worker.during(run) : run();
}

/** Says whether the record was damaged. */
export async function repairIfDamaged(session: Session, name: string, how = { protect: true }): Promise<boolean> {
  const repaired = await repairRecord(session, name, how);
  if (repaired)
    await note(session, { action: 'recover', instance: name, detail: 'wrote its record anew', ...SUCCEEDED });
  return repaired;
}

export async function runCall(
  session: Session,
  call: OperationCall,
  emit: Emit<OperationEvent>,
  signal?: AbortSignal,
  { forAudit, previewId }: { forAudit?: string | undefined; previewId?: string } = {},
): Promise<OperationResult> {
  const watcher: Watcher = {
    onSubmit: (operationId) => emit({ type: 'submitted', operationId }),
    onLog: call.log ? emit : undefined,
    signal,
  };
  const run = async (id?: string) => {
    // What it took to prepare an operation may be gone once that has ended.
    const ended = id && session.requests.repeats && (await readResult(session.store, call.name, id));
    const { record, submission }: Prepared = ended ? { submission: { kind: call.kind } } : await prepare(session, call);
    return runOperation(session, call.name, record, { ...submission, id }, watcher);
  };
  return call.preview
    ? run(previewId)
    : audited(session, describeOperation(call, forAudit), run, (result, id) => ifJoined(result.id, id));
}

export function submitCall(session: Session, call: Parameters<Backend['submit']>[0]): Promise<string> {
  const { name, by } = call;
  const send = async (id: string) => {
    const { record, submission } = await prepare(session, call);
    return session.requests.track({ name, id }, () => submit(session, name, record, { ...submission, id, by }));
  };
  return audited(session, { ...describeOperation(call), id: call.id, by }, send, ifJoined);
}

/** A refresh that another operation answers has no result of its own. */
function ifJoined(operation: string, id: string): AuditEnding | undefined {
  if (operation === id) return undefined;
  return { outcome: 'accepted', result: 'joined', message: `It joined operation ${operation}.` };
}

export async function awaitOperation(session: Session, name: string, id: string, signal?: AbortSignal) {
  const { store } = session;
  // One that has ended needs no Temporal.
  const result = (await readResult(store, name, id)) ?? (await awaitResult(session, name, id, { signal }));
  if (!result.error) return reportOf(store, name, result);
  const { code, message, detail } = result.error;
  return { failure: { code, message: detail ? `${message} See \`tempeh logs ${name}\`.` : message } };
}

export async function operationFor(store: Store, name: string, key: (string | null)[]) {
  for (let withdrawn = 0; ; withdrawn += 1) {
    const id = `activity-${store.digest(Buffer.from(JSON.stringify([...key, withdrawn]))).slice(0, 24)}`;
    if (!(await isWithdrawn(store, name, id))) return { id, ended: Boolean(await readResult(store, name, id)) };
  }
}

export async function refreshMany(
  session: Session,
  labels: Record<string, string>,
  upload: Upload,
): Promise<RefreshedInstance[]> {
  if (Object.keys(labels).length === 0) throw invalid('Give tempeh.refresh() the labels that select its instances.');
  const names = (await requireLive(session, labels)).map(({ name }) => name);
  await session.link.temporal();

  const refresh = async (name: string): Promise<RefreshedInstance> => {
    try {
      const report = await operate(session, { name, kind: 'refresh', upload }, async () => undefined);
      const { outcome, drift, outputsChanged, partial } = report;
      return { name, ...outcome, drift, outputsChanged, partial };
    } catch (error) {
      if (!(error instanceof TempehError)) throw error;
      return { name, error: { code: error.code, message: error.message } };
    }
  };
  return session.worker.during(() => each(names, refresh, AT_ONCE));
}

interface Prepared {
  record?: InstanceRecord | undefined;
  submission: Submission;
}

/** Stores what the caller has sent. Fields are taken by name, so that no caller can choose a `host` or a `run`. */
async function prepare(session: Session, call: OperationCall): Promise<Prepared> {
  const { name, kind, planId, preview, consent, doubt, interruptedAt, state, force, upload } = call;
  if (kind === 'edit') checkEdit(upload?.input.edit);
  const record = await readRecord(session.store, name);
  const wholeSpec = upload?.input.spec?.module !== undefined;
  if (!record && !wholeSpec) throw unknownInstance(name);
  const settings = wholeSpec ? withoutOldManifest(record, call.settings) : call.settings;
  if (settings?.ttlMs) await session.link.requireStanding('--ttl');
  let input = upload && (await storeUpload(session.store, upload));
  if (record && call.rollback) {
    const { rollbackInput, rollbackTarget } = await import('./rollback.js');
    const target = await rollbackTarget(session.store, record, call.rollback.to);
    input = await rollbackInput(session.store, record, target, input?.spec);
  }
  const submission: Submission = {
    kind,
    planId,
    preview,
    consent,
    doubt,
    interruptedAt,
    state,
    force,
    input,
    settings,
  };
  return { record, submission };
}

/** A whole new spec under a name that a manifest once had leaves that manifest behind. */
export function withoutOldManifest(
  record: InstanceRecord | undefined,
  change: SettingsChange | undefined,
): SettingsChange | undefined {
  const mark = record?.settings.manifest;
  if (!mark || change?.manifest || (record.life !== 'destroyed' && record.life !== 'forgotten')) return change;
  const labels = { ...Object.fromEntries(mark.labels.map((key) => [key, null])), ...change?.labels };
  return { ...change, labels, dependsOn: [], manifest: null };
}
