import { type SearchEntry, searchEntriesIn } from '../formats/state/search-entries.js';
import { MASKED } from '../model/changes.js';
import { invalid, unlessDamaged } from '../model/errors.js';
import type { InstanceRecord, StateVersion } from '../model/record.js';
import { each, STATES_AT_ONCE } from '../store/each.js';
import type { Store } from '../store/store.js';
import { openVersion, secretsOfUnfinished } from './reading.js';
import { selectInstances, warnOfDamaged } from './select.js';
import type { Session } from './session.js';
import type { SearchHit, SearchOptions } from './types.js';

/** The result holds no secret. It follows from that version and `alsoSecret`, which only an unfinished apply has. */
export async function searchEntriesOf(
  store: Store,
  version: StateVersion,
  alsoSecret: string[],
): Promise<SearchEntry[]> {
  const { state, view } = await openVersion(store, version);
  view.secrets.add(alsoSecret);
  return searchEntriesIn(state, view);
}

/** By instance and address. It compares only masked entries, so no hit and no miss tells of a secret. */
export async function search(session: Session, text: string, { type, labels }: SearchOptions): Promise<SearchHit[]> {
  const wanted = fold(text.trim());
  if (wanted === '' && !type)
    throw invalid("Give some text to search for: a part of a resource's id, name, address or type.");
  const { store } = session;
  const { records, damaged } = await selectInstances(store, { labels, live: true });
  warnOfDamaged(session, damaged);

  const matches = (entry: SearchEntry) =>
    (!type || entry.type === type) &&
    // An address has the type in it.
    [entry.address, entry.id, ...entry.names].some((one) => one && one !== MASKED && fold(one).includes(wanted));
  const entriesOf = async (record: InstanceRecord) =>
    record.head && searchEntriesOf(store, record.head, await secretsOfUnfinished(store, record));
  const hitsIn = async (record: InstanceRecord) => {
    const { name } = record;
    const entries = await unlessDamaged(entriesOf(record), ({ message }) =>
      session.notice(`Warning: ${name} is left out, because a part of it cannot be read. ${message}`),
    );
    return (entries || []).filter(matches).map(({ address, type, id }) => ({ instance: name, address, type, id }));
  };
  return (await each(records, hitsIn, STATES_AT_ONCE)).flat();
}

/** The engine composes accents in every string that it reads. */
const fold = (text: string) => text.normalize().toLowerCase();
