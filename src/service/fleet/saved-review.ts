import { formatDuration } from '../../model/duration.js';
import { invalid, TempehError } from '../../model/errors.js';
import { isSuccess, REVIEW_MS, type Run } from '../../model/fleet/run.js';
import { checkName, isBlobId } from '../../model/names.js';
import { runOfReview } from '../../store/reviews.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import type { RunRequest } from '../backend.js';

const AGAIN = 'Make a new one with `tempeh up --dry-run --save-as KEY`.';

export const noSuchReview = (given: string): TempehError =>
  invalid(`There is no review ${given} in this store. Nothing was changed. ${AGAIN}`);

/** The review that a key or a run's id names, with the instances that it planned. Throws unless it can serve. */
export async function requireReview(store: Store, given: string, request: RunRequest) {
  const id = (await runOfReview(store, checkName(given, 'review key'))) ?? given;
  const folder = new RunFolder(store, id);
  const refuse = (why: string) =>
    new TempehError('refused', `The review ${given} ${why}. Nothing was changed. ${AGAIN}`);
  if (!(await folder.exists())) throw noSuchReview(given);

  const [run, result, isReview] = await Promise.all([folder.run(), folder.result(), folder.isReview()]);
  if (!isReview) throw refuse('is no dry run of `tempeh up` that can be applied');
  if (!result) throw refuse('is still being made, or its command was lost');
  if (result.ending !== 'planned') throw refuse(`was not finished (${result.ending})`);
  await folder.outcomes.load();
  const failed = [...folder.outcomes.known].flatMap(([name, outcome]) => (isSuccess(outcome) ? [] : name));
  if (failed.length > 0) throw refuse(`failed for ${failed.slice(0, 10).join(', ')}`);
  if (Date.now() - Date.parse(run.at) > REVIEW_MS)
    throw refuse(`is from ${run.at.slice(0, 10)}, and a review lasts ${formatDuration(REVIEW_MS)}`);
  const [takenBack] = await folder.takenBack.names();
  if (takenBack) throw refuse(`was applied by run ${takenBack}, and then rolled back`);
  if (isForeign(run, request)) throw refuse('is of another manifest');
  const { waves = [], restated = [], quiet = [] } = (await folder.summaries.get('0')) ?? {};
  const changing = new Set([...waves.flat(), ...restated]);
  return { folder, instances: new Map([...quiet, ...changing].map((name) => [name, changing.has(name)])) };
}

/** The id of a manifest with no name follows its path until it has instances, so such a one is told by its rows. */
function isForeign({ manifest, steps }: Run, request: RunRequest): boolean {
  if (manifest === request.manifest) return false;
  if (!isBlobId(manifest) || !isBlobId(request.manifest)) return true;
  const names = new Set(request.steps.map(({ name }) => name));
  return !steps.some(({ name }) => names.has(name));
}
