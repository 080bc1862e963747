import { allHandlersFinished, condition, continueAsNew, workflowInfo } from '@temporalio/workflow';
import { needsApprovals } from '../model/approvals.js';
import { askedOf } from '../model/audit-operation.js';
import { withdrawal } from '../model/consent.js';
import { TempehError } from '../model/errors.js';
import { changeSettings, type SettingsChange } from '../model/instance-settings.js';
import type { OperationResult, Request } from '../model/messages.js';
import { isName, workflowIdOf } from '../model/names.js';
import { isScheduled, theOperation } from '../model/operation-kinds.js';
import type { InstanceRecord } from '../model/record.js';
import { RequestQueue } from '../model/request-queue.js';
import { checkAllowed, defersSettings, destroys, hasDependants } from '../model/rules.js';
import * as to from '../model/transitions.js';
import { Expiry } from './expiry.js';
import { asRejection, failureOf } from './failures.js';
import { ManagedInstance, now } from './instance.js';
import { type Mail, Mailbox, type Offered } from './mailbox.js';
import { type Conclusion, type Operation, startOperation } from './operation.js';
import { checksLastMoment, checksSeals } from './patches.js';
import { store } from './proxies.js';
import { isContinuation, notSealed } from './seals.js';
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
  queue: Request[];
  results: OperationResult[];
  mailbox: Mail;
  expiryRetryAt: number;
  fates?: Withdrawals['fates'];
}

/** Gives an instance's operations their turns, one at a time, and continues the workflow as new between them. */
export class Turns {
  readonly mailbox: Mailbox;
  readonly #queue: RequestQueue;
  readonly #expiry: Expiry;
  #results: OperationResult[];
  /** The results of operations that ended after the instance was overtaken. */
  readonly #unsaved: OperationResult[] = [];
  #current: Operation | undefined;
  #releasing = 0;

  private constructor(
    readonly instance: ManagedInstance,
    carried: Carried | undefined,
  ) {
    this.mailbox = new Mailbox(carried?.mailbox);
    this.#queue = new RequestQueue(instance.name, carried?.queue);
    this.#expiry = new Expiry(instance, carried?.expiryRetryAt);
    this.#results = carried?.results ?? [];
  }

  /** It throws at once if the workflow was started wrongly. */
  static open(start: { name: string; carried?: Carried } | undefined): Promise<Turns> {
    const { name, carried } = start ?? {};
    if (isName(name) && workflowInfo().workflowId === workflowIdOf(name)) return Turns.#load(name, carried);
    const message = 'Start moduleLifecycle with {"name": NAME} and the workflow id tempeh/NAME.';
    throw asRejection(new TempehError('invalid-input', message));
  }

  static async #load(name: string, carried: Carried | undefined): Promise<Turns> {
    if (carried && !isContinuation() && checksSeals() && needsApprovals((await store.loadRecord(name)).record))
      throw new TempehError(
        'refused',
        `${name} needs approvals, so its workflow starts only from the store. Give it just {"name": "${name}"}.`,
      );
    const { record, head, superseded } = carried?.record ? { record: carried.record } : await store.loadRecord(name);
    const instance = new ManagedInstance(record, await store.describeWorker(), new Withdrawals(carried?.fates));
    const turns = new Turns(instance, carried);
    if (head) {
      instance.change(to.versionAdded(head));
      instance.change(to.specStored(head.deployment));
    }
    if (superseded) instance.change(to.idle);
    const cutOff = carried?.record ? undefined : await takeUp(turns.#work, carried !== undefined);
    if (cutOff) {
      const message = 'Temporal was lost, or another took over, before any change began. Run it again.';
      const error = { code: 'unavailable', message } as const;
      await turns.#finish(cutOff, { outcome: 'failed', error, asked: { by: cutOff.by } }, to.idle);
    }
    return turns;
  }

  get current(): Operation | undefined {
    return this.#current;
  }

  get queuedIds(): string[] {
    return this.#queue.waiting.map(({ id }) => id);
  }

