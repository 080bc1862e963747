import { realpath } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, TempehError, unlessDamaged } from '../model/errors.js';
import type { Settings } from '../model/settings.js';
import type { BlobEntry } from './blobs.js';
import { encrypt, keyIdOf } from './cipher.js';
import { replaceFile } from './durable.js';
import { each, STATES_AT_ONCE } from './each.js';
import { FORMER, followLinks, LINKS, NEXT, readLink, writeLink } from './key-links.js';
import { generateKey, HOW_TO_MAKE_A_KEY, type Key, Keyring, keyOf, readKeyFile } from './keys.js';
import { keys as layout } from './layout.js';
import { findKeys, type KeySource } from './open.js';
import { placeOf, presentWorkers, WORKERS } from './presence.js';
import { requireAllRecords } from './records.js';
import { MARKER, markerMsOf, type Store } from './store.js';

/** Encrypted, and so compressed. It may be fifty times that in memory. */
const LARGE_BYTES = 64 * 1024;

const PROGRESS_MS = 10_000;

type Notice = (text: string) => void;

export interface RotateOptions {
  /** Retire the old key now, even if a worker or an operation still depends on it. */
  retire?: boolean | undefined;
}

export interface Rotation {
  /** Names the store's key, and reveals nothing of it. */
  keyId: string;
  /** Its place among the keys that were given, from 1. */
  keyPosition: number;
  /** The file that holds it, unless it came from `TEMPEH_KEY`. */
  keyFile: string | null;
  /** How many blobs this run encrypted anew. */
  resealed: number;
  /** The old key no longer opens the store. Until then, rotating again carries on with the same new key. */
  retired: boolean;
  /** Workers that lack the new key, and instances with an operation that began under the old one. */
  waitingFor: { workers: string[]; instances: string[] };
}

/** Moves the store to a new key. Each step can be repeated, and after each, both keys open everything. */
export async function rotateKey(
  store: Store,
  settings: Settings,
  { retire }: RotateOptions = {},
  notice: Notice = () => undefined,
): Promise<Rotation> {
  const source = await findKeys(settings);
  const key = await switchKey(store, source);
  // Writers look at the marker only so often.
  await sleep(markerMsOf(store));
  const { resealed, instances } = await reencrypt(store, key, notice);

  const sharedFile = source.keyFile && placeOf(source.keyFile);
  const workers = (await presentWorkers(store))
    .filter(({ keyIds, keyFile }) => !keyIds.includes(key.id) && !(sharedFile && keyFile === sharedFile))
    .map(({ host }) => host);
  const handovers = (await store.list(NEXT)).filter((link) => link.key !== NEXT + key.id);
  const retired = Boolean(retire) || handovers.length === 0 || workers.length + instances.length === 0;
  if (retired) await each(handovers, (link) => store.delete(link.key));
  const waitingFor = retired ? { workers: [], instances: [] } : { workers, instances };
  const keyPosition = source.keyFile ? 1 : source.keys.findIndex((text) => keyOf(text).id === key.id) + 1;
  return { keyId: key.id, keyPosition, keyFile: source.keyFile ?? null, resealed, retired, waitingFor };
}

/** Makes the new key the one that every process encrypts with, unless an earlier run has. */
async function switchKey(store: Store, source: KeySource): Promise<Key> {
  const { blobs } = store;
  const given = new Keyring(source.keys);
  const known = new Keyring([...source.keys, ...store.access().keys]);
  await followLinks(blobs, known);
  const [marker, encryptedMarker] = [await store.get(MARKER), await blobs.get(MARKER)];
  const current = encryptedMarker && known.find(keyIdOf(MARKER, encryptedMarker));
  if (!marker || !current) throw new TempehError('damaged', `The store has lost ${MARKER}. Restore it from a backup.`);

  const offered = given.first.id === current.id ? undefined : given.first;
  const isFormer = offered && (await blobs.get(FORMER + offered.id));
  // A rotation that has yet to retire its old key is carried on, unless there is a newer key still to go on to.
  if ((!offered || isFormer) && (await blobs.list(NEXT)).some(({ key }) => key !== NEXT + current.id)) {
    await requireKept(current, source);
    return current;
  }
  if (isFormer) {
    throw new TempehError(
      'key',
      `The first key in ${source.keyFile ?? 'TEMPEH_KEY'} is one that this store has retired. Put a new key first, or the store's present one (${current.id}).`,
    );
  }
  if (!offered && !source.keyFile) {
    // With the old key still listed, this is a rotation that has been run once too often.
    if (source.keys.length > 1 || (await blobs.list(FORMER)).length > 0) return current;
    throw new TempehError(
      'key',
      `TEMPEH_KEY holds only the store's present key. Set it to NEW,OLD and run this again. ${HOW_TO_MAKE_A_KEY}.`,
    );
  }
  // A file that cannot be written must stop the rotation before anything depends on the new key.
  if (!offered && source.keyFile) await writeKeyFile(source.keyFile, source.keys);

  // The link is made once, so rivals and reruns all go on with the same key.
  await writeLink(blobs, NEXT + current.id, current, offered ?? keyOf(generateKey()));
  const next = await readLink(blobs, NEXT + current.id, known);
  if (!next) throw new TempehError('refused', 'Another rotation has just finished. Nothing more was changed.');
  await requireKept(next, source);
  await writeLink(blobs, FORMER + current.id, next, current);
  await blobs.put(MARKER, await encrypt(next, MARKER, marker));
  // That finished the switch of a run that was cut off, which had another key.
  if (offered && next.id !== offered.id) return switchKey(store, source);
  return next;
}

