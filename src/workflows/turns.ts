import { allHandlersFinished, condition, continueAsNew, workflowInfo } from '@temporalio/workflow';
import { withdrawal } from '../model/consent.js';
import { TempehError } from '../model/errors.js';
import { changeSettings, type SettingsChange, undoSettings, withoutOverridden } from '../model/instance-settings.js';
import { LIMITS } from '../model/limits.js';
import type { OperationResult } from '../model/messages.js';
import { isName, workflowIdOf } from '../model/names.js';
import type { InstanceRecord } from '../model/record.js';
import { checkAllowed, defersSettings, destroys, hasDependants } from '../model/rules.js';
import { Expiry } from './expiry.js';
import { asRejection, failureOf } from './failures.js';
import { listen } from './handlers.js';
import { Instance } from './instance.js';
import { checksLastMoment } from './last-moment.js';
import type { Outcome } from './module-lifecycle.js';
import { Operation, type Queued } from './operation.js';
import { books } from './proxies.js';
import { noteFailure } from './settling.js';
import { type Mailbox, type Offered, StateSignals } from './state-signals.js';
import { giveWay, takeUp } from './takeover.js';
import { Withdrawals } from './withdrawals.js';

/** A few operations' worth: enough to read in the UI, and quick for a worker to replay. */
const EVENTS_PER_RUN = 250;
const RESULTS_KEPT = 10;
/** How long a workflow with no instance behind it waits for an operation before it ends. */
const UNBORN_MS = 600_000;

/** What one run hands to the next. */
export interface Carried {
  format: 1;
  /** Absent where the store has a later one. */
  record?: InstanceRecord | undefined;
  queue: Queued[];
  results: OperationResult[];
  mailbox: Mailbox;
  expiryRetryAt: number;
  fates?: Withdrawals['fates'];
}

/** Gives an instance's operations their turns, one at a time, and continues the workflow as new between them. */
export class Turns {
  queue: Queued[];
  results: OperationResult[];
  current: Operation | undefined;
  /** The results of operations that ended after the instance was overtaken. */
  readonly unsaved: OperationResult[] = [];
  readonly signals: StateSignals;
  readonly #expiry: Expiry;
  #releasing = 0;

  private constructor(
    readonly instance: Instance,
    carried: Carried | undefined,
  ) {
    this.queue = carried?.queue ?? [];
    this.results = carried?.results ?? [];
    this.signals = new StateSignals(instance.name, carried?.mailbox ?? { offers: [], receipts: [] });
    this.#expiry = new Expiry(instance, carried?.expiryRetryAt);
  }

  static async open(start: { name: string; carried?: Carried } | undefined): Promise<Turns> {
    const { name, carried } = start ?? {};
    if (!isName(name) || workflowInfo().workflowId !== workflowIdOf(name)) {
      const message = 'Start moduleLifecycle with {"name": NAME} and the workflow id tempeh/NAME.';
      throw asRejection(new TempehError('invalid-input', message));
    }
    const opening = Turns.#load(name, carried);
    listen(opening);
    try {
      return await opening;
    } catch (error) {
      // Those who wait on an update learn the cause, rather than that the workflow has ended.
      await condition(allHandlersFinished);
      throw asRejection(error);
    }
  }

