import { randomUUID } from 'node:crypto';
import { countsAsApprover, tally } from '../model/approvals.js';
import { actionOf } from '../model/audit.js';
import { invalid, TempehError, unlessDamaged } from '../model/errors.js';
import {
  RUN_FORMAT,
  type Run,
  type RunProgress,
  type RunResult,
  type StepPlan,
  type StepResult,
  type Summary,
  UNDO,
} from '../model/fleet/run.js';
import { checkName, isName } from '../model/names.js';
import type { Approvals } from '../model/record.js';
import { addNote } from './audit.js';
import { each } from './each.js';
import { lastSegment, numbered } from './layout.js';
import { useOnce } from './sealed.js';
import type { Store } from './store.js';

/** One small key a run, so that listing runs does not list their instances. */
const INDEX = 'fleet-index/';

/** In the folder of a run that can serve as a review, so that gc can tell one by its keys. */
export const REVIEW_MARK = 'review';

export const unknownRun = (id: string): TempehError => invalid(`There is no run ${id}. See \`tempeh rollout list\`.`);

export type RunHeading = Pick<Run, 'id' | 'kind' | 'by' | 'at' | 'reason' | 'savedAs'> & {
  instances: number;
  dryRun?: boolean;
};

/** Documents by name. Each is written once, so whoever repeats a step takes up the first answer. */
export class Documents<T> {
  readonly known = new Map<string, T>();

  constructor(
    private readonly store: Store,
    private readonly folder: string,
  ) {}

  async names(): Promise<string[]> {
    return (await this.store.list(this.folder)).map(({ key }) => lastSegment(key));
  }

  /** Reads what others have added, and returns its names. */
  async load(): Promise<string[]> {
    const added = (await this.names()).filter((name) => !this.known.has(name));
    await each(added, (name) => this.get(name));
    return added;
  }

  async get(name: string): Promise<T | undefined> {
    const value = this.known.get(name) ?? (await this.store.getJson<T>(this.folder + name));
    if (value !== undefined) this.known.set(name, value);
    return value;
  }

  /** Returns what the store then holds. */
  async add(name: string, value: T): Promise<T> {
    if (await this.store.createJson(this.folder + name, value)) this.known.set(name, value);
    return (await this.get(name)) ?? value;
  }
}

/** All that the store holds of one run, under `fleet/ID/`. */
export class RunFolder {
  readonly outcomes: Documents<StepResult>;
  /** Outcomes that take the place of an earlier one, as when the check after a bake fails. */
  readonly revisions: Documents<StepResult>;
  /** By round. */
  readonly summaries: Documents<Summary>;
  /** By id, the runs that have used this one as their review. */
  readonly uses: Documents<true>;
  /** Those of them that have been taken back, in whole or in part. */
  readonly takenBack: Documents<true>;
  readonly #root: string;

  /** With `part`, its documents are those of the run's own rollback. Its progress and result are the run's. */
  constructor(
    private readonly store: Store,
    readonly id: string,
    readonly part?: typeof UNDO,
  ) {
    this.#root = `fleet/${checkName(id, 'run id')}/`;
    this.outcomes = this.documents('outcomes');
    this.revisions = this.documents('revisions');
    this.summaries = this.documents('summaries');
    this.uses = this.documents('uses');
    this.takenBack = this.documents('taken-back');
  }

  /** Oldest first. A run that gc has removed drops out. */
  static async list(store: Store): Promise<{ heading: RunHeading; result: RunResult | undefined }[]> {
    const runs = await each(await store.list(INDEX), async ({ key }) => {
      const folder = new RunFolder(store, lastSegment(key));
      const unread: RunHeading = { id: folder.id, kind: 'rollout', by: 'unknown', at: '', instances: 0 };
      const [heading, result] = await Promise.all([
        unlessDamaged(store.getJson<RunHeading>(key), () => unread),
        folder.result(),
      ]);
      if (heading && (result || (await folder.exists()))) return [{ heading, result }];
      await store.delete(key).catch(() => undefined);
      return [];
    });
    return runs.flat().sort((a, b) => (a.heading.at < b.heading.at ? -1 : 1));
  }

  documents<T>(name: string): Documents<T> {
    return new Documents(this.store, `${this.#root}${this.part ? `${this.part}/` : ''}${name}/`);
  }

  rollback(): RunFolder {
    return new RunFolder(this.store, this.id, UNDO);
  }

  plans(round: number): Documents<StepPlan> {
    return this.documents(`plans/${round}`);
  }

