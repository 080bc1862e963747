import { randomBytes } from 'node:crypto';
import type { AuditNote } from '../model/audit.js';
import { groupBy } from '../model/lists.js';
import { lastSegment } from './layout.js';
import type { Store } from './store.js';

// Each note is stored twice, under its day and under its instance. Its name is its time, a digest of its request, and a
// random part. So a listing tells which notes make an entry, and when, before any is read.

export const AUDIT = 'audit/';
/** What was stored before there was a trail has been taken into it. */
export const AUDIT_IS_WHOLE = `${AUDIT}whole`;

/** A request's later notes may come this long after its first, as when it waits its turn. */
const NOTES_APART_MS = 24 * 3_600_000;

const stamp = (at: string) => at.replace(/\D/g, '');
const dayFolder = (at: string) => `${AUDIT}days/${stamp(at).slice(0, 8)}/`;
const instanceFolder = (name: string) => `${AUDIT}instances/${name}/`;

/** Repeating it does no harm: the notes of one request make one entry. */
export async function addNote(store: Store, note: AuditNote): Promise<void> {
  const { at, instance, id } = note;
  const request = store.digest(Buffer.from(`audit ${instance ?? ''}/${id}`)).slice(0, 20);
  const name = `${stamp(at)}-${request}-${randomBytes(4).toString('hex')}`;
  const folders = [dayFolder(at), ...(instance ? [instanceFolder(instance)] : [])];
  await Promise.all(folders.map((folder) => store.createJson(folder + name, note)));
}

/** The keys of each request's notes. Both the requests and their notes come oldest first. */
export async function listRequests(store: Store, instance?: string, since?: Date): Promise<string[][]> {
  const folder = instance ? instanceFolder(instance) : `${AUDIT}days/`;
  const from = since && new Date(since.getTime() - NOTES_APART_MS).toISOString();
  const listed = await store.list(folder, from ? { after: (instance ? folder : dayFolder(from)) + stamp(from) } : {});
  const keys = listed.map(({ key }) => key);
  const first = since ? stamp(since.toISOString()) : '';
  return groupBy(keys, (key) => lastSegment(key).split('-')[1] ?? key).filter(([key]) => lastSegment(key) >= first);
}
