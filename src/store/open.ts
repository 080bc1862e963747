import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { invalid, messageOf, TempehError } from '../model/errors.js';
import { httpProxyVariables } from '../model/http-proxy.js';
import type { Settings } from '../model/settings.js';
import type { Blobs } from './blobs.js';
import { decrypt, encrypt, keyIdOf } from './cipher.js';
import { DirectoryBlobs } from './directory.js';
import { createFile, makeFolders } from './durable.js';
import { followLinks } from './key-links.js';
import { generateKey, HOW_TO_MAKE_A_KEY, Keyring, parseKeys, readKeyFile } from './keys.js';
import { S3Blobs } from './s3.js';
import { decodeJson, encodeJson, isRemote, MARKER, type Marker, Store, type StoreAccess } from './store.js';

export type KeySource = Pick<StoreAccess, 'keys' | 'keyFile'>;

const CREDENTIAL = /^(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|PROFILE)$/;

/** Opens the store, making it if it is missing. Any number of processes may do so at once. */
export async function openStore(settings: Settings, notice?: (text: string) => void): Promise<Store> {
  const { store: location, storeEndpoint: endpoint } = settings;
  const source = await findKeys(settings);
  const keys = new Keyring(source.keys);
  const env = isRemote(location) ? { ...awsSettings(settings.env), ...httpProxyVariables(settings.env) } : {};
  const s3 = isRemote(location) ? await S3Blobs.connect({ location, endpoint, env }) : undefined;
  const blobs = s3 ?? (await DirectoryBlobs.make(location));

  const found = await blobs.get(MARKER);
  const existing = found && (await readMarker(blobs, found, keys, source, location));
  await s3?.requireConditionalWrites();
  const marker = existing ?? (await readMarker(blobs, await makeMarker(blobs, keys, location), keys, source, location));
  // A slip in the name would otherwise look like a fleet that has vanished.
  if (!existing && !settings.defaultStore) notice?.(`There was no store at ${location}, so a new, empty one was made.`);
  return new Store(blobs, {
    id: marker.id,
    secret: marker.secret,
    location,
    endpoint,
    env,
    ...source,
    keys: keys.texts(),
  });
}

/** Opens the store that another process has open. It makes nothing, and reads nothing until it is used. */
export async function openStoreWith(access: StoreAccess): Promise<Store> {
  const blobs = isRemote(access.location) ? await S3Blobs.connect(access) : new DirectoryBlobs(access.location);
  return new Store(blobs, access);
}

/** The file that holds the keys when `TEMPEH_KEY` is not set. */
export function keyFileOf(settings: Settings): string {
  return settings.keyFile ?? join(settings.home, 'key');
}

/** The keys that the settings give just now. */
export async function findKeys(settings: Settings): Promise<KeySource> {
  if (settings.keys) return { keys: parseKeys(settings.keys, 'TEMPEH_KEY') };
  const keyFile = keyFileOf(settings);
  // Whoever makes a store writes its key first. Looking in the other order could miss the key of a store just made.
  const exists = !isRemote(settings.store) && [MARKER, 'blobs'].some((name) => existsSync(join(settings.store, name)));
  const keys = await readKeyFile(keyFile);
  if (keys) return { keys, keyFile };

  if (exists) {
    throw new TempehError(
      'key',
      `The store at ${settings.store} is encrypted, and its key is missing: there is no ${keyFile}. Put that file back, or set TEMPEH_KEY or TEMPEH_KEY_FILE. A new key cannot open it.`,
    );
  }
  if (settings.keyFile || !settings.defaultStore) {
    const lack = settings.keyFile ? `, and TEMPEH_KEY_FILE names ${keyFile}, which does not exist` : '';
    throw new TempehError(
      'key',
      `The store at ${settings.store} needs a key${lack}. Give every client and worker the same one, in TEMPEH_KEY or TEMPEH_KEY_FILE. Is the store new? ${HOW_TO_MAKE_A_KEY}, and keep a copy.`,
    );
  }
  try {
    await makeFolders(settings.home);
    await createFile(keyFile, `${generateKey()}\n`);
  } catch (error) {
    throw new TempehError(
      'unavailable',
      `Tempeh cannot write to its home, ${settings.home} (${messageOf(error)}). Set TEMPEH_HOME to a writable folder.`,
    );
  }
  return { keys: (await readKeyFile(keyFile)) ?? [], keyFile };
}

/** Returns the encrypted marker of whoever won the race to make it. */
async function makeMarker(blobs: Blobs, keys: Keyring, location: string): Promise<Uint8Array> {
  // A second marker over old data would give the same content other digests, and might have another key.
  if ((await blobs.list('blobs/')).length === 0) {
    const marker: Marker = { id: randomBytes(8).toString('hex'), secret: randomBytes(32).toString('base64') };
    await blobs.create(MARKER, await encrypt(keys.first, MARKER, encodeJson(marker)));
  }
  const encrypted = await blobs.get(MARKER);
  if (encrypted) return encrypted;
  throw new TempehError(
    'damaged',
    `The store at ${location} holds data, but its blob ${MARKER} is missing. Restore that from a backup.`,
  );
}

async function readMarker(
  blobs: Blobs,
  encrypted: Uint8Array,
  keys: Keyring,
  source: KeySource,
  location: string,
): Promise<Marker> {
  const id = keyIdOf(MARKER, encrypted);
  // While a rotation is under way, the old key leads to the new one.
  if (!keys.find(id)) await followLinks(blobs, keys);
  if (!keys.find(id)) {
    throw new TempehError(
      'key',
      `The key in ${source.keyFile ?? 'TEMPEH_KEY'} is the wrong key for the store at ${location}: its id is ${keys.first.id}, and the store is encrypted with ${id}. Set TEMPEH_KEY or TEMPEH_KEY_FILE to the store's key.`,
    );
  }
  keys.prefer(id);
  return decodeJson<Marker>(MARKER, await decrypt(keys, MARKER, encrypted));
}

/** Modules inherit a worker's `AWS_*` variables and none of its `TEMPEH_*` ones, so the store can have its own. */
function awsSettings(env: NodeJS.ProcessEnv): Record<string, string> {
  const named = (prefix: string, wanted: RegExp) =>
    Object.entries(env).flatMap(([name, value]) =>
      value && name.startsWith(prefix) && wanted.test(name.slice(prefix.length))
        ? [[`AWS_${name.slice(prefix.length)}`, value] as const]
        : [],
    );
  const own = named('TEMPEH_STORE_', CREDENTIAL);
  if (!env.TEMPEH_STORE_ACCESS_KEY_ID !== !env.TEMPEH_STORE_SECRET_ACCESS_KEY) {
    throw invalid('Set both TEMPEH_STORE_ACCESS_KEY_ID and TEMPEH_STORE_SECRET_ACCESS_KEY, or neither.');
  }
  // Parts of two identities must not mix, as one's session token with the other's key.
  const shared = named('AWS_', /./).filter(([name]) => own.length === 0 || !CREDENTIAL.test(name.slice('AWS_'.length)));
  return Object.fromEntries([...shared, ...own, ...named('TEMPEH_STORE_', /^REGION$/)]);
}
