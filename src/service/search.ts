import { type SearchEntry, searchEntriesIn } from '../formats/state/search-entries.js';
import { MASKED } from '../model/changes.js';
import { invalid, TempehError } from '../model/errors.js';
import type { InstanceRecord } from '../model/record.js';
import type { Store } from '../store/store.js';
import { readEach } from './indexed.js';
import { openVersion, secretsOfUnfinished, unfinishedPlan } from './reading.js';
import { selectVisible, warnOfDamaged } from './select.js';
import type { Session } from './session.js';
import type { SearchHit, SearchOptions } from './types.js';

/** The result holds no secret. */
async function entriesOf(store: Store, record: InstanceRecord): Promise<SearchEntry[]> {
  if (!record.head) return [];
  const { state, view } = await openVersion(store, record.head);
  view.secrets.add(await secretsOfUnfinished(store, record));
  return searchEntriesIn(state, view);
}

const basisOf = (record: InstanceRecord) => [
  record.head?.state.blob,
  record.head?.deployment,
  unfinishedPlan(record)?.blob,
];

/** By instance and address. It compares only masked entries, so no hit and no miss tells of a secret. */
export async function search(session: Session, text: string, { type, labels }: SearchOptions): Promise<SearchHit[]> {
  const wanted = fold(text.trim());
  if (wanted === '' && !type)
    throw invalid("Give some text to search for: a part of a resource's id, name, address or type.");
  const { store } = session;
  const { records, damaged } = await selectVisible(session, { labels, live: true });
  warnOfDamaged(session, damaged);

  const matches = (entry: SearchEntry) =>
    (!type || entry.type === type) &&
    // An address has the type in it.
    [entry.address, entry.id, ...entry.names].some((one) => one && one !== MASKED && fold(one).includes(wanted));
  const all = await readEach(store, 'search', records, basisOf, (record) => entriesOf(store, record));
  return [...all].flatMap(([instance, entries]) => {
    if (!(entries instanceof TempehError))
      return entries.filter(matches).map(({ address, type, id }) => ({ instance, address, type, id }));
    session.notice(`Warning: ${instance} is left out, because a part of it cannot be read. ${entries.message}`);
    return [];
  });
}

/** The engine composes accents in every string that it reads. */
const fold = (text: string) => text.normalize().toLowerCase();
