import { setTimeout as sleep } from 'node:timers/promises';
import { needsApprovals } from '../model/approvals.js';
import { messageOf, TempehError, unlessDamaged } from '../model/errors.js';
import { describeFate } from '../model/fate.js';
import type { OperationRequest, OperationResult, StateSignal } from '../model/messages.js';
import { needsEngine, traitsOf } from '../model/operation-kinds.js';
import type { OperationInput } from '../model/pinned-spec.js';
import { planPoolOf, poolOf } from '../model/pools.js';
import type { InstanceUpdates, ReplyOf } from '../model/protocol.js';
import { ReasonedError } from '../model/reasons.js';
import type { InstanceRecord } from '../model/record.js';
import { checkAllowed } from '../model/rules.js';
import { LogReader } from '../store/log.js';
import { claim, isWithdrawn, readResult } from '../store/operations.js';
import { readRecord } from '../store/records.js';
import { newId } from './ids.js';
import { readPlan } from './reading.js';
import { errorOf } from './results.js';
import { sealIfNeeded } from './sealing.js';
import type { Session } from './session.js';
import type { Emit } from './stream.js';
import type { UpdateRequest } from './temporal.js';
import { unreachable } from './temporal-target.js';
import type { LogEvent, OwnState } from './types.js';
import { orWithdraw, withdraw } from './withdrawal.js';

const ALIVE_CHECK_MS = 5000;

export interface Submission extends Omit<OperationRequest, 'id' | 'by' | 'storeId' | 'input' | 'oldState'>, OwnState {
  /** Pass one to make submitting again harmless. */
  id?: string | undefined;
  by?: string | undefined;
  input?: OperationInput | undefined;
}

export interface Watcher {
  onSubmit?: Emit<string> | undefined;
  onLog?: Emit<LogEvent> | undefined;
  /** Stops the wait, not the operation. */
  signal?: AbortSignal | undefined;
}

/** Submits an operation and waits for its result, bringing a worker if there is no standing one. A failure is thrown. */
export async function runOperation(
  session: Session,
  name: string,
  record: InstanceRecord | undefined,
  submission: Submission,
  watch: Watcher = {},
): Promise<OperationResult> {
  // An earlier attempt may have changed the record, and the workflow knows its own.
  if (!session.requests.repeats) refuseEarly(record, submission);
  const run = async (host: string | undefined): Promise<OperationResult> => {
    const own = submission.id ?? session.requests.newId(`operation ${name}`);
    const result = await session.requests.track({ name, id: own }, async () => {
      const id = await submit(session, name, record, { ...submission, id: own, host }, watch.signal);
      const waiting = (async () => {
        await watch.onSubmit?.(id);
        return awaitResult(session, name, id, watch);
      })();
      return orWithdraw(session, { name, id: own }, waiting, watch.signal);
    });
    // It was joined to a waiting refresh that another caller had withdrawn.
    const stranded = result.id !== own && result.error && (await isWithdrawn(session.store, name, result.id));
    return stranded ? run(host) : result;
  };
  const result = await (needsEngine(submission.kind) ? session.worker.during(run) : run(undefined));
  if (result.error) throw await errorOf(session.store, result.error);
  return result;
}

/** The workflow decides, but an idle instance's record tells the same without waiting for a worker. */
function refuseEarly(record: InstanceRecord | undefined, { kind, planId, preview, doubt, input }: Submission): void {
  if (record && !record.running)
    checkAllowed(record, { id: '', by: '', kind, planId, preview, doubt, input: input && 'given' });
}

