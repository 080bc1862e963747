import type { PlanView } from '../../model/changes.js';
import { type Excess, uncovered } from '../../model/fleet/covers.js';
import type { Footprint } from '../../model/fleet/footprint.js';
import type { SavedPlan } from '../../model/pinned-spec.js';
import type { BlobId } from '../../model/spec.js';
import type { Store } from '../../store/store.js';

const MOST_NAMED = 5;
const LONGEST_VALUE = 80;

/** What a plan does beyond the reviewed one, in words, if anything. Values come from the masked views. */
export async function describeExcess(
  store: Store,
  reviewedId: BlobId | undefined,
  planId: BlobId,
  afterFailure: boolean,
): Promise<string | undefined> {
  const open = async (id: BlobId) => {
    const { footprint, view } = await store.getJsonBlob<SavedPlan>(id);
    return { footprint: footprint ? await store.getJsonBlob<Footprint>(footprint) : undefined, view };
  };
  const [reviewed, plan] = await Promise.all([reviewedId ? open(reviewedId) : undefined, open(planId)]);
  if (!plan.footprint) return 'Its worker is of an earlier release, and cannot compare a plan with a review.';
  const excesses = uncovered(reviewed?.footprint, plan.footprint, afterFailure);
  if (excesses.length === 0) return undefined;

  const [shown, now] = await Promise.all([
    reviewed && store.getJsonBlob<PlanView>(reviewed.view),
    store.getJsonBlob<PlanView>(plan.view),
  ]);
  const named = excesses.slice(0, MOST_NAMED).map((excess) => describe(excess, shown, now));
  const more = excesses.length > MOST_NAMED ? `; and do ${excesses.length - MOST_NAMED} more` : '';
  const scope = reviewed
    ? 'Its plan goes beyond the review.'
    : 'It could not be planned for the review, which so covers only creates.';
  return `${scope} It would ${named.join('; ')}${more}.`;
}

function describe({ action, address, attributes }: Excess, shown: PlanView | undefined, now: PlanView): string {
  if (!attributes) return `${action} ${address}`;
  const values = attributes.slice(0, MOST_NAMED).map((attribute) => {
    const [before, after] = [settingsOf(shown, address, attribute), settingsOf(now, address, attribute)];
    const [path, value] = [...after].find(([path, value]) => before.get(path) !== value) ?? [];
    if (path === undefined) return `another value for ${attribute}`;
    return `${path} = ${value}, where the review showed ${before.get(path) ?? 'no change'}`;
  });
  return `${action} ${address} with ${values.join(', and ')}`;
}

/** By path, what a plan sets at and below one attribute. */
function settingsOf(view: PlanView | undefined, address: string, attribute: string): Map<string, string> {
  const all = view?.changes.flatMap((change) => (change.address === address ? change.attributes : [])) ?? [];
  const shorten = (value: string) => (value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}...` : value);
  return new Map(
    all
      .filter(({ path }) => path.split(/[.[]/)[0] === attribute)
      .map(({ path, after = 'null' }) => [path, shorten(after)]),
  );
}
