import { invalid, TempehError } from '../model/errors.js';
import { changeOf, type SettingsOptions } from '../model/instance-settings.js';
import { checkName } from '../model/names.js';
import type { OperationKind } from '../model/operation-kinds.js';
import type { AnyModule, Credentials, ModuleTypes, PlanShape, ReasonOption, SpecOptions } from '../model/options.js';
import type { OperationCall, OperationEvent, OperationReport } from '../service/backend.js';
import type * as T from '../service/types.js';
import type { AdoptOptions } from './adopt.js';
import { because, type Connection } from './connection.js';
import type { ExportOptions, ExportResult } from './export.js';
import { follow } from './follow.js';
import { InstanceState } from './instance-state.js';
import { ModuleCopies } from './modules.js';
import type { OutputOptions } from './output.js';
import { readInput, refuseLocalState } from './spec.js';
import type { ApplyResult, ConsentOptions, LogOptions, OutputValue, WatchOptions } from './types.js';

export type PlanOptions<M extends ModuleTypes = AnyModule> = SpecOptions<M> & PlanShape & T.OwnState & WatchOptions;
export type ApplyOptions<M extends ModuleTypes = AnyModule> = PlanOptions<M> & ConsentOptions;
export type RefreshOptions = Credentials & T.OwnState & WatchOptions & Pick<PlanShape, 'targets'>;
export type DestroyOptions = Credentials &
  T.OwnState &
  WatchOptions &
  ConsentOptions & { refresh?: boolean | undefined };
/** `to` is a state version. By default it is the last that was applied with another spec. */
export type RollbackOptions = Credentials & WatchOptions & ConsentOptions & { to?: number | undefined };
export type RecoverOptions = Credentials &
  WatchOptions &
  ConsentOptions &
  Pick<PlanShape, 'imports'> & {
    /** Make again whatever is in doubt and not imported. */
    retry?: boolean | undefined;
    /** Only clear the interruption, leaving the instance failed. */
    dismiss?: boolean | undefined;
  };

