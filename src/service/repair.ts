import { displayModule } from '../formats/module/source.js';
import { NewerFormat, unlessDamaged } from '../model/errors.js';
import type { SavedPlan } from '../model/pinned-spec.js';
import { type InstanceRecord, newRecord, originOf, type PlanRef, type Running } from '../model/record.js';
import { Journal } from '../store/journal.js';
import { keys, lastSegment } from '../store/layout.js';
import { readResult } from '../store/operations.js';
import { readRevision } from '../store/records.js';
import type { Store } from '../store/store.js';
import { readVersion } from '../store/versions.js';
import { readPinnedSpec } from './reading.js';
import type { Session } from './session.js';

/**
 * Writes a damaged record anew, and says whether it was damaged. The instance's workflow has an exact copy, unless
 * Temporal was lost too. Then the record is rebuilt from the state versions, with no setting but `protect`.
 */
export async function repairRecord(
  session: Session,
  name: string,
  { protect }: { protect: boolean },
): Promise<boolean> {
  const { store } = session;
  const key = (await store.list(keys.recordsOf(name))).at(-1)?.key;
  const error =
    key &&
    (await unlessDamaged(
      readRevision(store, key).then(() => undefined),
      (found) => found,
    ));
  if (!key || !error) return false;
  if (error instanceof NewerFormat) throw error;

  const temporal = await session.link.temporal();
  const revision = Number(lastSegment(key));
  const open = (await temporal.firstRunOf(name)) !== undefined;
  const copy = open ? await temporal.query(name, 'record') : undefined;
  const exact = copy?.revision === revision && copy.storeId === store.id;
  const record = exact ? copy : { ...(await rebuild(store, name, protect)), revision };
  await store.put(keys.damaged(name) + lastSegment(key), (await store.blobs.get(key)) ?? new Uint8Array());
  await store.putJson(key, record);
  if (record.running || record.settings.expiry) await temporal.resume(name);
  return true;
}

async function rebuild(store: Store, name: string, protect: boolean): Promise<InstanceRecord> {
  const last = (await store.list(keys.versions(name))).at(-1);
  const head = last && (await readVersion(store, name, Number(lastSegment(last.key))));
  const pinned = head?.deployment && (await unlessDamaged(readPinnedSpec(store, head.deployment)));
  const message =
    'Its record was damaged, and is rebuilt from its last state version. Its labels, settings and any doubts are lost, ' +
    `and it is protected in case it was. Check it with \`tempeh plan ${name}\`, and set them again.`;
  return {
    ...newRecord(name, store.id),
    life: !head ? 'new' : head.state.blank && originOf(head).cause === 'destroy' ? 'destroyed' : 'live',
    settings: { labels: {}, protect },
    module: pinned ? displayModule(pinned) : undefined,
    deployment: head?.deployment,
    head,
    running: await uncommittedRun(store, name),
    failure: { operation: 'repair', at: new Date().toISOString(), message },
  };
}

/** The latest apply or destroy, if it has no result yet. Its journal may hold objects that no state version has. */
async function uncommittedRun(store: Store, name: string): Promise<Running | undefined> {
  const [latest] = (await store.list(keys.journals(name))).sort((a, b) => b.modifiedMs - a.modifiedMs);
  const journal = latest?.key.split('/')[3];
  if (!latest || !journal) return undefined;
  const id = journal.slice(0, journal.lastIndexOf('.'));
  const blob = (await new Journal(store, name, journal).read(0))?.plan;
  if (!blob || (await readResult(store, name, id))) return undefined;

  const { deployment, base, destroy, engine, options, owed } = await store.getJsonBlob<SavedPlan>(blob);
  const [by, at] = ['unknown', new Date(latest.modifiedMs).toISOString()];
  const plan: PlanRef = {
    ...{ id: blob.slice(0, 12), blob, deployment, base, destroy, by, at },
    ...{ counts: {}, first: [], changed: true, forced: false, resumes: false },
    module: displayModule(await readPinnedSpec(store, deployment)),
    engine: { platform: '', ...engine },
    partial: Boolean(options.targets?.length),
    owes: owed && true,
  };
  const [kind, activity] = destroy ? (['destroy', 'destroying'] as const) : (['apply', 'applying'] as const);
  return { id, kind, by, since: at, activity, supervised: { journal, plan, consent: 'blanket' } };
}
