import { isSecretValue } from '../../model/differences.js';
import { runOfOperation, type StepPlan } from '../../model/fleet/run.js';
import { type InstanceRecord, originOf } from '../../model/record.js';
import type { BlobId } from '../../model/spec.js';
import { pinnedDifferences } from '../../service/pinned-differences.js';
import type { Store } from '../../store/store.js';
import { listVersions } from '../../store/versions.js';

/**
 * What has become of an instance since its review. Its history tells even of a change that was taken back.
 * `uses` has the runs that have applied that review, whose changes are its own.
 */
export async function sinceReview(
  store: Store,
  uses: Set<string>,
  record: InstanceRecord | undefined,
  { base }: StepPlan,
): Promise<{ attempted: boolean; objection?: string }> {
  if (!record) return { attempted: false };
  const isOwn = (operation: string | undefined) => uses.has(runOfOperation(operation ?? '') ?? '');
  const differ = async (a: BlobId | undefined, b: BlobId | undefined) =>
    b !== undefined && !(await pinnedDifferences(store, a, b)).every(isSecretValue);
  const since = 'so the review no longer serves it.';
  let [last, attempted] = [base?.deployment, false];
  for (const version of await listVersions(store, record.name, base?.version)) {
    const { operation, deployment, by, why } = version;
    attempted ||= isOwn(operation);
    if (!isOwn(operation) && (originOf(version).cause === 'destroy' || (await differ(last, deployment)))) {
      return {
        attempted,
        objection: `Its spec has been changed since, in state version ${version.version} (${why} by ${by}), ${since}`,
      };
    }
    last = deployment;
  }
  // An apply stores its spec as it begins, and a version only as it ends.
  const ownBegun = [record.running?.id, record.failure?.operation, record.interruption?.journal].some(isOwn);
  if (ownBegun || !(await differ(last, record.deployment))) return { attempted };
  return { attempted, objection: `Its spec has been changed since, ${since}` };
}
