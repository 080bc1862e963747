import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { UNWRITTEN_FILE, type Workdir } from '../engine/workdir.js';
import { errnoOf } from '../model/errors.js';
import { reachOf, type Unwritten } from '../model/journal.js';
import { encrypt } from '../store/cipher.js';
import { replaceFile } from '../store/durable.js';
import { Journal } from '../store/journal.js';
import { Keyring } from '../store/keys.js';
import { decodeJson, encodeJson, type Store } from '../store/store.js';

const fileOf = (workdir: Workdir) => join(workdir.scratch, UNWRITTEN_FILE);

/** Keeps records that the store lacks on this host's disk, encrypted like the store. */
export async function keepLocally(store: Store, workdir: Workdir, unwritten: Unwritten): Promise<void> {
  const { first } = new Keyring(store.access().keys);
  await replaceFile(fileOf(workdir), await encrypt(first, UNWRITTEN_FILE, encodeJson(unwritten)));
}

/** Moves what a dead supervisor kept locally to the store, where `recover` finds it. Returns whether there was any. */
export async function handOver(store: Store, workdir: Workdir, journal: string): Promise<boolean> {
  const encrypted = await readFile(fileOf(workdir)).catch((error) => {
    if (errnoOf(error) !== 'ENOENT') throw error;
  });
  if (!encrypted) return false;
  const unwritten = decodeJson<Unwritten>(UNWRITTEN_FILE, await store.decrypt(UNWRITTEN_FILE, encrypted));
  const target = new Journal(store, workdir.instance, journal);
  const stored = await target.readUnwritten();
  // A full disk may have kept the local copy behind the store's.
  if (!stored || reachOf(stored) < reachOf(unwritten)) await target.putUnwritten(unwritten);
  await rm(fileOf(workdir));
  return true;
}
