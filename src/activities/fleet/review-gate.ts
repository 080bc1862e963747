import { type Difference, describeDifference } from '../../model/differences.js';
import { judgeHealth } from '../../model/fleet/health.js';
import { describeLink } from '../../model/fleet/links.js';
import { type RowOf, rowDifferences, settingDifferences } from '../../model/fleet/row-differences.js';
import type { Step, StepPlan, StepResult } from '../../model/fleet/run.js';
import { firstFew } from '../../model/lists.js';
import type { OperationInput, Resolved, SavedPlan } from '../../model/pinned-spec.js';
import type { InstanceRecord } from '../../model/record.js';
import type { BlobId } from '../../model/spec.js';
import type { OutputReader } from '../../service/fleet/outputs.js';
import { standingOf } from '../../service/fleet/scope.js';
import { differingFiles, pinnedDifferences } from '../../service/pinned-differences.js';
import { readPinnedSpec } from '../../service/reading.js';
import { readChecks } from '../../store/checks.js';
import { each } from '../../store/each.js';
import { type Documents, RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import { describeExcess } from './excess.js';
import { sinceReview } from './since-review.js';

const MOST_NAMED = 8;

const refusal = (why: string): StepResult => ({
  outcome: 'plan-changed',
  reason: `${why} Nothing was applied. Review it again with \`tempeh up --dry-run\`.`,
});

const some = (texts: string[]) => firstFew(texts, MOST_NAMED);

/** Holds a run to its review: the reviewed row, on an instance that nothing else has changed, with a covered plan. */
export class ReviewGate {
  readonly #plans: Documents<StepPlan>;

  private constructor(
    private readonly store: Store,
    folder: RunFolder,
    private readonly steps: Map<string, Step>,
    /** The runs that have applied this review, this one included. */
    private readonly uses: Set<string>,
    private readonly verifies: boolean,
  ) {
    this.#plans = folder.plans(0);
  }

  static async open(store: Store, id: string, verifies: boolean): Promise<ReviewGate> {
    const folder = new RunFolder(store, id);
    const [{ steps }, uses] = await Promise.all([folder.run(), folder.uses.names()]);
    return new ReviewGate(store, folder, new Map(steps.map((step) => [step.name, step])), new Set(uses), verifies);
  }

  /**
   * The outcome of a step that is not to be planned: it has nothing left to do, or the review does not serve it.
   * This comes before any plan, since planning runs the module's code. `moving` says that an upstream will change it.
   */
  async turnAway(step: Step, record: InstanceRecord | undefined, outputs: OutputReader, moving = false) {
    const input = await this.store.getJsonBlob<OperationInput>(step.input);
    const reviewed = await this.#plans.get(step.name);
    const trail = reviewed && (await sinceReview(this.store, this.uses, record, reviewed));
    const unreviewed = reviewed
      ? await this.#objectToRow(step, input, record, reviewed)
      : 'It would change, and the review does not have it.';
    const objection =
      unreviewed ?? trail?.objection ?? (moving ? undefined : await this.#objectToOutputs(reviewed, outputs));
    if (!objection && !trail?.attempted) return undefined;

    const standing = moving ? 'differs' : await standingOf(this.store, outputs, { ...step, input }, record);
    const isDone =
      (standing === 'same' || standing === 'new-secret') && (unreviewed || !(await this.#lacksPins(record, reviewed)));
    if (isDone) return this.#outcomeOfDone(step.name, record);
    return objection ? refusal(objection) : undefined;
  }

  /** To run a merge again must not carry it past an instance that it has made unhealthy. */
  async #outcomeOfDone(name: string, record: InstanceRecord | undefined): Promise<StepResult> {
    const failing = await readChecks(this.store, record?.failingChecks);
    if (failing.length === 0) return { outcome: 'unchanged' };
    const earlier = await each(this.verifies ? this.uses : [], async (id) => {
      const { revisions, outcomes } = new RunFolder(this.store, id);
      return (await revisions.get(name)) ?? outcomes.get(name);
    });
    const done: StepResult = { outcome: 'unchanged', failingChecks: failing };
    const wasUnhealthy = earlier.some((one) => one?.outcome === 'unhealthy');
    return wasUnhealthy
      ? judgeHealth(
          done,
          failing,
          [],
          `since this review was applied. Once it is mended, run \`tempeh refresh ${name}\``,
        )
      : done;
  }

  /** An upstream's value may reach what no plan shows, such as a provisioner's command. */
  async #objectToOutputs(reviewed: StepPlan | undefined, outputs: OutputReader): Promise<string | undefined> {
    if (!reviewed?.plan) return undefined;
    const { deployment } = await this.store.getJsonBlob<SavedPlan>(reviewed.plan);
    const links = Object.values((await readPinnedSpec(this.store, deployment)).spec.inputs).flatMap(
      ({ from }) => from ?? [],
    );
    const moved = (
      await each(links, async (link) => ((await outputs.isAsRead(link)) ? [] : describeLink(link)))
    ).flat();
    return moved.length > 0
      ? `These outputs that it reads have other values than the review had: ${some([...new Set(moved)])}.`
      : undefined;
  }

  /** Whether the review moves a pin, which no row shows, and the instance does not have that one. */
  async #lacksPins(
    record: InstanceRecord | undefined,
    { plan, differences = [] }: Partial<StepPlan> = {},
  ): Promise<boolean> {
    const isPin = ({ kind }: Difference) => ['module', 'version', 'sub-modules', 'edition'].includes(kind);
    if (!plan || !differences.some(isPin)) return false;
    const { deployment } = await this.store.getJsonBlob<SavedPlan>(plan);
    return (await pinnedDifferences(this.store, record?.deployment, deployment)).some(isPin);
  }

  /** The outcome of a step whose plan the review does not cover. */
  async refusePlan(name: string, record: InstanceRecord | undefined, plan: BlobId): Promise<StepResult | undefined> {
    const reviewed = (await this.#plans.get(name)) as StepPlan;
    const { objection, attempted } = await sinceReview(this.store, this.uses, record, reviewed);
    const excess =
      objection ?? (await describeExcess(this.store, reviewed.plan, plan, attempted && Boolean(record?.failure)));
    return excess ? refusal(excess) : undefined;
  }

  /** The module copy and the pins that the review was made with. */
  async resolved(name: string): Promise<Resolved | undefined> {
    const plan = (await this.#plans.get(name))?.plan;
    if (!plan) return undefined;
    const { deployment } = await this.store.getJsonBlob<SavedPlan>(plan);
    const { snapshot, moduleVersion, pinnedAtMs, pins, edition } = await readPinnedSpec(this.store, deployment);
    return { snapshot, moduleVersion, pinnedAtMs, pins, edition };
  }

  async #objectToRow(step: Step, input: OperationInput, record: InstanceRecord | undefined, reviewed: StepPlan) {
    const then = this.steps.get(step.name) as Step;
    const { spec = {} } = await this.store.getJsonBlob<OperationInput>(then.input);
    const rows: [RowOf, RowOf] = [
      { ...then, spec },
      { ...step, spec: input.spec ?? {} },
    ];
    const settings = record?.settings ?? { labels: {} };
    const differences = rowDifferences(...rows, settings);
    if (differences.length > 0) {
      const described = await Promise.all(differences.map((one) => this.#describe(one, rows)));
      return `Its row is not the one that was reviewed. These differ: ${some(described)}.`;
    }
    const shown = new Set(reviewed.differences?.map(({ kind, name }) => kind === 'setting' && name));
    const unseen = settingDifferences(settings, step.settings).flatMap(({ name }) =>
      shown.has(name) ? [] : (name ?? []),
    );
    return unseen.length > 0
      ? `Its settings have been changed since the review, and its row would set: ${some(unseen)}.`
      : undefined;
  }

  async #describe(difference: Difference, rows: [RowOf, RowOf]): Promise<string> {
    const [before, after] = rows.map(({ spec: { module } }) =>
      module?.kind === 'local' ? module.snapshot : undefined,
    );
    if (difference.kind !== 'module' || !before || !after) return describeDifference(difference);
    return `the module's files (${some(await differingFiles(this.store, before, after))})`;
  }
}
