import { type AuditEntry, type AuditNote, type AuditQuery, entryOf, parseSince } from '../../model/audit.js';
import { unlessDamaged } from '../../model/errors.js';
import { listRequests } from '../../store/audit.js';
import { each } from '../../store/each.js';
import { requireRecord } from '../select.js';
import type { Session } from '../session.js';
import { takeInEarlier } from './earlier.js';

/** Oldest first. A damaged note is named, and keeps no other from being read. */
export async function readAudit(
  { store, notice }: Session,
  { instance, since, by }: AuditQuery,
): Promise<AuditEntry[]> {
  const from = since === undefined ? undefined : parseSince(since, Date.now());
  await takeInEarlier(store);
  const requests = await listRequests(store, instance, from);
  // An instance whose first plan failed has entries and no record.
  if (instance && requests.length === 0 && (await listRequests(store, instance)).length === 0)
    await unlessDamaged(requireRecord(store, instance));

  const readNote = (key: string) => unlessDamaged(store.getJson<AuditNote>(key), ({ message }) => notice(message));
  const entries = await each(requests, async (keys) => {
    const [first, ...later] = (await Promise.all(keys.map(readNote))).filter((found) => found !== undefined);
    return first ? [entryOf([first, ...later])] : [];
  });
  return entries
    .flat()
    .filter((entry) => by === undefined || [entry.by, ...entry.approvedBy].some((who) => isPerson(who, by)));
}

/** `ann` stands for `ann@` any host. */
const isPerson = (who: string, asked: string) => who === asked || who.startsWith(`${asked}@`);
