import type { OperationInput } from '../model/deployment.js';
import { invalid, TempehError, unlessDamaged } from '../model/errors.js';
import type { CancelReply, OperationResult } from '../model/messages.js';
import { checkName } from '../model/names.js';
import { checkOptions } from '../model/options.js';
import type { InstanceRecord } from '../model/record.js';
import { unknownInstance } from '../model/rules.js';
import { type LogOptions, readLog } from '../service/logs.js';
import { awaitResult, runOperation, type Submission, sendUpdate, submit } from '../service/operations.js';
import { readHistory, readOutputValues, readPlan } from '../service/reading.js';
import { repairRecord } from '../service/repair.js';
import { applyResultOf, refreshResultOf } from '../service/results.js';
import { newId, type Session } from '../service/session.js';
import { damagedStatus, readStatus } from '../service/status.js';
import type * as T from '../service/types.js';
import { Journal } from '../store/journal.js';
import { claim } from '../store/operations.js';
import { readRecord } from '../store/records.js';
import type { AdoptOptions, AdoptResult } from './adopt.js';
import type { ExportOptions, ExportResult } from './export.js';
import { InstanceState } from './instance-state.js';
import { buildInput, refuseLocalState, settingsChange, settingsWith } from './spec.js';

export type PlanOptions<M extends T.ModuleTypes = T.AnyModule> = T.SpecOptions<M> &
  T.PlanShape &
  T.OwnState &
  T.WatchOptions;
export type ApplyOptions<M extends T.ModuleTypes = T.AnyModule> = PlanOptions<M> & T.ConsentOptions;
export type RefreshOptions = T.Credentials & T.OwnState & T.WatchOptions & Pick<T.PlanShape, 'targets'>;
export type DestroyOptions = T.Credentials &
  T.OwnState &
  T.WatchOptions &
  T.ConsentOptions & { refresh?: boolean | undefined };
export type RecoverOptions = T.Credentials &
  T.WatchOptions &
  T.ConsentOptions &
  Pick<T.PlanShape, 'imports'> & {
    /** Make again whatever is in doubt and not imported. */
    retry?: boolean | undefined;
    /** Only clear the interruption, leaving the instance failed. */
    dismiss?: boolean | undefined;
  };
export interface CancelOptions {
  /** Kill the engine, rather than ask it to stop. */
  force?: boolean | undefined;
  /** An operation that is running or waiting. The running one by default. */
  operationId?: string | undefined;
  /** Leave it alone if its apply or destroy has begun. */
  unlessChanging?: boolean | undefined;
}

/** One instance of a module. Every method fails with a `TempehError`. */
export class Instance<M extends T.ModuleTypes = T.AnyModule> {
  readonly name: string;
  readonly state: InstanceState;
  readonly #session: Session;

  /** @internal */
  constructor(session: Session, name: string) {
    this.name = checkName(name);
    this.#session = session;
    this.state = new InstanceState(session, name);
  }