/** Hands an operation to the instance's workflow, and returns the id under which its result will be stored. */
export async function submit(
  session: Session,
  name: string,
  record: InstanceRecord | undefined,
  submission: Submission,
  signal?: AbortSignal,
): Promise<string> {
  const { store } = session;
  const { input, state, force, id = newId(), by = session.by, ...fields } = submission;
  // A workflow remembers only its last few operations.
  if (session.requests.repeats && (await readResult(store, name, id))) return id;
  const creating = !record?.head && traitsOf(fields.kind).creates;
  const [storedInput, oldState] = await Promise.all([
    input && Object.keys(input).length > 0 ? store.putJsonBlob(input) : undefined,
    state !== undefined || creating ? stateSignal(session, state ?? null) : undefined,
    awaitPool(session, { ...fields, input: input && Object.keys(input).length > 0 ? 'given' : undefined }, record),
  ]);
  const within = fields.within ?? session.bounds?.within;
  const request: OperationRequest = { ...fields, id, by, within, input: storedInput, oldState: state !== undefined };
  const reply = await sendUpdate(session, name, 'submit', request, signal, { record });
  const operation = reply?.operation ?? id;
  if (oldState) {
    const payload = { ...oldState, id: store.digest(Buffer.from(`old ${id}`)), operation, force, by };
    await sealIfNeeded(store, record, { instance: name, type: 'oldState', body: payload }, fields.settings);
    await orWithdraw(session, { name, id }, (await session.link.temporal()).signal(name, 'oldState', payload));
  }
  return operation;
}

/** Stores a state for a signal. One that is not a state is refused here, with its own message. */
export async function stateSignal({ store }: Session, state: Uint8Array | string | null): Promise<StateSignal> {
  if (state === null) return { empty: true };
  const bytes = await (await import('../formats/state/saved.js')).plainState(state);
  const { canonicalState, readStateHeader } = await import('../formats/state/header.js');
  const { lineage, serial } = readStateHeader(bytes);
  return { state: { blob: await store.putBlob(bytes), digest: store.digest(canonicalState(bytes)), lineage, serial } };
}

/**
 * A caller that stops waiting withdraws its request, so that no later worker acts on it. Returns nothing where
 * that came too late: the workflow has taken the request, though its reply was not seen.
 */
export async function sendUpdate<N extends keyof InstanceUpdates>(
  session: Session,
  name: string,
  update: N,
  request: UpdateRequest<N>,
  signal?: AbortSignal,
  known?: { record: InstanceRecord | undefined },
): Promise<ReplyOf<InstanceUpdates, N> | undefined> {
  const temporal = await session.link.temporal();
  const { NoAnswer } = await import('./temporal.js');
  const body = { ...request, storeId: session.store.id };
  const record = known ? known.record : await unlessDamaged(readRecord(session.store, name));
  await sealIfNeeded(session.store, record, { instance: name, type: update, body });
  signal?.throwIfAborted();
  try {
    return await temporal.update(name, update, body, signal);
  } catch (error) {
    // A seal is spent once its operation has ended, and a caller that asks again wants that result.
    const isRefused = error instanceof TempehError && error.code === 'refused';
    if (isRefused && update === 'submit' && (await readResult(session.store, name, request.id))) return undefined;
    if (!(error instanceof NoAnswer)) throw error;
    const holder = await claim(session.store, name, request.id, 'caller').catch(async (storeError) => {
      const withdrawn = await withdraw(session, { name, id: request.id, immediate: update !== 'submit' });
      if (withdrawn.fate === 'begun') return 'workflow';
      throw new TempehError('unavailable', `${messageOf(storeError)} ${describeFate(withdrawn)}`);
    });
    if (holder === 'workflow') return undefined;
    signal?.throwIfAborted();
    throw error.unreachable ? unreachable(temporal.target) : new NoWorker(temporal.target.connection.address);
  }
}

function noAnswer(address: string, pool: string | undefined, assurance = ', and nothing was changed'): string {
  const [whose, flag] = pool ? [` of the pool ${pool}`, ` --pool ${pool}`] : ['', ''];
  return `No worker${whose} answered at ${address} within 15 seconds${assurance}. Start one with \`tempeh worker${flag}\`.`;
}

export class NoWorker extends TempehError {
  readonly #address: string;