  get #work() {
    return { instance: this.instance, queue: this.#queue, mailbox: this.mailbox };
  }

  /** Of one of the last few operations. */
  resultOf(id: string): OperationResult | undefined {
    return this.#results.find((result) => result.id === id);
  }

  /** Waits for the next operation. Returns nothing when the workflow should end, having nothing to look after. */
  async next(): Promise<Operation | undefined> {
    const { instance, mailbox } = this;
    for (;;) {
      if (instance.overtaken && (await giveWay(this.#work, this.#unsaved)) === 'end') return undefined;
      if (instance.overtaken || this.#shouldContinue()) await this.#continueAsNew();
      const request = this.#queue.take();
      if (request) return startOperation(instance, mailbox, request);

      const dueAt = this.#expiry.dueAt();
      if (dueAt !== undefined && dueAt <= Date.now()) {
        const destroy = await instance.unlessOvertaken(this.#expiry.act());
        if (destroy) return startOperation(instance, mailbox, destroy);
        continue;
      }
      const stirred = () =>
        instance.overtaken ||
        this.#queue.waiting.length > 0 ||
        this.#expiry.dueAt() !== dueAt ||
        this.#shouldContinue();
      if (dueAt !== undefined) await condition(stirred, dueAt - Date.now());
      else if (instance.record.life !== 'unborn') await condition(stirred);
      else if (!(await condition(stirred, UNBORN_MS)) && allHandlersFinished()) return undefined;
    }
  }

  /** Runs one operation to its result. Whatever happens to it, the workflow lives on. */
  async run(op: Operation, perform: (op: Operation) => Promise<Conclusion>): Promise<void> {
    const { instance, mailbox } = this;
    const { request } = op;
    const { settings, running: orphan } = instance.record;
    const asked = askedOf(instance.record, request);
    this.#current = op;
    let conclusion: Conclusion;
    let allowed = false;
    const turnAt = Date.now();
    try {
      if (orphan) op.beginChanging();
      else await this.#begin(op);
      allowed = true;
      conclusion = await op.withTimeout(() => perform(op));
    } catch (error) {
      conclusion = { outcome: 'failed', error: failureOf(error) };
    }
    if (instance.overtaken && !allowed) {
      // It takes its turn again, on the store's record. Whether an expiry is still due is for that record to say.
      if (op.consent !== 'expiry') this.#queue.addFirst(request);
      this.#current = undefined;
      return;
    }

    const { error } = conclusion;
    const isWithdrawn = instance.withdrawals.fateOf(op.id) === 'withdrawn';
    const gaveWay = isScheduled(request.kind) && (!allowed || op.preempted || isWithdrawn);
    const skipped = error && !op.began && (gaveWay || (request.unattended && error.reason === 'lapsed'));
    if (skipped) conclusion = { outcome: 'skipped', reason: error.message };
    else if (error && allowed) instance.change(to.operationFailed(request, error, op.began, now()));
    const dropped = error?.code === 'cancelled' && instance.withdrawals.fateOf(op.id) !== 'begun' && !op.began;
    if (dropped && allowed && request.settings && !op.deferred && checksLastMoment()) {
      instance.change(to.settingsUndone(request.settings, settings));
    }
    const offer = mailbox.offer(op.id);
    if (offer && error) mailbox.refuse(offer, error.message);

    const seconds = (Date.now() - turnAt) / 1000;
    await this.#finish(request, { asked, changed: op.changed, seconds, ...conclusion }, to.operationEnded(settings));
    this.#current = undefined;
    this.#releasing += 1;
    void Promise.all(op.releases).then(() => {
      this.#releasing -= 1;
    });
  }

  /** Queues a request, and returns the id of the operation that will answer it. */
  async submit(request: Request): Promise<string> {
    const { id } = request;
    const current = this.#current;
    if (current?.id === id || this.#queue.find(id) || this.resultOf(id)) return id;
    const twin = this.#queue.twinOf(request, current?.request);
    if (twin) return twin.id;
    this.#queue.add(request);
    if (!request.unattended && current && isScheduled(current.request.kind) && !current.began) await current.giveWay();
    return id;
  }

  /** Drops a request that waits its turn, if there is one. */
  async dequeue(id: string | undefined): Promise<void> {
    const waiting = this.#queue.find(id);
    if (!waiting) return;
    this.#queue.remove(waiting);
    const message = `${theOperation(waiting.kind, this.instance.name)} was cancelled before it began. Nothing was changed.`;
    const offer = this.mailbox.offer(waiting.id);
    if (offer) this.mailbox.refuse(offer, message);
    const asked = askedOf(this.instance.record, waiting);
    await this.#finish(waiting, { asked, outcome: 'failed', error: { code: 'cancelled', message } });
  }

  /** The later word on a setting counts, so requests and plans from before `later` lose theirs. */
  override(later: SettingsChange): void {
    this.#current?.override(later);
    this.#queue.override(later);
    this.instance.change(to.pendingOverridden(later));
  }

  /** Queues a `newState` that no operation awaits. */
  queuePush({ id, by, sealed }: Offered): void {
    this.#queue.addLast({ id, kind: 'push', by, sealed });
  }

  /** Answers the signals that came too late for an operation. */
  closeSignalsFor(operation: string): void {
    for (const offer of this.mailbox.closeFor(operation, this.instance.record)) this.queuePush(offer);
  }

  async #begin(op: Operation): Promise<void> {
    const { instance, request } = op;
    const { name } = instance;
    const ending = destroys(instance.record, request) && !request.preview;
    const { dependants } = await instance.begin(request.id, { ending });
    if (instance.withdrawals.fateOf(request.id) === 'withdrawn') throw withdrawal(theOperation(request.kind, name));
    if (needsApprovals(instance.record)) this.#refuseUnsealed(op);
    const settings = request.settings && changeSettings(instance.record.settings, request.settings, Date.now());
    // A request may add protection for its own plan to meet, but what is in force binds it too.
    checkAllowed(instance.record, request);
    if (dependants.length > 0) throw hasDependants(name, dependants);
    if (defersSettings(instance.record, request)) op.deferSettings();
    else if (settings && !request.preview) instance.change(to.configured(settings));
  }

  /** What came before the instance needed approvals was taken at its word, and may still be waiting. */
  #refuseUnsealed({ request, consent }: Operation): void {
    const refusal = notSealed(this.instance.name);
    for (const offer of this.mailbox.mail.offers) if (!offer.sealed) this.mailbox.refuse(offer, refusal.message);
    if (!request.sealed && consent !== 'expiry') throw refusal;
  }

  async #finish({ id, kind }: Pick<Request, 'id' | 'kind'>, conclusion: Conclusion, transition?: to.Transition) {
    const { head } = this.instance.record;
    const result: OperationResult = {
      id,
      kind,
      changed: false,
      stateVersion: head?.version,
      state: head?.state,
      ...conclusion,
      outcome: conclusion.outcome ?? 'succeeded',
    };
    await this.instance.unlessOvertaken(this.instance.save(transition, result));
    if (this.instance.overtaken) {
      this.#unsaved.push(result);
      return;
    }
    this.#results = [...this.#results, result].slice(-RESULTS_KEPT);
    this.closeSignalsFor(id);
  }

  /** A new run would drop a release that is on its way, and its host would hold the slot for two leases. */
  #shouldContinue(): boolean {
    const { historyLength, continueAsNewSuggested } = workflowInfo();
    return continueAsNewSuggested || (historyLength > EVENTS_PER_RUN && this.#releasing === 0);
  }

  async #continueAsNew(): Promise<never> {
    await condition(allHandlersFinished);
    const { instance } = this;
    const carried: Carried = {
      format: 1,
      record: instance.overtaken ? undefined : instance.record,
      queue: [...this.#queue.waiting],
      results: this.#results,
      mailbox: this.mailbox.mail,
      expiryRetryAt: instance.overtaken ? 0 : this.#expiry.retryAt,
      fates: instance.withdrawals.fates,
    };
    return continueAsNew({ name: instance.name, carried });
  }
}
