import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ASIDE_FILE, type Workdir } from '../engine/workdir.js';
import { errnoOf } from '../model/errors.js';
import { type Aside, reachOf } from '../model/journal.js';
import { encrypt } from '../store/cipher.js';
import { replaceFile } from '../store/durable.js';
import { Journal } from '../store/journal.js';
import { Keyring } from '../store/keys.js';
import { decodeJson, encodeJson, type Store } from '../store/store.js';

const fileOf = (workdir: Workdir) => join(workdir.scratch, ASIDE_FILE);

/** Keeps records that the store lacks on this host's disk, encrypted like the store. */
export async function keepLocally(store: Store, workdir: Workdir, aside: Aside): Promise<void> {
  const { first } = new Keyring(store.access().keys);
  await replaceFile(fileOf(workdir), await encrypt(first, ASIDE_FILE, encodeJson(aside)));
}

/** Moves what a dead supervisor kept locally to the store, where `recover` finds it. Returns whether there was any. */
export async function handOver(store: Store, workdir: Workdir, journal: string): Promise<boolean> {
  const sealed = await readFile(fileOf(workdir)).catch((error) => {
    if (errnoOf(error) !== 'ENOENT') throw error;
  });
  if (!sealed) return false;
  const aside = decodeJson<Aside>(ASIDE_FILE, await store.decrypt(ASIDE_FILE, sealed));
  const target = new Journal(store, workdir.instance, journal);
  const stored = await target.readAside();
  // A full disk may have kept the local copy behind the store's.
  if (!stored || reachOf(stored) < reachOf(aside)) await target.putAside(aside);
  await rm(fileOf(workdir));
  return true;
}