/** One instance of a module. Every method fails with a `TempehError`. */
export class Instance<M extends ModuleTypes = AnyModule> {
  readonly name: string;
  readonly state: InstanceState;
  readonly #to: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    this.name = checkName(name);
    this.#to = connection;
    this.state = new InstanceState(connection, name);
  }

  /** Saves a plan for `approve`. With `preview` it only shows one. */
  plan(options?: PlanOptions<M> & { preview?: false | undefined }): Promise<T.Plan & { planId: string }>;
  plan(options?: PlanOptions<M> & { preview?: boolean | undefined }): Promise<T.Plan>;
  async plan(options: PlanOptions<M> & { preview?: boolean | undefined } = {}): Promise<T.Plan> {
    this.#to.checkOptions('plan', options);
    const call = { ...(await this.callFor('plan', options as PlanOptions, true)), preview: options.preview };
    return (await this.#run(call, options)).plan as T.Plan;
  }

  /** Plans and applies. With `detach` it returns once a standing worker has the operation. */
  apply(options: ApplyOptions<M> & { detach: true }): Promise<{ operationId: string }>;
  apply(options?: ApplyOptions<M> & { detach?: false | undefined }): Promise<ApplyResult<M>>;
  async apply(options: ApplyOptions<M> & { detach?: boolean | undefined } = {}): Promise<{ operationId: string }> {
    this.#to.checkOptions('apply', options);
    if (options.detach) await this.#to.backend.requireStanding('--detach');
    return this.#withConsent(await this.callFor('apply', options as PlanOptions, true), options);
  }

  async approve(planId: string, options: WatchOptions = {}): Promise<ApplyResult<M>> {
    this.#to.checkOptions('approve', options);
    return this.applyResultOf(await this.#run(this.#onPlan('approve', planId), options));
  }

  async reject(planId: string, options: ReasonOption = {}): Promise<void> {
    this.#to.checkOptions('reject', options);
    await this.#run(this.#onPlan('reject', planId), options);
  }

  /** The plan that awaits approval, if any. */
  async pendingPlan(): Promise<T.Plan | null> {
    return this.#to.backend.pendingPlan(this.name);
  }

  /** A plan by its id in the audit trail, masked. One that made a state version is kept for good. */
  async findPlan(planId: string): Promise<T.Plan> {
    return this.#to.backend.findPlan(this.name, checkName(planId, 'plan id'));
  }

  /** Reads the world, saves what it finds, and reports drift. */
  async refresh(options: RefreshOptions = {}): Promise<T.RefreshResult> {
    this.#to.checkOptions('refresh', options);
    const { outcome, drift, outputsChanged, partial } = await this.#run(
      await this.callFor('refresh', options),
      options,
    );
    return { ...outcome, drift, outputsChanged, partial };
  }

  /** Checks for drift as a schedule would, quickly where it can. A failed check is in the result, and is not thrown. */
  async check(options: Pick<T.CheckQuery, 'full'> & ReasonOption = {}): Promise<T.CheckedInstance> {
    this.#to.checkOptions('check', options);
    const [checked] = await this.#to.backend.because(options.reason).check({ name: this.name, full: options.full });
    return checked as T.CheckedInstance;
  }

  async destroy(options: DestroyOptions = {}): Promise<ApplyResult<M>> {
    this.#to.checkOptions('destroy', options);
    return this.#withConsent(await this.callFor('destroy', options), options);
  }

  /**
   * Finishes an interrupted apply or destroy. `confirm` is asked only about what goes beyond the approved plan.
   * Where the instance's record is damaged, it only writes that anew.
   */
  async recover(options: RecoverOptions = {}): Promise<ApplyResult<M>> {
    this.#to.checkOptions('recover', options);
    const { retry, dismiss, imports } = options;
    if (dismiss && (retry || Object.keys(imports ?? {}).length > 0))
      throw invalid('--dismiss changes nothing, so it takes no --retry or --import.');
    const doubt = dismiss ? 'dismiss' : retry ? 'retry' : undefined;
    return this.#withConsent({ ...(await this.callFor('recover', options)), doubt }, options);
  }

  /** Applies an earlier version's spec and pins to today's state, with today's credentials and settings. */
  async rollback(options: RollbackOptions = {}): Promise<ApplyResult<M>> {
    this.#to.checkOptions('rollback', options);
    return this.#withConsent({ ...(await this.callFor('apply', options)), rollback: { to: options.to } }, options);
  }

  /** Takes over the state of a plain root module or of a Pulumi stack's module, and plans. It changes no resource. */
  async adopt(options: AdoptOptions<M>): Promise<T.AdoptResult> {
    this.#to.checkOptions('adopt', options);
    const { backend, checkOptions } = because(this.#to, options);
    if (options.settings) checkOptions('settings', options.settings);
    const call = await (await import('./adopt.js')).readAdoption(backend, this.name, options as AdoptOptions);
    return follow(backend.adopt(call, options.signal), (event) => tell(event, options));
  }

  /** Writes a folder that the plain engine can run. It holds secrets. */
  async export(dir: string, options: ExportOptions = {}): Promise<ExportResult> {
    this.#to.checkOptions('export', options);
    return (await import('./export.js')).exportInstance(because(this.#to, options), this.name, dir, options);
  }

  /** Stops managing the instance. Its resources and its history stay. */
  async forget(options: ReasonOption = {}): Promise<void> {
    // Other options are passed over, as in release 0.1.0, but not one that asks it to hold back.
    const unsafe = ['confirm', 'preview', 'dryRun'].find((option) => Object(options)[option] !== undefined);
    if (unsafe) throw invalid(`forget() has no option "${unsafe}". It acts at once.`);
    await this.#run({ name: this.name, kind: 'forget' }, { reason: options?.reason });
  }

  /** Stops the running operation and waits for it to end, or gives up a check-out. */
  async cancel(options: T.CancelOptions & ReasonOption = {}): Promise<{ cancelled: 'operation' | 'check-out' | null }> {
    this.#to.checkOptions('cancel', options);
    const { reason, ...how } = options;
    return this.#to.backend.because(reason).cancel(this.name, how);
  }

  async set(options: SettingsOptions & ReasonOption): Promise<void> {
    this.#to.checkOptions('set', options);
    await this.#to.backend.because(options.reason).changeSettings(this.name, changeOf(options));
  }

  async status(): Promise<T.InstanceStatus> {
    return this.#to.backend.status(this.name);
  }

  /** As `tofu output -json` gives them. */
  async outputs(
    options: { showSecrets?: boolean | undefined } & ReasonOption = {},
  ): Promise<Record<string, OutputValue>> {
    this.#to.checkOptions('outputs', options);
    return this.#outputs({ showSecrets: options.showSecrets ?? false }, options.reason);
  }

  /** One output's value, or with `raw` its text as `tofu output -raw` prints it. A sensitive one needs `showSecrets`. */
  output(key: string, options: OutputOptions & { raw: true }): Promise<string>;
  output(key: string, options?: OutputOptions): Promise<unknown>;
  async output(key: string, options: OutputOptions = {}): Promise<unknown> {
    this.#to.checkOptions('output', options);
    return (await import('./output.js')).readOutput(because(this.#to, options).backend, this.name, key, options);
  }

  /** Every state version, oldest first. */
  async history(): Promise<T.HistoryEntry[]> {
    return this.#to.backend.history(this.name);
  }

  /** The log of an operation, by default the latest. With `follow` it waits for the operation to end. */
  async logs(options: LogOptions = {}): Promise<T.LogEvent[]> {
    this.#to.checkOptions('logs', options);
    const { onLog, signal, ...query } = options;
    const events: T.LogEvent[] = [];
    await follow(this.#to.backend.logs(this.name, query, signal), (event) => {
      events.push(event);
      onLog?.(event);
    });
    return events;
  }

  /**
   * Reads all that the options name.
   * @internal
   */
  async callFor<K extends OperationKind>(kind: K, options: PlanOptions, plansSpec = false) {
    const { name } = this;
    const { backend, checkOptions } = this.#to;
    const { module, state, force } = options;
    if (options.settings) checkOptions('settings', options.settings);
    const settings = options.settings && changeOf(options.settings);
    const stored = module !== undefined || plansSpec ? await backend.outline(name) : undefined;
    if (!stored?.hasState && !state) await refuseLocalState(name, options);
    const copies = new ModuleCopies(backend);
    const input = await readInput(copies, options, stored);
    // Its copy was made without knowing the instance's engine and layout.
    if (input.spec?.module?.kind === 'local' && stored?.life === 'live' && stored.damage)
      throw new TempehError('damaged', stored.damage);
    const note = module === undefined && stored ? await copies.noteOnStored(stored) : undefined;
    const upload = { input: { ...input, ...(note && { note }) }, files: copies.files };
    return { name, kind, upload, settings, state, force, returnState: state !== undefined };
  }

  /**
   * Throws if the plan was not applied.
   * @internal
   */
  async applyResultOf({ outcome, plan, partial, awaitsApproval }: OperationReport): Promise<ApplyResult<M>> {
    if (awaitsApproval) throw new TempehError('refused', awaitsApproval);
    const version = outcome.stateVersion;
    let found = version ? await this.#outputs({ version, showSecrets: false }) : {};
    if (version && this.#to.secretsInResults && Object.values(found).some(({ sensitive }) => sensitive))
      found = (await this.#secretOutputs(version, outcome.operationId)) ?? found;
    const outputs = {};
    for (const [key, { value, sensitive }] of Object.entries(found)) {
      // A program would otherwise pass `undefined` on as the secret.
      const get = () => {
        throw new TempehError(
          'forbidden',
          `The output ${key} of ${this.name} is sensitive. That needs the role admin.`,
        );
      };
      const isWithheld = this.#to.secretsInResults && sensitive && value === undefined;
      Object.defineProperty(outputs, key, isWithheld ? { get } : { value, enumerable: !sensitive });
    }
    return { ...outcome, outputs, plan, partial };
  }

  /** Nothing for a server's caller who may not see them. The apply has succeeded all the same. */
  async #secretOutputs(version: number, operationId: string): Promise<Record<string, OutputValue> | undefined> {
    if (!(await this.#to.backend.whoami()).grants.some(({ role }) => role === 'admin')) return undefined;
    return this.#outputs({ version, showSecrets: true }, `the result of operation ${operationId}`).catch((error) =>
      error.code === 'forbidden' ? undefined : Promise.reject(error),
    );
  }

  async #outputs(
    options: T.VersionOption & { showSecrets: boolean },
    reason?: string,
  ): Promise<Record<string, OutputValue>> {
    const [stored, { parseValue }] = await Promise.all([
      this.#to.backend.because(reason).outputs(this.name, options),
      import('../formats/exact-json.js'),
    ]);
    const parsed = Object.entries(stored).map(([key, { json, type, ...secrecy }]) => [
      key,
      json === undefined ? secrecy : { value: parseValue(json), type, ...secrecy },
    ]);
    return Object.fromEntries(parsed);
  }

  #onPlan(kind: 'approve' | 'reject', planId: string): OperationCall {
    return { name: this.name, kind, planId: checkName(planId, 'plan id') };
  }

  #run(
    call: OperationCall,
    watch: WatchOptions = {},
    onQuestion?: (planId: string, plan: T.Plan) => Promise<void>,
  ): Promise<OperationReport> {
    const asked = { ...call, log: Boolean(watch.onLog), ask: Boolean(onQuestion) };
    return follow(this.#to.backend.because(watch.reason).operate(asked, watch.signal), (event) =>
      event.type === 'asks' ? onQuestion?.(event.planId, event.plan) : tell(event, watch),
    );
  }

  /** Runs an operation that plans and then changes things, asking in between if the caller wants to be asked. */
  async #withConsent(
    call: OperationCall<'apply' | 'destroy' | 'recover'>,
    options: WatchOptions & ConsentOptions & { detach?: boolean | undefined },
  ): Promise<ApplyResult<M>> {
    const { confirm, detach, reason } = options;
    const finish = async (last: OperationCall) =>
      detach
        ? ({ operationId: await this.#to.backend.because(reason).submit(last) } as ApplyResult<M>)
        : this.applyResultOf(await this.#run(last, options));
    if (!confirm) return finish({ ...call, consent: true });

    let approved: ApplyResult<M> | undefined;
    const planned = await this.#run(call, options, async (planId, plan) => {
      if (!(await confirm(plan))) {
        await this.reject(planId, { reason });
        throw new TempehError('cancelled', `The plan for ${this.name} was not approved. Nothing was changed.`);
      }
      approved = await finish({ ...this.#onPlan('approve', planId), returnState: call.returnState });
    });
    return approved ?? this.applyResultOf(planned);
  }
}

function tell(event: OperationEvent, { onSubmit, onLog }: WatchOptions): void {
  if (event.type === 'submitted') onSubmit?.(event.operationId);
  else if (event.type !== 'asks') onLog?.(event);
}