  /** Saves a plan for `approve`. With `preview` it only shows one. */
  plan(options?: PlanOptions<M> & { preview?: false | undefined }): Promise<T.Plan & { planId: string }>;
  plan(options?: PlanOptions<M> & { preview?: boolean | undefined }): Promise<T.Plan>;
  async plan(options: PlanOptions<M> & { preview?: boolean | undefined } = {}): Promise<T.Plan> {
    checkOptions('plan', options);
    const { record, submission } = await this.#prepare('plan', options as PlanOptions);
    const result = await this.#run(record, { ...submission, preview: options.preview }, options);
    return readPlan(this.#session.store, result.plan?.blob as string);
  }

  /** Plans and applies. With `detach` it returns once a standing worker has the operation. */
  apply(options: ApplyOptions<M> & { detach: true }): Promise<{ operationId: string }>;
  apply(options?: ApplyOptions<M> & { detach?: false | undefined }): Promise<T.ApplyResult<M>>;
  async apply(options: ApplyOptions<M> & { detach?: boolean | undefined } = {}): Promise<{ operationId: string }> {
    checkOptions('apply', options);
    if (options.detach) await this.#session.requireStanding('--detach');
    const { record, submission } = await this.#prepare('apply', options as PlanOptions);
    return this.#withConsent(record, submission, options);
  }

  async approve(planId: string, options: T.WatchOptions = {}): Promise<T.ApplyResult<M>> {
    checkOptions('approve', options);
    const result = await this.#run(
      await this.#record(),
      { kind: 'approve', planId: checkName(planId, 'plan id') },
      options,
    );
    return applyResultOf<M>(this.#session.store, this.name, result);
  }

  async reject(planId: string): Promise<void> {
    await this.#run(await this.#record(), { kind: 'reject', planId: checkName(planId, 'plan id') });
  }

  /** The plan that awaits approval, if any. */
  async pendingPlan(): Promise<T.Plan | null> {
    const { pending } = await this.#record();
    return pending ? readPlan(this.#session.store, pending.blob) : null;
  }

  /** Reads the world, saves what it finds, and reports drift. */
  async refresh(options: RefreshOptions = {}): Promise<T.RefreshResult> {
    checkOptions('refresh', options);
    const { state, force, targets } = options;
    const record = await this.#record();
    const input = await this.#credentials(record, options, { targets });
    return refreshResultOf(
      this.#session.store,
      await this.#run(record, { kind: 'refresh', input, state, force }, options),
      options,
    );
  }

  async destroy(options: DestroyOptions = {}): Promise<T.ApplyResult<M>> {
    checkOptions('destroy', options);
    const { state, force } = options;
    const record = await this.#record();
    const input = await this.#credentials(record, options);
    if (options.refresh === false) input.options = { skipRefresh: true };
    return this.#withConsent(record, { kind: 'destroy', input, state, force }, options);
  }

  /**
   * Finishes an interrupted apply or destroy. `confirm` is asked only about what goes beyond the approved plan.
   * Where the instance's record is damaged, it only writes that anew.
   */
  async recover(options: RecoverOptions = {}): Promise<T.ApplyResult<M>> {
    checkOptions('recover', options);
    const { retry, dismiss, imports } = options;
    if (dismiss && (retry || Object.keys(imports ?? {}).length > 0))
      throw invalid('--dismiss changes nothing, so it takes no --retry or --import.');
    const repaired = await repairRecord(this.#session, this.name, { protect: true });
    const record = await this.#record();
    if (repaired) {
      const result = {
        id: newId(),
        kind: 'recover',
        outcome: 'succeeded',
        changed: false,
        stateVersion: record.head?.version,
      } as const;
      return applyResultOf<M>(this.#session.store, this.name, result);
    }
    const input = await this.#credentials(record, options, { imports });
    return this.#withConsent(
      record,
      { kind: 'recover', input, doubt: dismiss ? 'dismiss' : retry ? 'retry' : undefined },
      options,
    );
  }

  /** Takes over the state of a plain root module or of a Pulumi stack's module, and plans. It changes no resource. */
  async adopt(options: AdoptOptions<M>): Promise<AdoptResult> {
    checkOptions('adopt', options);
    return (await import('./adopt.js')).adopt(this.#session, this.name, options as AdoptOptions);
  }

  /** Writes a folder that the plain engine can run. It holds secrets. */
  async export(dir: string, options: ExportOptions = {}): Promise<ExportResult> {
    checkOptions('export', options);
    return (await import('./export.js')).exportInstance(this.#session, this.name, dir, options);
  }

  /** Stops managing the instance. Its resources and its history stay. */
  async forget(): Promise<void> {
    await repairRecord(this.#session, this.name, { protect: false });
    await this.#run(await this.#record(), { kind: 'forget' });
  }

  /** Stops the running operation and waits for it to end, or gives up a check-out. */
  async cancel(options: CancelOptions = {}): Promise<{ cancelled: 'operation' | 'check-out' | null }> {
    checkOptions('cancel', options);
    const { force, operationId, unlessChanging } = options;
    const session = this.#session;
    const { running } = await this.#record();
    const operation = operationId === undefined ? running?.id : checkName(operationId, 'operation id');
    // Straight to the supervisor as well, so that an apply stops even with Temporal or its worker gone.
    const journal = running && running.id === operation && !unlessChanging ? running.supervised?.journal : undefined;
    if (journal) await new Journal(session.store, this.name, journal).requestStop(force ? 'kill' : 'stop');
    // Likewise one that has yet to begin must never do so.
    if (operation && !journal)
      await claim(session.store, this.name, operation, 'cancel', operation === running?.id ? 'gate' : 'claim');
    const reply = await sendUpdate<CancelReply>(session, this.name, 'cancel', {
      id: newId(),
      operation,
      force,
      unlessChanging,
    }).catch((error) => {
      if (!journal || !(error instanceof TempehError)) throw error;
      const told = `The engine of ${this.name} was told to stop. Its state is committed once a worker is back.`;
      throw new TempehError(error.code, `${told} ${error.message.replace(', and nothing was changed', '')}`);
    });
    if (reply?.operation) await awaitResult(session, this.name, reply.operation);
    return { cancelled: reply?.operation || journal ? 'operation' : reply?.checkout ? 'check-out' : null };
  }

  async set(options: T.SettingsOptions): Promise<void> {
    const settings = settingsChange(options);
    await this.#record();
    if (settings.ttlMs) await this.#session.requireStanding('--ttl');
    const { name } = this;
    const id = newId();
    await this.#session.requests.track({ name, id, immediate: true }, () =>
      sendUpdate(this.#session, name, 'set', { id, settings }),
    );
  }

  async status(): Promise<T.InstanceStatus> {
    const record = await unlessDamaged(this.#record(), (error) => error);
    if (record instanceof TempehError) return damagedStatus(this.#session.store, { name: this.name, error: record });
    await this.#session.revive(record);
    return readStatus(this.#session.store, record);
  }

  /** As `tofu output -json` gives them. */
  async outputs(options: { showSecrets?: boolean | undefined } = {}): Promise<Record<string, T.OutputValue>> {
    checkOptions('outputs', options);
    return readOutputValues(this.#session.store, (await this.#record()).head, options.showSecrets ?? false);
  }

  /** Every state version, oldest first. */
  async history(): Promise<T.HistoryEntry[]> {
    await this.#record();
    return readHistory(this.#session.store, this.name);
  }

  /** The log of an operation, by default the latest. With `follow` it waits for the operation to end. */
  async logs(options: LogOptions = {}): Promise<T.LogEvent[]> {
    checkOptions('logs', options);
    return readLog(this.#session, await this.#record(), options);
  }

  #record(): Promise<InstanceRecord> {
    return this.#session.record(this.name);
  }

  #run(record: InstanceRecord | undefined, submission: Submission, watch?: T.WatchOptions): Promise<OperationResult> {
    return runOperation(this.#session, this.name, record, submission, watch);
  }

  #detach(record: InstanceRecord | undefined, submission: Submission): Promise<string> {
    const { name } = this;
    const id = newId();
    return this.#session.requests.track({ name, id }, () => submit(this.#session, name, record, { ...submission, id }));
  }

  async #prepare(kind: 'plan' | 'apply', options: PlanOptions) {
    const { store } = this.#session;
    const { state, force } = options;
    const record = await readRecord(store, this.name);
    if (!record && options.module === undefined) throw unknownInstance(this.name);
    const settings = settingsWith(record, options);
    if (settings?.ttlMs) await this.#session.requireStanding('--ttl');
    if (!record?.head && !state) await refuseLocalState(this.name, options);
    const submission: Submission = { kind, input: await buildInput(store, record, options), settings, state, force };
    return { record, submission };
  }

  #credentials(
    record: InstanceRecord,
    { secrets, providers, providerFiles, env }: T.Credentials,
    shape: T.PlanShape = {},
  ): Promise<OperationInput> {
    return buildInput(this.#session.store, record, { secrets, providers, providerFiles, env, ...shape });
  }

  /** Runs an operation that plans and then changes things, asking in between if the caller wants to be asked. */
  #withConsent(
    record: InstanceRecord | undefined,
    submission: Submission,
    options: T.WatchOptions & T.ConsentOptions & T.OwnState & { detach?: boolean | undefined },
  ): Promise<T.ApplyResult<M>> {
    const session = this.#session;
    const { confirm, detach } = options;
    const finish = async (from: InstanceRecord | undefined, last: Submission) =>
      detach
        ? ({ operationId: await this.#detach(from, last) } as T.ApplyResult<M>)
        : applyResultOf<M>(session.store, this.name, await this.#run(from, last, options), options);
    if (!confirm) return finish(record, { ...submission, consent: true });

    return session.withWorker(async () => {
      const planned = await this.#run(record, submission, options);
      if (planned.outcome !== 'awaiting-approval' || !planned.plan)
        return applyResultOf<M>(session.store, this.name, planned, options);
      const planId = planned.plan.id;
      if (await confirm(await readPlan(session.store, planned.plan.blob)))
        return finish(await this.#record(), { kind: 'approve', planId });
      await this.#run(undefined, { kind: 'reject', planId });
      throw new TempehError('cancelled', `The plan for ${this.name} was not approved. Nothing was changed.`);
    });
  }
}
