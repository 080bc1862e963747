import { setTimeout as sleep } from 'node:timers/promises';
import { startApply } from '../engine/apply.js';
import { refuseUnplanned } from '../engine/proxy/gate.js';
import type { EngineRun } from '../engine/run.js';
import { Workdir } from '../engine/workdir.js';
import { collectWrittenFiles } from '../engine/written-files.js';
import { tooLarge } from '../formats/state/file.js';
import type { PlannedStep } from '../model/changes.js';
import { messageOf } from '../model/errors.js';
import { type EngineEvent, milestoneOf } from '../model/events.js';
import type { Ending } from '../model/journal.js';
import { LIMITS } from '../model/limits.js';
import type { SavedPlan } from '../model/pinned-spec.js';
import { Secrets } from '../model/secrets.js';
import { Journal } from '../store/journal.js';
import { LogWriter } from '../store/log.js';
import { openStoreWith } from '../store/open.js';
import type { Store } from '../store/store.js';
import { ChangeTracker } from './change-tracker.js';
import type { Job } from './job.js';
import { JournalWriter } from './journal-writer.js';
import { Narrator } from './narrator.js';
import { keepLocally } from './unwritten.js';

/** How much a state may grow with nothing added to it, as when the engine writes it in another layout. */
const SLACK_BYTES = 1024 * 1024;

/** Runs one apply or destroy to its end, whatever becomes of the worker, and journals all that it does. */
export async function supervise(job: Job): Promise<void> {
  const store = await openStoreWith(job.store);
  const plan = await store.getJsonBlob<SavedPlan>(job.plan);
  const [base, steps] = await Promise.all([
    plan.base ? store.getBlob(plan.base.blob) : undefined,
    store.getJsonBlob<PlannedStep[]>(plan.steps),
  ]);
  await new Supervision(job, store, plan, steps, base).run();
}

class Supervision {
  readonly #journal: Journal;
  readonly #writer: JournalWriter;
  readonly #workdir: Workdir;
  readonly #log: LogWriter;
  readonly #narrator: Narrator;
  readonly #secrets: Secrets;
  readonly #tracker = new ChangeTracker();
  /** By type: changes announced by the engine, less those that it has sent to a provider. */
  readonly #announced = new Map<string, number>();
  #engine: EngineRun | undefined;
  #stopped: Ending['stopped'];

  constructor(
    private readonly job: Job,
    private readonly store: Store,
    private readonly plan: SavedPlan,
    private readonly steps: PlannedStep[],
    private readonly base: Uint8Array | undefined,
  ) {
    this.#journal = new Journal(store, job.instance, job.journal);
    this.#workdir = new Workdir(job.workdir.root, job.instance, job.workdir.run);
    this.#secrets = new Secrets([...job.view.secrets, ...plan.secrets]);
    this.#log = new LogWriter(store, job.instance, job.operation, { secrets: this.#secrets });
    this.#narrator = new Narrator(this.#log, { ...job.view, secrets: this.#secrets });
    this.#writer = new JournalWriter(this.#journal, base, job.leaseMs, {
      onCutoff: () => this.#stop('store'),
      // With neither a store nor a disk, the records are still in memory, and this process stays until they are safe.
      keepUnwritten: async (unwritten) => {
        await keepLocally(store, this.#workdir, unwritten).catch(() => undefined);
        if (this.#writer.sealed) await this.#journal.putUnwritten(unwritten).catch(() => undefined);
      },
    });
  }

  async run(): Promise<void> {
    const { leaseMs } = this.job;
    const writer = this.#writer;
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => this.#stop('signal'));
    const ticker = setInterval(() => writer.tick(), Math.min(leaseMs / 8, 1000));

    // The first slot is the right to run this plan, so it is run at most once.
    await writer.append({ kind: 'start', leaseMs, plan: this.job.plan });
    if (writer.sealed) return this.#workdir.remove();
    await this.#heedStopRequest();
    void this.#watchStopRequests();
    const ending = await this.#runEngine().catch((error): Ending => {
      this.#engine?.kill();
      const message = `The supervisor of ${this.job.instance} failed: ${this.#secrets.scrub(messageOf(error))}`;
      return { killed: this.#engine !== undefined, unanswered: [], failure: { code: 'unavailable', message } };
    });

