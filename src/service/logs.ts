import { invalid } from '../model/errors.js';
import type { OperationResult } from '../model/messages.js';
import { checkName } from '../model/names.js';
import { traitsOf } from '../model/operation-kinds.js';
import { LogReader } from '../store/log.js';
import { readResult } from '../store/operations.js';
import { awaitResult, relay } from './operations.js';
import { errorOf } from './results.js';
import { requireRecord } from './select.js';
import type { Session } from './session.js';
import type { Emit } from './stream.js';
import type { LogEvent, LogQuery } from './types.js';

/** An operation's log, with its result as the last line if it has ended. */
export async function readLog(
  session: Session,
  name: string,
  { operationId, follow }: LogQuery,
  emit: Emit<LogEvent>,
  signal?: AbortSignal,
): Promise<void> {
  const { store } = session;
  const record = await requireRecord(store, name);
  const id = operationId === undefined ? record.lastOperation : checkName(operationId, 'operation id');
  if (!id) return;
  let empty = true;
  const onLog = (event: LogEvent) => {
    empty = false;
    return emit(event);
  };
  let result = await readResult(store, name, id);
  if (follow && !result) result = await awaitResult(session, name, id, { onLog, signal });
  else await relay(session, new LogReader(store, name, id), onLog);
  if (!result && empty && id !== record.running?.id) {
    throw invalid(`${name} has no log of operation ${id}. It has not begun, or \`tempeh gc\` has removed it.`);
  }
  if (result) await emit({ type: 'text', text: await describeEnd(session, result) });
}

async function describeEnd(session: Session, { kind, outcome, healed, error }: OperationResult): Promise<string> {
  if (error) return (await errorOf(session.store, error)).message;
  if (healed) return 'The check found drift, and healed it.';
  // A log is read later too, when its plan may no longer be pending.
  if (outcome === 'awaiting-approval') return 'The plan was saved for approval.';
  return `The ${traitsOf(kind).noun} ${outcome === 'skipped' ? 'was skipped' : outcome}.`;
}
