import { invalid } from '../model/errors.js';
import type { OperationResult } from '../model/messages.js';
import { checkName } from '../model/names.js';
import type { InstanceRecord } from '../model/record.js';
import { LogReader } from '../store/log.js';
import { readResult } from '../store/operations.js';
import { awaitResult, errorOf, relay } from './operations.js';
import type { Session } from './session.js';
import type { LogEvent, WatchOptions } from './types.js';

export interface LogOptions extends Omit<WatchOptions, 'onSubmit'> {
  /** Wait for the operation to end. */
  follow?: boolean | undefined;
  /** The latest by default. */
  operationId?: string | undefined;
}

/** An operation's log, with its result as the last line if it has ended. */
export async function readLog(session: Session, record: InstanceRecord, options: LogOptions): Promise<LogEvent[]> {
  const { name } = record;
  const id = options.operationId === undefined ? record.lastOperation : checkName(options.operationId, 'operation id');
  const events: LogEvent[] = [];
  if (!id) return events;
  const onLog = (event: LogEvent) => {
    events.push(event);
    options.onLog?.(event);
  };
  let result = await readResult(session.store, name, id);
  if (options.follow && !result) result = await awaitResult(session, name, id, { ...options, onLog });
  else await relay(session, new LogReader(session.store, name, id), onLog);
  if (!result && events.length === 0 && id !== record.running?.id) {
    throw invalid(`${name} has no log of operation ${id}. It has not begun, or \`tempeh gc\` has removed it.`);
  }
  if (result) onLog({ type: 'text', text: await describeEnd(session, result) });
  return events;
}

async function describeEnd(session: Session, { kind, outcome, healed, error }: OperationResult): Promise<string> {
  if (error) return (await errorOf(session, error)).message;
  if (healed) return 'The check found drift, and healed it.';
  return `The ${kind} ${outcome === 'awaiting-approval' ? 'awaits approval' : outcome}.`;
}
