import { join } from 'node:path';
import { EngineFailure } from '../engine/failure.js';
import type { EngineExit } from '../engine/run.js';
import { Workdir } from '../engine/workdir.js';
import { renderDiagnostics } from '../formats/diagnostics.js';
import { type DiagnosticView, explainFailure } from '../formats/failure.js';
import { secretsInState } from '../formats/state/secrets.js';
import { TempehError } from '../model/errors.js';
import type { Diagnostic } from '../model/events.js';
import { Secrets } from '../model/secrets.js';
import type { StateRef } from '../model/succession.js';
import { LogWriter } from '../store/log.js';
import type { Store } from '../store/store.js';
import { launchSupervisor, type Supervisor } from '../supervisor/launch.js';
import type { ChainId } from './contracts.js';
import { DetailedError } from './guard.js';
import type { HostServices } from './host-options.js';

/** How an engine's failure names its activity, and what it adds to the message. */
interface Step {
  what: string;
  hint: string;
}

/** What a chain holds from its admission to its release: a workdir, a log that masks, and perhaps a supervisor. */
export class Workspace {
  readonly store: Store;
  readonly workdir: Workdir;
  readonly log: LogWriter;
  readonly planFile: string;
  readonly #view: DiagnosticView = { secrets: new Secrets(), moduleDir: '' };
  /** States whose secrets have yet to be read. */
  readonly #unread: Uint8Array[] = [];
  #supervisor: Supervisor | undefined;
  /** The supervisor has taken the workdir over, and removes it. */
  #handedOver = false;
  readonly #abort = new AbortController();
  #running: Promise<unknown> = Promise.resolve();
  #idle: NodeJS.Timeout | undefined;
  #disposing: Promise<void> | undefined;

  constructor(
    readonly host: HostServices,
    readonly id: ChainId,
  ) {
    this.store = host.options.store;
    this.workdir = new Workdir(host.options.settings.workDir, id.instance, id.chain);
    this.log = new LogWriter(this.store, id.instance, id.operation, this.#view);
    this.planFile = join(this.workdir.scratch, 'plan');
    this.#awaitNext();
  }

  /** How addresses and paths are shown, and the secrets known so far. */
  get view(): Readonly<DiagnosticView> {
    return this.#view;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  readonly notice = (text: string): void => this.log.say(text);

  /** Replaces the view, once the configuration has said what is secret. */
  showAs(view: DiagnosticView): void {
    Object.assign(this.#view, view);
  }

  async loadState(ref: StateRef | null): Promise<Uint8Array | undefined> {
    return ref ? this.masking(await this.store.getBlob(ref.blob)) : undefined;
  }

  /** Has a state's secrets masked from the next `learnSecrets` on. */
  masking(state: Uint8Array): Uint8Array {
    this.#unread.push(state);
    return state;
  }

  /** Call before any text is shown. It costs a parse of each state, so a run that shows none is spared it. */
  learnSecrets(): DiagnosticView {
    for (const state of this.#unread) this.view.secrets.add(secretsInState(state));
    this.#unread.length = 0;
    return this.view;
  }

  /** Call while the plan runs, where an apply is likely to follow, so that the supervisor has loaded by then. */
  startSupervisor(): Supervisor {
    this.#supervisor ??= launchSupervisor(this.host.options.settings.env, this.workdir.scratch);
    return this.#supervisor;
  }

  handOver(journal: string): Supervisor {
    const supervisor = this.startSupervisor();
    if (supervisor.pid) {
      this.workdir.own({ pid: supervisor.pid, store: this.store.id, instance: this.id.instance, journal });
      this.#handedOver = true;
    }
    return supervisor;
  }

  /** Throws if the engine failed, and otherwise logs its warnings. */
  expectSuccess(exit: EngineExit): void {
    if (exit.code !== 0) throw new EngineFailure('The engine failed.', exit);
    this.logWarnings(exit.diagnostics);
  }

  logWarnings(diagnostics: Diagnostic[]): void {
    if (diagnostics.length > 0) this.log.say(renderDiagnostics(diagnostics, this.learnSecrets()));
  }

  /** Runs one activity. A cancel ends the whole chain, and errors leave scrubbed. */
  run<T>(step: Step, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    clearTimeout(this.#idle);
    const abort = () => this.#abort.abort();
    signal.addEventListener('abort', abort);
    const running = work()
      .catch(async (error) => Promise.reject(await this.#explain(step, error)))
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
      if (this.#handedOver) return;
      this.#supervisor?.dismiss();
      await this.workdir.remove();
    })();
    return this.#disposing;
  }

  /** A workflow that has given this host up cannot say so. By two leases it would have sent the next activity. */
  #awaitNext(): void {
    const wait = this.signal.aborted ? 0 : 2 * this.host.options.settings.leaseMs;
    this.#idle = setTimeout(() => void this.host.close(this.id.chain).catch(() => undefined), wait).unref();
  }

  async #explain({ what, hint }: Step, error: unknown): Promise<unknown> {
    if (this.signal.aborted || error instanceof DetailedError) return error;
    if (error instanceof TempehError) return new TempehError(error.code, this.view.secrets.scrub(error.message));
    if (!(error instanceof EngineFailure)) return error;
    const { message, detail } = explainFailure(`The ${what} of ${this.id.instance}`, error, this.learnSecrets());
    return new DetailedError('engine', message + hint, await this.store.putBlob(Buffer.from(detail)));
  }
}
