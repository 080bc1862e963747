import { readStateHeader } from '../../formats/state/header.js';
import { lineagesOverlap, moveState } from '../../formats/state/move.js';
import { listObjects, sameObjects } from '../../formats/state/objects.js';
import { STILL_A_ROOT } from '../../model/adoption.js';
import { type InstanceRecord, originOf, type StateVersion } from '../../model/record.js';
import type { Store } from '../../store/store.js';
import { versionsBack } from '../../store/versions.js';
import { readPinnedSpec, readPlan } from '../reading.js';
import type { Session } from '../session.js';
import { recordInScope } from './in-scope.js';
import { moveFor } from './place.js';
import type { Found, SoundRow, StateSource } from './types.js';

// What a row's name has had in the store before this adoption.

/** The outcome of a row that is not to be adopted again. */
export async function alreadyDone(
  session: Session,
  { name, source, input }: SoundRow,
  record: InstanceRecord | undefined,
): Promise<Found | undefined> {
  // One that takes its own state back is converting it, which `readDonor` rules on.
  if (!record || ('instance' in source && source.instance === name)) return undefined;
  if (record.life === 'destroyed' && 'state' in source && !(await differenceFrom(session, record, source)))
    return { outcome: 'skipped', reason: 'It was adopted from this state, and has been destroyed since.' };
  if (record.life !== 'live') return undefined;

  const { store } = session;
  const reason = await differenceFrom(session, record, source);
  const plan = record.pending ? await readPlan(store, record.pending.blob) : null;
  const stored = record.deployment ? await readPinnedSpec(store, record.deployment) : undefined;
  const isStillRoot = stored?.spec.layout === 'root' && !input.spec?.layout;
  const notes = isStillRoot ? [`Warning: ${STILL_A_ROOT.summary}. ${STILL_A_ROOT.detail}`] : [];
  return { outcome: reason ? 'differs' : 'skipped', reason: reason ?? null, plan, notes };
}

/** A state file does not know what an instance made between its first adoption and being forgotten. */
export async function leftBehindNotes(session: Session, name: string, state: Uint8Array): Promise<string[]> {
  const { life, head } = (await recordInScope(session, name)) ?? {};
  if (life !== 'forgotten' || !head) return [];
  const ids = new Set(listObjects(state).map(({ id }) => id));
  const lacking = listObjects(await session.store.getBlob(head.state.blob)).filter(({ id }) => !ids.has(id)).length;
  if (lacking === 0) return [];
  return [
    `Warning: this state lacks ${lacking} of the resources that ${name} had when it was forgotten, so nothing manages ` +
      `those. See \`tempeh state show ${name} --state-version ${head.version}\`.`,
  ];
}

/** How the source of a row differs from what its instance was adopted from, if it does. */
async function differenceFrom(
  session: Session,
  record: InstanceRecord,
  source: StateSource,
): Promise<string | undefined> {
  // State files hold secrets, so it is good to delete those that are in.
  if ('unread' in source) return source.missing ? undefined : `It manages a state already. ${source.unread}`;
  const { store } = session;
  const adoption = await lastAdoption(store, record);
  const what = 'instance' in source ? source.instance : source.file;
  const unmanaged = `If ${what} has other resources, it does not manage them.`;
  const remedy = `To take that state instead, run \`tempeh forget ${record.name}\` and adopt again.`;
  if (!adoption?.deployment) return `Tempeh created it, and never adopted it. ${unmanaged} ${remedy}`;
  const another = `It was adopted from another state than ${what}. ${unmanaged} ${remedy}`;
  if ('instance' in source) {
    const theirs = (await recordInScope(session, source.instance))?.head?.state.lineage;
    return theirs && lineagesOverlap(theirs, adoption.state.lineage) ? undefined : another;
  }

  const { spec } = await readPinnedSpec(store, adoption.deployment);
  const move = moveFor(source.state, spec, source);
  const given = move ? moveState(source.state, move) : source.state;
  const { lineage, serial } = readStateHeader(given);
  if (!lineagesOverlap(lineage, adoption.state.lineage)) return another;
  if (sameObjects(given, await store.getBlob(adoption.state.blob))) return undefined;
  const cause =
    serial === adoption.state.serial
      ? 'They have the same serial, so give the same --from-module as then, if any.'
      : `Its serial is ${serial}, and that one's was ${adoption.state.serial}. The old backend may still be in use.`;
  return `${what} differs from the state that was adopted. ${cause} ${remedy}`;
}

/** The adoption that began the instance's present life. For a destroyed one, its last adoption. */
async function lastAdoption(store: Store, record: InstanceRecord): Promise<StateVersion | undefined> {
  for await (const version of versionsBack(store, record)) {
    const { cause, unfinished } = originOf(version);
    if (cause === 'adopt') return version;
    if (cause === 'destroy' && !unfinished && record.life === 'live') break;
  }
  return undefined;
}