  static async #load(name: string, carried: Carried | undefined): Promise<Turns> {
    const { record, head, superseded } = carried?.record ? { record: carried.record } : await books.loadRecord(name);
    const turns = new Turns(
      new Instance(record, await books.describeWorker(), new Withdrawals(carried?.fates)),
      carried,
    );
    if (head) turns.instance.change({ head, deployment: head.deployment, pending: undefined, life: 'live' });
    if (superseded) turns.instance.change({ running: undefined });
    if (!carried?.record) await takeUp(turns, carried !== undefined);
    return turns;
  }

  /** Waits for the next operation. Returns nothing when the workflow should end, having nothing to look after. */
  async next(): Promise<Operation | undefined> {
    const { instance, signals } = this;
    for (;;) {
      if (instance.overtaken && (await giveWay(this)) === 'end') return undefined;
      if (instance.overtaken || this.#shouldContinue()) await this.#continueAsNew();
      const request = this.queue.shift();
      if (request) return new Operation(instance, signals, request);

      const dueAt = this.#expiry.dueAt();
      if (dueAt !== undefined && dueAt <= Date.now()) {
        const destroy = await instance.unlessOvertaken(this.#expiry.act());
        if (destroy) return new Operation(instance, signals, destroy);
        continue;
      }
      const stirred = () =>
        instance.overtaken || this.queue.length > 0 || this.#expiry.dueAt() !== dueAt || this.#shouldContinue();
      if (dueAt !== undefined) await condition(stirred, dueAt - Date.now());
      else if (instance.record.life !== 'unborn') await condition(stirred);
      else if (!(await condition(stirred, UNBORN_MS)) && allHandlersFinished()) return undefined;
    }
  }

  /** Runs one operation to its result. Whatever happens to it, the workflow lives on. */
  async run(op: Operation, perform: (op: Operation) => Promise<Outcome>): Promise<void> {
    const { instance } = this;
    const { request } = op;
    const { settings, running: orphan } = instance.record;
    this.current = op;
    let outcome: Outcome;
    let allowed = false;
    const turnAt = Date.now();
    try {
      if (orphan) op.began = true;
      else await this.#begin(op);
      allowed = true;
      outcome = await op.withTimeout(() => perform(op));
    } catch (error) {
      outcome = { outcome: 'failed', error: failureOf(error) };
    }
    if (instance.overtaken && !allowed) {
      // It takes its turn again, on the store's record. Whether an expiry is still due is for that record to say.
      if (!(request.unattended && request.kind === 'destroy')) this.queue.unshift(request);
      this.current = undefined;
      return;
    }

    const { error } = outcome;
    const gaveWay = request.kind === 'check' && (!allowed || op.preempted);
    const skipped = error && !op.began && (gaveWay || (request.unattended && op.lapsed));
    if (skipped) outcome = { outcome: 'skipped', reason: error.message };
    else if (error && allowed) noteFailure(op, error);
    const dropped = error?.code === 'cancelled' && instance.withdrawals.fateOf(op.id) !== 'begun' && !op.began;
    if (dropped && allowed && request.settings && !op.deferred && checksLastMoment()) {
      instance.change({ settings: undoSettings(instance.record.settings, request.settings, settings) });
    }
    const offer = this.signals.offer(op.id);
    if (offer && error) this.signals.refuse(offer, error.message);

    const change = instance.record.life === 'unborn' ? { settings, lastPlan: undefined, lastOperation: undefined } : {};
    const seconds = (Date.now() - turnAt) / 1000;
    await this.finish(request, { changed: op.changed, seconds, ...outcome }, { ...change, running: undefined });
    this.current = undefined;
    this.#releasing += 1;
    void Promise.all(op.releases).then(() => {
      this.#releasing -= 1;
    });
  }

  /** Stores an operation's result, and answers the signals that came too late for it. */
  async finish({ id, kind }: Pick<Queued, 'id' | 'kind'>, outcome: Outcome, change: Partial<InstanceRecord> = {}) {
    const { head } = this.instance.record;
    const result: OperationResult = {
      id,
      kind,
      changed: false,
      stateVersion: head?.version,
      state: head?.state,
      ...outcome,
      outcome: outcome.outcome ?? 'succeeded',
    };
    await this.instance.unlessOvertaken(this.instance.save(change, result));
    if (this.instance.overtaken) {
      this.unsaved.push(result);
      return;
    }
    this.results = [...this.results, result].slice(-RESULTS_KEPT);
    for (const offer of this.signals.closeFor(id, this.instance.record)) this.push(offer);
  }

  /** Queues a request, and returns the id of the operation that will answer it. */
  async submit(request: Queued): Promise<string> {
    const active = [...(this.current ? [this.current.request] : []), ...this.queue];
    if ([...active, ...this.results].some(({ id }) => id === request.id)) return request.id;
    const twin = (request.kind === 'check' ? active : this.queue).find((other) => covers(other, request));
    if (twin) return twin.id;
    if (this.queue.length >= LIMITS.queuedOperations) {
      const message = `${this.instance.name} has ${this.queue.length} operations waiting, which is the limit. Try later.`;
      throw new TempehError('refused', message);
    }
    const firstCheck = request.unattended ? -1 : this.queue.findIndex(({ kind }) => kind === 'check');
    this.queue.splice(firstCheck < 0 ? this.queue.length : firstCheck, 0, request);
    if (!request.unattended && this.current?.request.kind === 'check' && !this.current.began) {
      this.current.preempted = true;
      await this.current.stop('stop', "gave way to a person's operation");
    }
    return request.id;
  }

  /** Drops a request that waits its turn, if there is one. */
  async dequeue(id: string | undefined): Promise<void> {
    const waiting = this.queue.find((request) => request.id === id);
    if (!waiting) return;
    this.queue = this.queue.filter((request) => request !== waiting);
    const message = `The ${waiting.kind} of ${this.instance.name} was cancelled before it began. Nothing was changed.`;
    const offer = this.signals.offer(waiting.id);
    if (offer) this.signals.refuse(offer, message);
    await this.finish(waiting, { outcome: 'failed', error: { code: 'cancelled', message } });
  }

  /** The later word on a setting counts, so requests and plans from before `later` lose theirs. */
  override(later: SettingsChange): void {
    const { pending } = this.instance.record;
    this.current?.overrides.push(later);
    for (const request of [...(this.current ? [this.current.request] : []), ...this.queue]) {
      request.settings = withoutOverridden(request.settings, later);
    }
    if (pending?.settings)
      this.instance.change({ pending: { ...pending, settings: withoutOverridden(pending.settings, later) } });
  }

  /** Queues a `newState` that no operation awaits. */
  push(offer: Offered): void {
    this.queue.push({ id: offer.id, kind: 'push', by: offer.by });
  }

  async #begin(op: Operation): Promise<void> {
    const { instance, request } = op;
    const { name } = instance;
    const ending = destroys(instance.record, request) && !request.preview;
    const { dependants } = await instance.begin(request.id, { ending });
    if (instance.withdrawals.fateOf(request.id) === 'withdrawn') throw withdrawal(name, request.kind);
    const settings = request.settings && changeSettings(instance.record.settings, request.settings, Date.now());
    // A request may add protection for its own plan to meet, but what is in force binds it too.
    checkAllowed(instance.record, request);
    if (dependants.length > 0) throw hasDependants(name, dependants);
    if (defersSettings(instance.record, request)) op.deferred = request.settings;
    else if (settings && !request.preview) instance.change({ settings });
  }

  /** A new run would drop a release that is on its way, and its host would hold the slot for two leases. */
  #shouldContinue(): boolean {
    const { historyLength, continueAsNewSuggested } = workflowInfo();
    return continueAsNewSuggested || (historyLength > EVENTS_PER_RUN && this.#releasing === 0);
  }

  async #continueAsNew(): Promise<never> {
    await condition(allHandlersFinished);
    const { queue, results, signals, instance } = this;
    const carried: Carried = {
      format: 1,
      record: instance.overtaken ? undefined : instance.record,
      queue,
      results,
      mailbox: signals.mailbox,
      expiryRetryAt: instance.overtaken ? 0 : this.#expiry.retryAt,
      fates: instance.withdrawals.fates,
    };
    return continueAsNew({ name: instance.name, carried });
  }
}

/** Refreshes coalesce: a plain one that has yet to answer serves a later one too. */
function covers(other: Queued, request: Queued): boolean {
  const isPlain = ({ input, oldState, settings }: Queued) => !input && !oldState && !settings;
  const kinds = request.kind === 'check' ? ['check', 'refresh'] : request.kind === 'refresh' ? ['refresh'] : [];
  return kinds.includes(other.kind) && isPlain(other) && isPlain(request) && other.host === request.host;
}