  async create(run: Run): Promise<void> {
    const { id, kind, by, at, reason, savedAs, steps } = run;
    await this.store.createJson(`${this.#root}run`, run);
    if (kind === 'up' && run.dryRun && !run.reviewed) await this.store.createJson(this.#root + REVIEW_MARK, true);
    await this.store.createJson(INDEX + id, {
      id,
      kind,
      by,
      at,
      reason,
      savedAs,
      instances: steps.length,
      dryRun: run.dryRun,
    } satisfies RunHeading);
  }

  heading(): Promise<RunHeading | undefined> {
    return this.store.getJson<RunHeading>(INDEX + this.id);
  }

  /** It counts for `round` only if that has been put up for approval, so that nobody approves what is yet to be shown. */
  async addApprover(by: string, round: number): Promise<void> {
    const key = this.store.digest(Buffer.from(by));
    await this.store.createJson(`${this.#root}approvers/${key}`, by);
    if (await this.summaries.get(String(round))) await this.documents(`approvals/${round}`).add(key, by);
  }

  /** A run's own rollback has none. */
  async approversOf(round: number): Promise<string[]> {
    const approvals = this.documents<string>(`approvals/${round}`);
    await approvals.load();
    return [...approvals.known.values()].sort();
  }

  /** Where a round stands, if it changes an instance that needs approvals. */
  async approvalsOf(round: number, { by }: Pick<Run, 'by'>): Promise<Approvals | undefined> {
    const needed = (await this.summaries.get(String(round)))?.approvals?.needed;
    if (!needed) return undefined;
    const counted = (await this.approversOf(round)).filter((other) => countsAsApprover(other, by));
    return tally(by, counted, needed);
  }

  /** Returns what a `pause`, `resume` or `cancel` signal carries to show that it came from a holder of the store's key. */
  async seal(signal: string): Promise<string> {
    const token = randomUUID();
    await this.store.createJson(`${this.#root}signals/${token}`, signal);
    return token;
  }

  async useSeal(signal: string, token: unknown, delivery: string): Promise<boolean> {
    if (!isName(token) || (await this.store.getJson(`${this.#root}signals/${token}`)) !== signal) return false;
    return useOnce(this.store, `${this.#root}used/${token}`, delivery);
  }

  /** Those who have approved any of its rounds. */
  async approvers(): Promise<string[]> {
    const listed = await this.store.list(`${this.#root}approvers/`);
    return (await each(listed, ({ key }) => this.store.getJson<string>(key))).filter((by) => by !== undefined).sort();
  }

  async exists(): Promise<boolean> {
    return (await this.store.blobs.get(`${this.#root}run`)) !== undefined;
  }

  async isReview(): Promise<boolean> {
    return (await this.store.getJson(this.#root + REVIEW_MARK)) !== undefined;
  }

  async run(): Promise<Run> {
    const run = await this.store.getJson<Run>(`${this.#root}run`);
    if (!run) throw unknownRun(this.id);
    if (run.format > RUN_FORMAT) throw new TempehError('damaged', `Run ${this.id} has a newer format. Upgrade Tempeh.`);
    return run;
  }

  async progress(): Promise<RunProgress | undefined> {
    const latest = (await this.store.list(`${this.#root}progress/`)).at(-1);
    return latest && this.store.getJson<RunProgress>(latest.key);
  }

  /** A workflow task that is run again may reach other content for the same revision, and its latest word counts. */
  saveProgress(progress: RunProgress): Promise<void> {
    return this.store.putJson(numbered(`${this.#root}progress/`, progress.revision), progress);
  }

  result(): Promise<RunResult | undefined> {
    const reading = this.store.getJson<RunResult>(`${this.#root}result`);
    return unlessDamaged(reading, ({ message }): RunResult => ({ ending: 'abandoned', at: '', reason: message }));
  }

  /** Whether it has ended or is cancelled, so that nothing more may begin in its name. */
  async isOver(): Promise<boolean> {
    const [result, progress] = await Promise.all([this.result(), this.progress()]);
    return Boolean(result || progress?.cancelled);
  }

  /** Ends a run from outside its workflow. Whatever drives it starts nothing more. */
  end(ending: 'cancelled' | 'abandoned', reason?: string): Promise<void> {
    return this.saveResult({ ending, at: new Date().toISOString(), reason });
  }

  async saveResult(result: RunResult): Promise<void> {
    const { id } = this;
    const heading = await unlessDamaged(this.heading());
    if (heading && (!heading.dryRun || heading.savedAs)) {
      const { at, by, reason, kind } = heading;
      const ending = { outcome: 'accepted', result: result.ending, message: result.reason } as const;
      await addNote(this.store, { id, from: 'workflow', at, by, reason, action: actionOf(kind), run: id, ...ending });
    }
    await this.store.createJson(`${this.#root}result`, result);
  }
}
