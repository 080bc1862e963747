import { CancellationScope, isCancellation, sleep, uuid4 } from '@temporalio/workflow';
import { needsApprovals } from '../model/approvals.js';
import { consentOf } from '../model/consent.js';
import { formatDuration } from '../model/duration.js';
import { TempehError } from '../model/errors.js';
import {
  changeSettings,
  DEFAULT_TIMEOUT_MS,
  type SettingsChange,
  withoutOverridden,
} from '../model/instance-settings.js';
import type { Failure, OperationResult, Request, Stop } from '../model/messages.js';
import { theOperation } from '../model/operation-kinds.js';
import type { Activity, Consent, PlanRef, Running } from '../model/record.js';
import { approvedBy } from '../model/rules.js';
import type { StateRef } from '../model/succession.js';
import { doing } from '../model/transitions.js';
import { type ManagedInstance, now } from './instance.js';
import type { Mailbox } from './mailbox.js';
import { store } from './proxies.js';

/** What an operation has to say of its result. It succeeded unless it says otherwise. */
export type Conclusion = Partial<OperationResult>;

/** One running operation: its request, the state it works from, and the means to stop it. Only it sets its fields. */
export type Operation = Readonly<RunningOperation>;

export const startOperation = (instance: ManagedInstance, mailbox: Mailbox, request: Request): Operation =>
  new RunningOperation(instance, mailbox, request);

class RunningOperation {
  /** The state that it starts from: the stored one, unless `oldState` brought another. */
  base: StateRef | null;
  forced = false;
  /** It has committed a state or inputs that differ from before. */
  changed = false;
  /** An apply or destroy has begun, so the world may have changed. */
  began = false;
  /** The settings of its request, while they wait for an apply to begin. */
  deferred: SettingsChange | undefined;
  consent: Consent;
  /** It is carrying on past a doubt, because the instance is set to retry. */
  retrying = false;
  /** Its instance needed approvals before its own settings had any say. */
  readonly wasGuarded: boolean;
  /** The pool in which it last got a host, unless that was only to plan. */
  pool: string | undefined;
  /** It is a check that gave way. */
  preempted = false;
  stopped: { how: Stop; why: string } | undefined;
  /** The hosts that it has given back. Each settles when its host has heard. */
  readonly releases: Promise<unknown>[] = [];
  /** What `set` has changed since its turn came, which its own settings must not undo. */
  readonly #overrides: SettingsChange[] = [];
  readonly #since = now();
  readonly #scopes = new Set<CancellationScope>();

  constructor(
    readonly instance: ManagedInstance,
    readonly mailbox: Mailbox,
    readonly request: Request,
  ) {
    this.base = instance.record.head?.state ?? null;
    this.consent = consentOf(request);
    this.wasGuarded = needsApprovals(instance.record);
  }

  get id(): string {
    return this.request.id;
  }

  /** A fresh id for a chain or a journal. */
  nextId(): string {
    return `${this.id}.${uuid4().slice(0, 8)}`;
  }

  startFrom(base: StateRef | null, forced: boolean): void {
    this.base = base;
    this.forced = forced;
  }

  committed(state: StateRef | null, asNewVersion: boolean): void {
    this.startFrom(state, false);
    this.changed ||= asNewVersion;
  }

  deferSettings(): void {
    this.deferred = this.request.settings;
  }

  /** The later word on a setting counts. */
  override(later: SettingsChange): void {
    this.#overrides.push(later);
    this.request.settings = withoutOverridden(this.request.settings, later);
  }

  admitTo(pool: string | undefined): void {
    this.pool = pool;
  }

  /** Says what its next change rests on. */
  restOn(consent: Consent, retrying = this.retrying): void {
    this.consent = consent;
    this.retrying = retrying;
  }

  /** Its deferred settings have taken effect with the plan. */
  beginChanging(): void {
    this.began = true;
    this.deferred = undefined;
  }

  withCurrentSettings(plan: PlanRef): PlanRef {
    return { ...plan, settings: this.#overrides.reduce(withoutOverridden, plan.settings) };
  }

  /** Records what it is doing, for `status` and the UI. */
  report(change: Partial<Running>): Promise<void> {
    const { id, kind, by } = this.request;
    return this.instance.save(doing({ id, kind, by, since: this.#since }, change));
  }

  doing(activity: Activity): Promise<void> {
    return this.report({ activity, waitingFor: undefined });
  }

  say(text: string): Promise<void> {
    return CancellationScope.nonCancellable(() => store.writeLog({ name: this.instance.name, id: this.id, text }));
  }

  /** Runs work that changes nothing in the world, and so may be dropped at any point when the operation stops. */
  async unlessStopped<T>(work: () => Promise<T>): Promise<T> {
    this.throwIfStopped();
    const scope = new CancellationScope();
    this.#scopes.add(scope);
    try {
      return await scope.run(work);
    } catch (error) {
      if (isCancellation(error)) this.throwIfStopped();
      throw error;
    } finally {
      this.#scopes.delete(scope);
    }
  }

  stopFailure(): Failure | undefined {
    if (!this.stopped) return undefined;
    const kept = this.began ? 'The state that it reached is saved.' : 'Nothing was changed.';
    return {
      code: 'cancelled',
      message: `${theOperation(this.request.kind, this.instance.name)} ${this.stopped.why}. ${kept}`,
    };
  }

  throwIfStopped(): void {
    const failure = this.stopFailure();
    if (failure) throw new TempehError(failure.code, failure.message);
  }

  /** Its engine was stopped by someone who did not go through the workflow. */
  noteCancelled(): void {
    this.stopped ??= { how: 'stop', why: 'was cancelled' };
  }

  giveWay(): Promise<void> {
    this.preempted = true;
    return this.stop('stop', "gave way to a person's operation");
  }

  async stop(how: Stop, why: string): Promise<void> {
    this.stopped = { how: this.stopped?.how === 'kill' ? 'kill' : how, why: this.stopped?.why ?? why };
    for (const scope of this.#scopes) scope.cancel();
    const journal = this.instance.record.running?.supervised?.journal;
    if (journal) await store.requestStop({ name: this.instance.name, journal, how });
  }

  /** Runs `work`, stopping it at the instance's timeout and killing it two leases later. */
  async withTimeout<T>(work: () => Promise<T>): Promise<T> {
    const { record } = this.instance;
    const coming = approvedBy(record, this.request)?.settings ?? this.deferred;
    const limit = changeSettings(record.settings, { timeoutMs: coming?.timeoutMs }, 0).timeoutMs ?? DEFAULT_TIMEOUT_MS;
    const why = `passed its timeout of ${formatDuration(limit)}`;
    const timer = new CancellationScope();
    const expire = async () => {
      await sleep(limit);
      await this.stop('stop', why);
      await sleep(2 * this.instance.worker.leaseMs);
      await this.stop('kill', why);
    };
    // It ends only by being cancelled, when the work is done.
    timer.run(expire).catch(() => undefined);
    try {
      return await work();
    } finally {
      timer.cancel();
    }
  }
}