/** Whoever retires the old key must be left holding the new one, and be told the truth about which that is. */
async function requireKept(key: Key, { keys, keyFile }: KeySource): Promise<void> {
  const others = keys.filter((text) => keyOf(text).id !== key.id);
  if (keyFile) {
    const wanted = [key.bytes.toString('base64'), ...others];
    if ((await readKeyFile(keyFile))?.[0] !== wanted[0]) await writeKeyFile(keyFile, wanted);
    return;
  }
  if (others.length < keys.length) return;
  throw new TempehError(
    'key',
    `A rotation to key ${key.id} is under way, and TEMPEH_KEY lacks that key. Put it first there. If it is lost, ` +
      'run this with the old key in TEMPEH_KEY_FILE instead, and the new one is added to that file.',
  );
}

async function writeKeyFile(path: string, keys: string[]): Promise<void> {
  try {
    await replaceFile(await realpath(path), `${keys.join('\n')}\n`);
  } catch (error) {
    throw new TempehError(
      'key',
      `The key file ${path} cannot be written (${messageOf(error)}). Put a new key on its first line yourself, and run this again. ${HOW_TO_MAKE_A_KEY}.`,
    );
  }
}

/** What a running operation may still replace or remove is left to a later run, since writing it back could undo that. */
async function reencrypt(store: Store, key: Key, notice: Notice): Promise<{ resealed: number; instances: string[] }> {
  const { blobs } = store;
  const busy = (await requireAllRecords(store)).flatMap(({ name, running }) => {
    if (!running) return [];
    const journal = running.supervised ? [layout.journal(name, running.supervised.journal)] : [];
    return [{ name, folders: [layout.recordsOf(name), layout.operation(name, running.id), ...journal] }];
  });
  const instances = new Set<string>();
  let [resealed, seen, toldAt] = [0, 0, Date.now()];
  const reencryptOne = async ({ key: name }: BlobEntry) => {
    seen += 1;
    if (Date.now() - toldAt > PROGRESS_MS) {
      toldAt = Date.now();
      notice(`Encrypting anew: ${seen} objects so far.`);
    }
    // Workers write their own entries again within a minute.
    const before = name.startsWith(LINKS) || name.startsWith(WORKERS) ? undefined : await blobs.get(name);
    if (!before || keyIdOf(name, before) === key.id) return;
    const owner = busy.find(({ folders }) => folders.some((folder) => name.startsWith(folder)));
    if (owner) return void instances.add(owner.name);
    const after = await encrypt(key, name, await store.decrypt(name, before));
    // Content-addressed blobs never change. Anything else may have been replaced or removed meanwhile.
    if (!name.startsWith('blobs/') && Buffer.compare((await blobs.get(name)) ?? Buffer.alloc(0), before) !== 0) return;
    await blobs.put(name, after);
    resealed += 1;
  };
  const reencryptOrDrop = (entry: BlobEntry) =>
    entry.key.startsWith('cache/')
      ? unlessDamaged(reencryptOne(entry), () => blobs.delete(entry.key))
      : reencryptOne(entry);
  const isLarge = ({ size }: BlobEntry) => size > LARGE_BYTES;
  for await (const entries of blobs.walk('')) {
    await each(
      entries.filter((entry) => !isLarge(entry)),
      reencryptOrDrop,
    );
    await each(entries.filter(isLarge), reencryptOrDrop, STATES_AT_ONCE);
  }
  return { resealed, instances: [...instances].sort() };
}
