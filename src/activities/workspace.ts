import { join } from 'node:path';
import type { EngineContext } from '../engine/engine.js';
import { EngineFailure } from '../engine/failure.js';
import type { EngineExit } from '../engine/run.js';
import { Workdir } from '../engine/workdir.js';
import type { Baseline } from '../engine/written-files.js';
import { renderDiagnostics } from '../formats/diagnostics.js';
import { type DiagnosticView, explainFailure } from '../formats/failure.js';
import { secretsInState } from '../formats/state/secrets.js';
import type { Deployment, PlanOptions } from '../model/deployment.js';
import { TempehError } from '../model/errors.js';
import { Secrets } from '../model/secrets.js';
import type { BlobId } from '../model/spec.js';
import type { StateRef } from '../model/succession.js';
import { LogWriter } from '../store/log.js';
import type { Store } from '../store/store.js';
import type { Supervisor } from '../supervisor/launch.js';
import type { ChainId, ConfigRequest } from './contracts.js';
import { DetailedError } from './guard.js';
import type { Host } from './host.js';

/** What `createTFFile` resolved and laid out, for the rest of its chain. */
export interface Config {
  request: ConfigRequest;
  /** Its `pins` are those to start from, until `init` has run. */
  deployment: Omit<Deployment, 'pins'> & { pins?: BlobId | undefined };
  /** The deployment that this one follows. */
  previous: Deployment | undefined;
  /** Nothing that could move a pin has changed. */
  pinned: boolean;
  /** The deployment's id, where it is an unchanged stored one. */
  stored: BlobId | undefined;
  options: PlanOptions;
  destroy: boolean;
  files: BlobId | undefined;
  context: EngineContext;
  varFiles: { path: string; ephemeral: boolean }[];
}

/** A chain's workdir and all that its activities hand to each other. None of it passes through Temporal. */
export class Workspace {
  readonly store: Store;
  readonly workdir: Workdir;
  readonly log: LogWriter;
  readonly planFile: string;
  readonly view: DiagnosticView = { secrets: new Secrets(), moduleDir: '' };
  /** What the reader of a plan should know beside its changes. */
  readonly notes: string[] = [];
  baseline: Baseline = {};
  /** The state that the engine is served, and the sealed one that it came from while it is unchanged. */
  state: Uint8Array | undefined;
  stateRef: StateRef | null | undefined;
  /** A supervisor has taken the workdir over, and removes it. */
  handedOver = false;
  /** Started while the plan runs, where an apply is likely to follow, so that it has loaded by then. */
  supervisor: Supervisor | undefined;
  #config: Config | undefined;
  readonly #abort = new AbortController();
  #running: Promise<unknown> = Promise.resolve();
  #idle: NodeJS.Timeout | undefined;
  #disposing: Promise<void> | undefined;

  constructor(
    readonly host: Host,
    readonly id: ChainId,
  ) {
    this.store = host.options.store;
    this.workdir = new Workdir(host.options.settings.workDir, id.instance, id.chain);
    this.log = new LogWriter(this.store, id.instance, id.operation, this.view);
    this.planFile = join(this.workdir.scratch, 'plan');
    this.#awaitNext();
  }

  get config(): Config {
    if (!this.#config) throw new TempehError('internal', 'createTFFile must run before the rest of its chain.');
    return this.#config;
  }

  set config(config: Config) {
    this.#config = config;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  readonly notice = (text: string): void => this.log.say(text);

  async loadState(ref: StateRef | null): Promise<Uint8Array | undefined> {
    if (this.stateRef?.blob !== ref?.blob) this.state = ref ? await this.store.getBlob(ref.blob) : undefined;
    this.stateRef = ref;
    return this.state;
  }

  /** Call before any text is shown. It costs a parse of the state, so a run that shows none is spared it. */
  learnSecrets(): DiagnosticView {
    if (this.state) this.view.secrets.add(secretsInState(this.state));
    return this.view;
  }

  /** Throws if the engine failed, and otherwise logs its warnings. */
  expectSuccess(exit: EngineExit): void {
    if (exit.code !== 0) throw new EngineFailure('The engine failed.', exit);
    if (exit.diagnostics.length > 0) this.log.say(renderDiagnostics(exit.diagnostics, this.learnSecrets()));
  }

  /** Runs one activity. A cancel ends the whole chain, and errors leave scrubbed. */
  run<T>(what: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    clearTimeout(this.#idle);
    const abort = () => this.#abort.abort();
    signal.addEventListener('abort', abort);
    const running = work()
      .catch(async (error) => Promise.reject(await this.#explain(what, error)))
      .finally(async () => {
        signal.removeEventListener('abort', abort);
        await this.log.flush();
        this.#awaitNext();
      });
    this.#running = running.catch(() => undefined);
    return running;
  }

  dispose(): Promise<void> {
    this.#disposing ??= (async () => {
      this.#abort.abort();
      await this.#running;
      clearTimeout(this.#idle);
      if (this.handedOver) return;
      this.supervisor?.dismiss();
      await this.workdir.remove();
    })();
    return this.#disposing;
  }

  /** A workflow that has given this host up cannot say so. By two leases it would have sent the next activity. */
  #awaitNext(): void {
    const wait = this.signal.aborted ? 0 : 2 * this.host.options.settings.leaseMs;
    this.#idle = setTimeout(() => void this.host.close(this.id.chain).catch(() => undefined), wait).unref();
  }

  async #explain(what: string, error: unknown): Promise<unknown> {
    if (this.signal.aborted || error instanceof DetailedError) return error;
    if (error instanceof TempehError) return new TempehError(error.code, this.view.secrets.scrub(error.message));
    if (!(error instanceof EngineFailure)) return error;
    const { message, detail } = explainFailure(`The ${what} of ${this.id.instance}`, error, this.learnSecrets());
    const { destroy, options } = this.#config ?? {};
    const hint =
      destroy && !options?.skipRefresh ? ' If a data source or a refresh is at fault, add --no-refresh.' : '';
    return new DetailedError('engine', message + hint, await this.store.putBlob(Buffer.from(detail)));
  }
}
