import { parseLockFile, renderLockFile } from '../formats/lock-file.js';
import { packPins, unpackPins } from '../formats/pins.js';
import { invalid } from '../model/errors.js';
import { isUndone, withCurrentCredentials } from '../model/fleet/rollback.js';
import { asWhole, type OperationInput, resolveSpec } from '../model/pinned-spec.js';
import { type InstanceRecord, originOf, type StateVersion } from '../model/record.js';
import type { BlobId, Spec } from '../model/spec.js';
import type { Store } from '../store/store.js';
import { versionsBack } from '../store/versions.js';
import { pinnedDifferences } from './pinned-differences.js';
import { findVersion, readPinnedSpec } from './reading.js';

/** Whether a rollback from one stored spec to the other would have nothing to undo. */
export async function sameRelease(store: Store, a: BlobId, b: BlobId): Promise<boolean> {
  return !(await pinnedDifferences(store, a, b)).some(isUndone);
}

/** The version to return to: the given one, or the latest that was applied in full with another spec than today's. */
export async function rollbackTarget(store: Store, record: InstanceRecord, number: number | undefined) {
  const { name, life, deployment: current } = record;
  if (life !== 'live' || !current) throw invalid(`${name} manages no resources, so there is nothing to roll back.`);
  if (number !== undefined) {
    const version = await findVersion(store, record, number);
    if (version.deployment) return { version: version.version, deployment: version.deployment };
    throw invalid(`State version ${number} of ${name} has no spec. See \`tempeh history ${name}\`.`);
  }
  for await (const version of versionsBack(store, record)) {
    if (originOf(version).cause === 'destroy') break;
    const { deployment } = version;
    if (deployment && wasWhole(version) && !(await sameRelease(store, current, deployment)))
      return { version: version.version, deployment };
  }
  throw invalid(`${name} has had no other spec since it was created, so there is nothing to roll back to.`);
}

/** A refresh keeps the spec of an apply that failed, and so vouches for none. */
export function wasWhole(version: StateVersion): boolean {
  const { cause, unfinished } = originOf(version);
  return (cause === 'apply' || cause === 'adopt') && !unfinished && !version.partial;
}

/** What to plan so as to return to a version's spec and pins. `credentials` renew the instance's own. */
export async function rollbackInput(
  store: Store,
  { name, deployment }: InstanceRecord,
  target: { version: number; deployment: BlobId },
  credentials: Partial<Spec> = {},
): Promise<OperationInput> {
  const [earlier, current] = await Promise.all([
    readPinnedSpec(store, target.deployment),
    readPinnedSpec(store, deployment ?? target.deployment),
  ]);
  const { snapshot, moduleVersion, pinnedAtMs, edition } = earlier;
  return {
    spec: asWhole(resolveSpec(name, withCurrentCredentials(earlier, current), credentials, true)),
    resolved: {
      snapshot,
      moduleVersion,
      pinnedAtMs,
      edition,
      pins: await withLaterProviders(store, earlier.pins, current.pins),
    },
    note: `This returns to the spec and pins of state version ${target.version}, with today's credentials and settings.`,
  };
}

/** The state may have resources of a provider that came later, and deleting those takes its pin. */
async function withLaterProviders(store: Store, earlierId: BlobId, currentId: BlobId): Promise<BlobId> {
  if (earlierId === currentId) return earlierId;
  const [earlier, current] = [unpackPins(await store.getBlob(earlierId)), unpackPins(await store.getBlob(currentId))];
  const locked = parseLockFile(earlier.lock);
  const later = parseLockFile(current.lock).filter(({ address }) => !locked.some((one) => one.address === address));
  return later.length === 0
    ? earlierId
    : store.putBlob(packPins({ ...earlier, lock: renderLockFile([...locked, ...later]) }));
}
