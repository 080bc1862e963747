import { type AuditEntry, type AuditNote, type AuditQuery, entryOf, parseSince } from '../../model/audit.js';
import { unlessDamaged } from '../../model/errors.js';
import { listRequests } from '../../store/audit.js';
import { each } from '../../store/each.js';
import { lastSegment } from '../../store/layout.js';
import { requireRecord } from '../select.js';
import type { Session } from '../session.js';
import { takeInEarlier } from './earlier.js';

/** Few enough to hold at once. */
const BATCH = 500;

interface Range {
  /** The `next` of an earlier page. */
  after?: string | undefined;
  limit: number;
  newestFirst?: boolean | undefined;
  keep?(entry: AuditEntry): Promise<boolean>;
}

/** Oldest first. A damaged note is named, and keeps no other from being read. */
export async function readAudit(session: Session, query: AuditQuery): Promise<AuditEntry[]> {
  return (await readAuditPage(session, query, { limit: Infinity })).items;
}

/** It reads little more than it gives. */
export async function readAuditPage(
  { store, notice }: Session,
  { instance, since, by }: AuditQuery,
  { after, limit, newestFirst, keep }: Range,
): Promise<{ items: AuditEntry[]; next: string | null }> {
  const from = since === undefined ? undefined : parseSince(since, Date.now());
  await takeInEarlier(store);
  const all = await listRequests(store, instance, from);
  // An instance whose first plan failed has entries and no record.
  if (instance && all.length === 0 && (await listRequests(store, instance)).length === 0)
    await unlessDamaged(requireRecord(store, instance));
  const placeOf = (keys: string[]) => lastSegment(keys[0] as string);
  const isAhead = (keys: string[]) => !after || (newestFirst ? placeOf(keys) < after : placeOf(keys) > after);
  const requests = (newestFirst ? all.reverse() : all).filter(isAhead);

  const readNote = (key: string) => unlessDamaged(store.getJson<AuditNote>(key), ({ message }) => notice(message));
  const readEntry = async (keys: string[]) => {
    const [first, ...later] = (await Promise.all(keys.map(readNote))).filter((found) => found !== undefined);
    const entry = first && entryOf([first, ...later]);
    const isTheirs = entry && (by === undefined || [entry.by, ...entry.approvedBy].some((who) => isPerson(who, by)));
    return isTheirs && ((await keep?.(entry)) ?? true) ? [entry] : [];
  };
  const items: AuditEntry[] = [];
  let read = 0;
  while (read < requests.length && items.length < limit) {
    const batch = requests.slice(read, read + Math.min(BATCH, limit - items.length));
    items.push(...(await each(batch, readEntry)).flat());
    read += batch.length;
  }
  return { items, next: read < requests.length ? placeOf(requests[read - 1] as string[]) : null };
}

/** `ann` stands for `ann@` any host. */
const isPerson = (who: string, asked: string) => who === asked || who.startsWith(`${asked}@`);
