import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../model/duration.js';
import type { OperationResult } from '../model/messages.js';
import { DEFAULT_POOL } from '../model/names.js';
import { type Finding, failed, findingOf, leavesNothing, reasonToSkip, skipped } from '../model/sweep.js';
import { sendUpdate, submit } from '../service/operations.js';
import { requireRecord } from '../service/select.js';
import type { Session } from '../service/session.js';
import { keys } from '../store/layout.js';
import { readResult } from '../store/operations.js';
import { readRecord } from '../store/records.js';
import type { Store } from '../store/store.js';

const POLL_MS = { local: 100, remote: 1000 };
const QUERY_MS = 2000;
/** A check that has changed nothing stops at once. This is for its workflow to say so. */
const STOP_MS = 30_000;

export interface SweepId {
  schedule: string;
  /** Also the id of each of its checks, so that asking twice runs one. */
  sweep: string;
}

export interface CheckRequest extends SweepId {
  name: string;
  timeoutMs: number;
}

/** Has one instance checked by its own workflow, and says what came of it. It ends soon after `timeoutMs`. */
export async function checkInstance(session: Session, request: CheckRequest, signal: AbortSignal): Promise<Finding> {
  const { store } = session;
  const { name, schedule, sweep, timeoutMs } = request;
  const record = await requireRecord(store, name);
  // An earlier attempt may have started the very operation that makes the instance look busy.
  if (record.running?.id !== sweep && !(await readResult(store, name, sweep))) {
    const reason = reasonToSkip(record) ?? (await lackOfWorkers(session, record.settings.pool));
    if (reason) return skipped(reason);
  }

  const id = await submit(session, name, record, { kind: 'check', id: sweep, by: `schedule ${schedule}` });
  const result = await awaitCheck(session, name, id, timeoutMs, signal);
  if (!result) {
    if (id === sweep) return giveUp(session, request, signal);
    return skipped(`${name} was still busy with an earlier refresh after ${formatDuration(timeoutMs)}.`);
  }
  if (id === sweep && leavesNothing(result)) await removeOperation(store, name, id);
  return findingOf(result);
}

async function lackOfWorkers(session: Session, pool = DEFAULT_POOL): Promise<string | undefined> {
  if ((await (await session.link.temporal()).workers()).some((worker) => worker.pool === pool)) return undefined;
  const flag = pool === DEFAULT_POOL ? '' : ` --pool ${pool}`;
  return `The pool ${pool} has no worker. Start one with \`tempeh worker${flag}\`.`;
}

/**
 * The sweep that asked for a check removes its result from the store. The workflow remembers it for longer,
 * and that is how a second attempt, or another sweep whose check coalesced with it, still gets its answer.
 */
async function awaitCheck(
  session: Session,
  name: string,
  id: string,
  patienceMs: number,
  signal: AbortSignal,
): Promise<OperationResult | undefined> {
  const { store } = session;
  const temporal = await session.link.temporal();
  const deadline = Date.now() + patienceMs;
  for (let askAt = Date.now() + QUERY_MS; ; ) {
    const late = Date.now() >= deadline;
    let result = await readResult(store, name, id);
    if (!result && (late || Date.now() >= askAt)) {
      result = (await temporal.query(name, 'result', id).catch(() => null)) ?? undefined;
      askAt = Date.now() + QUERY_MS;
    }
    if (result || late) return result;
    await sleep(store.remote ? POLL_MS.remote : POLL_MS.local, null, { signal });
  }
}

/** Stops a check that has had its time. A heal that has begun to change things is left to finish. */
async function giveUp(session: Session, request: CheckRequest, signal: AbortSignal): Promise<Finding> {
  const { store } = session;
  const { name, sweep, timeoutMs } = request;
  const limit = formatDuration(timeoutMs);
  const id = `${sweep}.stop`;
  const reason = `passed its schedule's timeout of ${limit}`;
  const reply = await sendUpdate(session, name, 'cancel', {
    id,
    operation: sweep,
    unlessChanging: true,
    reason,
  });
  await removeOperation(store, name, id);

  const result = await awaitCheck(session, name, sweep, reply?.operation ? STOP_MS : 0, signal);
  const record = await readRecord(store, name);
  if (!result) {
    const healing = record?.running?.id === sweep && !reply?.operation;
    return healing ? { outcome: 'drifted' } : failed(`The check of ${name} ${reason}.`);
  }
  // Only a check that had begun leaves its failure in the record.
  const neverBegan = result.error?.code === 'cancelled' && record?.lastOperation !== sweep;
  if (neverBegan || leavesNothing(result)) await removeOperation(store, name, sweep);
  return neverBegan ? skipped(`${name} was still busy after ${limit}.`) : findingOf(result);
}

async function removeOperation(store: Store, name: string, id: string): Promise<void> {
  for (const { key } of await store.list(keys.operation(name, id))) await store.delete(key);
}
