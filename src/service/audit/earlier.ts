import { type AuditNote, actionOf, SUCCEEDED } from '../../model/audit.js';
import { noteOfResult } from '../../model/audit-operation.js';
import { unlessDamaged } from '../../model/errors.js';
import type { OperationResult } from '../../model/messages.js';
import { originOf, type StateVersion } from '../../model/record.js';
import { AUDIT_IS_WHOLE, addNote } from '../../store/audit.js';
import { each, STATES_AT_ONCE } from '../../store/each.js';
import { keys } from '../../store/layout.js';
import { listRecords } from '../../store/records.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import { readVersion } from '../../store/versions.js';
import { keepPlan } from './plans.js';

/**
 * Puts in the trail what release 0.1.0 left in state versions, results and runs. It is done once, before the trail is
 * first read and before gc removes any of those. If it is cut off, or run twice at once, no entry is doubled.
 */
export async function takeInEarlier(store: Store): Promise<void> {
  if (await store.blobs.get(AUDIT_IS_WHOLE)) return;
  await each((await listRecords(store)).keys(), (name) => takeInInstance(store, name), STATES_AT_ONCE);
  await each(await RunFolder.list(store), async ({ heading: { id, kind, by, at, dryRun }, result }) => {
    // Only the runs of that release do not say whether they are dry.
    if (dryRun !== undefined || !at || result?.ending === 'planned') return;
    const ending = { outcome: 'accepted', result: result?.ending } as const;
    await addNote(store, { id, from: 'workflow', at, by, action: actionOf(kind), run: id, ...ending });
  });
  await store.createJson(AUDIT_IS_WHOLE, true);
}

async function takeInInstance(store: Store, name: string): Promise<void> {
  // Only the versions of that release lack an origin.
  if ((await unlessDamaged(readVersion(store, name, 1)))?.origin) return;
  const versions = (await readAll<StateVersion>(store, keys.versions(name))).flatMap(({ found }) =>
    found.origin ? [] : found,
  );
  const results = await readAll<OperationResult>(store, keys.operations(name), '/result');
  const madeBy = new Map(versions.map((version) => [version.operation, version]));

  const notes = new Map<string, AuditNote>();
  for (const version of madeBy.values()) notes.set(version.operation, noteOfVersion(name, version));
  for (const { found: result, modifiedMs } of results) {
    const version = madeBy.get(result.id);
    if (result.asked || !(version || isNoPreview(result))) continue;
    const { kind, plan } = result;
    const [by, plannedBy] = kind === 'approve' ? [version?.by, plan?.by] : [version?.by ?? plan?.by];
    const endedMs =
      Date.parse(version?.at ?? (kind === 'approve' ? '' : (plan?.at ?? ''))) || timeOf(result.id) || modifiedMs;
    const note = noteOfResult(name, { ...result, seconds: 0, asked: { by: by ?? 'unknown', plannedBy } }, endedMs);
    if (note) notes.set(result.id, note);
    if (plan && version) await keepPlan(store, name, plan.blob);
  }
  await each(notes.values(), (note) => addNote(store, note));
}

function noteOfVersion(instance: string, stored: StateVersion): AuditNote {
  const { operation: id, at, by, version, forced } = stored;
  const { cause, unfinished } = originOf(stored);
  return {
    ...{ id, from: 'workflow', at, by, action: actionOf(cause), instance, operationId: id, stateVersion: version },
    detail: forced ? 'forced' : undefined,
    ...SUCCEEDED,
    ...(unfinished && { result: unfinished }),
  };
}

/** Such a result does not say whether it is a preview's. These cannot be. */
function isNoPreview({ kind, outcome }: OperationResult): boolean {
  return outcome === 'awaiting-approval' || !['plan', 'apply', 'destroy'].includes(kind);
}

/** The time in an id that `newId` made, which a copy of the store or a new key does not change. */
const timeOf = (id: string) => Date.parse(id.replace(/^(\d{4})(..)(..)(..)(..)(..)-\w+$|.*/, '$1-$2-$3T$4:$5:$6Z'));

async function readAll<T>(store: Store, folder: string, ending = '') {
  const listed = (await store.list(folder)).filter(({ key }) => key.endsWith(ending));
  const read = await each(listed, async ({ key, modifiedMs }) => {
    const found = await unlessDamaged(store.getJson<T>(key));
    return found ? [{ found, modifiedMs }] : [];
  });
  return read.flat();
}
