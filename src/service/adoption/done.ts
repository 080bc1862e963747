import { readStateHeader } from '../../formats/state/header.js';
import { lineagesOverlap, moveState } from '../../formats/state/move.js';
import { sameObjects } from '../../formats/state/objects.js';
import { type InstanceRecord, originOf, type StateVersion } from '../../model/record.js';
import type { Store } from '../../store/store.js';
import { versionsBack } from '../../store/versions.js';
import { readPinnedSpec } from '../reading.js';
import { moveFor } from './place.js';
import type { StateSource } from './types.js';

/** How the source of a row differs from what its live instance was adopted from, if it does. */
export async function differenceFrom(
  store: Store,
  record: InstanceRecord,
  source: StateSource,
): Promise<string | undefined> {
  // State files hold secrets, so it is good to delete those that are in.
  if ('unread' in source) return source.missing ? undefined : `It manages a state already. ${source.unread}`;
  const adoption = await lastAdoption(store, record);
  const what = 'instance' in source ? source.instance : source.file;
  const unmanaged = `If ${what} has other resources, it does not manage them.`;
  const remedy = `To take that state instead, run \`tempeh forget ${record.name}\` and adopt again.`;
  if (!adoption?.deployment) return `Tempeh created it, and never adopted it. ${unmanaged} ${remedy}`;
  if ('instance' in source) return `It manages a state already. ${remedy}`;

  const { spec } = await readPinnedSpec(store, adoption.deployment);
  const move = moveFor(source.state, spec, source);
  const given = move ? moveState(source.state, move) : source.state;
  const { lineage, serial } = readStateHeader(given);
  if (!lineagesOverlap(lineage, adoption.state.lineage))
    return `It was adopted from another state than ${what}. ${unmanaged} ${remedy}`;
  if (sameObjects(given, await store.getBlob(adoption.state.blob))) return undefined;
  const serials = `its serial is ${serial}, and that one's was ${adoption.state.serial}`;
  return `${what} differs from the state that was adopted: ${serials}. The old backend may still be in use. ${remedy}`;
}

async function lastAdoption(store: Store, record: InstanceRecord): Promise<StateVersion | undefined> {
  for await (const version of versionsBack(store, record)) {
    const { cause, unfinished } = originOf(version);
    if (cause === 'adopt') return version;
    if (cause === 'destroy' && !unfinished) break;
  }
  return undefined;
}