    await this.#log.flush();
    // The next operation may begin as soon as `end` is written, and needs the workdir's path.
    if (writer.cutoff) this.#workdir.shred();
    else await this.#workdir.remove().catch(() => undefined);
    clearInterval(ticker);
    await writer.append({ kind: 'end', ending: { ...ending, stopped: this.#stopped } });
    await writer.flushed();
    while (
      writer.sealed &&
      !(await this.#journal.putUnwritten(writer.unwritten()).then(
        () => true,
        () => false,
      ))
    ) {
      await sleep(1000);
    }
    await this.#log.flush();
    await this.#workdir.remove();
  }

  async #runEngine(): Promise<Ending> {
    const { job, plan } = this;
    if (this.#stopped)
      return { killed: false, unanswered: [], failure: { code: 'cancelled', message: 'It was stopped.' } };
    const context = { ...job.context, notice: (text: string) => this.#log.say(text) };
    const engine = await startApply(context, {
      planFile: job.planFile,
      varFiles: job.varFiles,
      parallelism: plan.options.parallelism,
      state: this.base,
      saveEveryChange: plan.saveEveryChange,
      beforeStart: async (holding) => {
        await this.#writer.append({ kind: 'alive', holding });
        if (this.#writer.cutoff) throw new Error('Its journal cannot be written, so the engine was not started.');
      },
      onEvent: (event) => this.#onEvent(event),
      beforeChange: (type) => this.#beforeChange(type),
      onSave: (state) => {
        this.#narrator.sawState(state);
        if (this.#outgrows(state)) this.#stop('size');
        return this.#writer.checkpoint(state);
      },
    });
    this.#engine = engine;
    if (this.#stopped) this.#stop(this.#stopped);

    const exit = await engine.done;
    const { killed, providerLost, unanswered, cutShort } = this.#tracker.judge(exit, engine.proxied);
    // After these stops the run may carry on by itself, and must not make again what a provider gave up half-way.
    if (this.#stoppedUnasked()) unanswered.push(...cutShort);
    const what = `The ${plan.destroy ? 'destroy' : 'apply'} of ${job.instance}`;
    const explained = this.#narrator.conclude(what, exit);
    const [detail, files, state] = await Promise.all([
      explained?.detail ? this.#tryToStore(Buffer.from(explained.detail)) : undefined,
      this.#keepFiles(),
      exit.state && exit.state !== this.base && !this.#writer.cutoff ? this.#tryToStore(exit.state) : undefined,
    ]);
    const ending = { killed, providerLost, unanswered, cutShort, files, state };
    if (this.#stopped !== 'size')
      return { ...ending, failure: explained && { code: 'engine', message: explained.message, detail } };
    const message = `${what} was stopped. ${tooLarge(exit.state?.length ?? 0)}`;
    return { ...ending, failure: { code: 'invalid-input', message, detail } };
  }

  /** A state that is past the limit already may still shrink, or be destroyed. */
  #outgrows({ length }: Uint8Array): boolean {
    return !this.plan.destroy && length > LIMITS.stateBytes && length > (this.base?.length ?? 0) + SLACK_BYTES;
  }

  #stoppedUnasked(): boolean {
    return this.#stopped === 'store' || this.#stopped === 'signal';
  }

  #onEvent(event: EngineEvent): void {
    this.#narrator.tell(event);
    this.#tracker.see(event);
    if (this.#tracker.interrupted) this.#stopped ??= 'signal';
    const milestone = milestoneOf(event);
    if (!milestone || milestone.action === 'read') return;
    const { phase, address, action, type } = milestone;
    if (phase === 'done') this.#writer.completed({ address, action });
    // No checkpoint follows an action, and until its end is journalled it is in doubt.
    if (phase === 'done' && action === 'invoke') void this.#writer.append({ kind: 'alive' });
    if (phase !== 'started') return;
    this.#writer.started({ address, action });
    this.#announced.set(type, (this.#announced.get(type) ?? 0) + 1);
  }

  #beforeChange(type: string): Promise<void> {
    if (!this.steps.some((step) => step.type === type)) return refuseUnplanned(type);
    const announced = this.#announced.get(type) ?? 0;
    if (announced > 0) this.#announced.set(type, announced - 1);
    else {
      // Its event is missing, as on a full disk, so it could be any change of this type.
      for (const { address, action } of this.steps.filter((step) => step.type === type)) {
        this.#writer.started({ address, action });
        if (!this.#writer.cutoff) this.#tracker.suspect(address);
      }
    }
    return this.#writer.intend();
  }

  async #keepFiles(): Promise<string | undefined> {
    try {
      return await this.#tryToStore(await collectWrittenFiles(this.#workdir.path, this.job.baseline));
    } catch (error) {
      this.#log.say(`Warning: the files that this run wrote are not kept. ${messageOf(error)}`);
      return undefined;
    }
  }

  /** For what is good to have. The state itself goes only through the journal. */
  #tryToStore(bytes: Uint8Array): Promise<string | undefined> {
    return this.store.putBlob(bytes).catch(() => undefined);
  }

  async #watchStopRequests(): Promise<void> {
    while (this.#stopped !== 'kill') {
      await sleep(this.store.remote ? 1000 : 150);
      await this.#heedStopRequest();
    }
  }

  async #heedStopRequest(): Promise<void> {
    const how = await this.#journal.requestedStop().catch(() => undefined);
    if (how && how !== this.#stopped) this.#stop(how);
  }

  #stop(why: NonNullable<Ending['stopped']>): void {
    if (!this.#stopped || why === 'kill' || why === 'stop') this.#stopped = why;
    if (why === 'kill') this.#engine?.kill();
    else if (this.#engine) {
      this.#tracker.stopping();
      this.#engine.interrupt();
    }
    // Nobody can reach a supervisor that is cut off, so it must not wait on a hung provider for ever.
    if (why === 'store') setTimeout(() => this.#engine?.kill(), Math.max(10 * this.job.leaseMs, 60_000)).unref();
  }
}