  constructor(address: string) {
    super('unavailable', noAnswer(address, undefined));
    this.#address = address;
  }

  /** For a request that did take effect in part, through the store. */
  get withoutAssurance(): string {
    return noAnswer(this.#address, undefined, '');
  }
}

/** Any worker accepts an operation, but only one of its pool can run it. */
async function awaitPool(
  session: Session,
  request: Omit<OperationRequest, 'id' | 'by'>,
  record: InstanceRecord | undefined,
): Promise<void> {
  if (request.host || !needsEngine(request.kind)) return;
  const planPool = planPoolOf(record, request);
  const staysThere = planPool && (!request.consent || needsApprovals(record));
  for (const pool of [planPool, staysThere ? undefined : poolOf(record, request)])
    if (pool) await awaitWorkerOf(session, pool);
}

async function awaitWorkerOf(session: Session, pool: string): Promise<void> {
  const [temporal, { WORKER_WAIT_MS }] = await Promise.all([session.link.temporal(), import('./temporal.js')]);
  for (const deadline = Date.now() + WORKER_WAIT_MS; Date.now() < deadline; await sleep(250)) {
    if ((await temporal.workers()).some((worker) => worker.pool === pool)) return;
  }
  throw new ReasonedError('unavailable', noAnswer(temporal.target.connection.address, pool), 'no-pool-worker');
}

/**
 * Follows an operation's log until it has a result. Both are in the store, so the wait outlasts a restart of
 * Temporal or of any worker, and any number of people can watch.
 */
export async function awaitResult(
  session: Session,
  name: string,
  id: string,
  { onLog, signal }: Watcher = {},
): Promise<OperationResult> {
  const { store } = session;
  const log = new LogReader(store, name, id);
  const [shortest, longest] = store.remote ? [100, 1000] : [10, 200];
  const began = Date.now();
  // The first look is at once, to learn which workflow has the operation.
  let checkedAt = -Infinity;
  let [ended, outage] = [false, false];
  let firstRun: string | undefined;
  // A workflow that has started again from the store, as on a new Temporal, knows only the operation that was running.
  const isInHand = async () => {
    const temporal = await session.link.temporal();
    const run = await temporal.firstRunOf(name);
    firstRun ??= run;
    if (run !== undefined && run === firstRun) return true;
    const running = (await readRecord(store, name))?.running?.id === id;
    // Workers would take it up too, so it must not be reported as lost.
    if (running && run === undefined) await temporal.resume(name);
    return running;
  };
  for (;;) {
    signal?.throwIfAborted();
    try {
      const result = await readResult(store, name, id);
      if (onLog) await relay(session, log, onLog);
      if (result) return result;
      outage = false;
    } catch (error) {
      if (!(error instanceof TempehError && error.code === 'unavailable')) throw error;
      if (!outage) session.notice(`${error.message} Still waiting.`);
      outage = true;
    }
    if (ended && !outage) {
      const message = `The workflow of ${name} has ended with no result for operation ${id}. See \`tempeh status ${name}\`.`;
      throw new TempehError('unavailable', message);
    }
    if (Date.now() - checkedAt > ALIVE_CHECK_MS) {
      checkedAt = Infinity;
      void isInHand()
        .catch(() => true)
        .then((running) => {
          [ended, checkedAt] = [!running, Date.now()];
        });
    }
    // A hundredth of the time so far goes unnoticed, and keeps a long wait cheap.
    await sleep(Math.min(longest, shortest + (Date.now() - began) / 100));
  }
}

export async function relay({ store }: Session, log: LogReader, onLog: Emit<LogEvent>): Promise<void> {
  for (const entry of await log.read()) {
    if (entry.type !== 'plan') await onLog(entry);
    else {
      const reading = readPlan(store, entry.plan).then((plan): LogEvent => ({ type: 'plan', plan }));
      await onLog(await unlessDamaged(reading, ({ message }): LogEvent => ({ type: 'text', text: message })));
    }
  }
}
