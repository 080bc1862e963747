import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LOCK_FILE, type LockedProvider, parseLockFile, renderLockFile } from '../../formats/lock-file.js';
import { has } from '../../model/engines.js';
import { invalid } from '../../model/errors.js';
import { readJson } from '../cache-files.js';
import { providerSources } from '../cli-config.js';
import type { EngineContext } from '../engine.js';
import { EngineFailure } from '../failure.js';
import { runEngine, throwIfCancelled } from '../run.js';
import { type Reach, readSeen, refuseLinkedFolders, sees } from '../sandbox/reach.js';
import { granting, inCleanRoom } from '../sandbox/sandbox.js';
import { BACKEND_RECORD } from '../state-backend.js';
import { type CachedProvider, ProviderCache } from './cache.js';
import { providersDir, type Release } from './package.js';

// Both become parts of paths.
const ADDRESS = /^[\p{L}\d][\p{L}\d.-]*(:\d+)?(\/[\p{L}\d][\p{L}\d_-]*){2}$/u;
const VERSION = /^\d[A-Za-z\d.+-]*$/;

export interface InstallOptions {
  /** The lock to start from. The engine checks each package against it. */
  lock: LockedProvider[];
  state: Uint8Array | undefined;
  /** From `providerSources`. */
  sources: string;
  varFiles: string[];
}

export async function readLock(ctx: Reach): Promise<string | undefined> {
  return readSeen(ctx, join(ctx.cwd, LOCK_FILE));
}

export async function writeLock(cwd: string, lock: LockedProvider[]): Promise<void> {
  // A module's own lock file may be read-only.
  await rm(join(cwd, LOCK_FILE), { force: true });
  if (lock.length > 0) await writeFile(join(cwd, LOCK_FILE), renderLockFile(lock));
}

/** Links a lock's providers into the workdir and writes its lock file. False if the cache lacks any of them. */
export async function linkProviders(ctx: EngineContext, lock: LockedProvider[]): Promise<boolean> {
  const cache = new ProviderCache(ctx);
  const linked: LockedProvider[] = [];
  for (const locked of lock) {
    const entry = await cache.find(locked);
    if (!entry || !(await cache.link(entry, providersDir(ctx.cwd)))) return false;
    linked.push({ ...locked, hashes: [...locked.hashes, entry.hash] });
  }
  await writeLock(ctx.cwd, linked);
  return true;
}

/**
 * Leaves each linked provider with only its pinned hashes and its package's own. An init adds whatever its source
 * tells it, which differs between hosts, and the engine refuses a saved plan if the lock file differs by one hash.
 */
export async function keepPinnedHashes(ctx: EngineContext, pinned: LockedProvider[]): Promise<void> {
  const cache = new ProviderCache(ctx);
  const lock = parseLockFile((await readLock(ctx)) ?? '');
  for (const locked of lock) {
    const entry = await cache.linked(providersDir(ctx.cwd), locked);
    const pin = pinned.find(({ address }) => address === locked.address);
    if (entry) locked.hashes = [...(pin?.hashes ?? []), entry.hash];
  }
  await writeLock(ctx.cwd, lock);
}

/** Runs the engine's own init, moves what it installed to the host's cache, and returns the resulting lock. */
export async function installProviders(ctx: EngineContext, options: InstallOptions): Promise<LockedProvider[]> {
  const cache = new ProviderCache(ctx);
  const tree = providersDir(ctx.cwd);
  await mkdir(ctx.scratchDir, { recursive: true, mode: 0o700 });
  // Concurrent inits corrupt a shared plugin cache, so each gets its own, made of links.
  const plugins = await mkdtemp(join(ctx.scratchDir, 'plugins-'));
  const lock: LockedProvider[] = [];
  try {
    await offerCached(cache, plugins, options);
    await rm(tree, { recursive: true, force: true });
    await writeLock(ctx.cwd, options.lock);
    await runInit(ctx, plugins, options);

    for (const locked of parseLockFile((await readLock(ctx)) ?? '')) {
      const wasLocked = options.lock.some(({ address, hashes }) => address === locked.address && hashes.length > 0);
      const entry = await takeIn(ctx, locked, { plugins, sources: options.sources, wasLocked });
      // From a cache the engine learns one platform's hash. The first download knew those of the others.
      lock.push(wasLocked ? locked : { ...locked, hashes: [...new Set([...locked.hashes, ...entry.hashes])] });
    }
    await writeLock(ctx.cwd, lock);
  } finally {
    await rm(plugins, { recursive: true, force: true });
  }
  await cache.trim();
  return lock;
}

/**
 * Links a provider that init has installed to its entry in the cache, which it makes if need be. A sandboxed module can
 * forge all that its init leaves, so what other instances will be offered is installed again without it.
 */
async function takeIn(
  ctx: EngineContext,
  locked: LockedProvider,
  { plugins, sources, wasLocked }: { plugins: string; sources: string; wasLocked: boolean },
): Promise<CachedProvider> {
  const [cache, tree] = [new ProviderCache(ctx), providersDir(ctx.cwd)];
  const find = async () => (await cache.list(locked)).find(({ hash }) => locked.hashes.includes(hash));
  const trusted = !ctx.sandbox || ctx.sandbox.clean;
  let known = await find();
  if (!trusted) {
    if (!ADDRESS.test(locked.address) || !VERSION.test(locked.version)) throw forged('names no provider');
    if (!known || (!wasLocked && known.sources !== sources)) await installAlone(ctx, locked);
    known = await find();
  }
  const sandbox = granting(ctx.sandbox, { writes: [plugins] });
  const vet = (path: string) => {
    if (!sees({ sandbox }, path)) throw forged(`has a package of ${locked.address} that leads out of the sandbox`);
  };
  const entry =
    known && (await cache.link(known, tree))
      ? known
      : await cache.adopt(locked, tree, trusted ? sources : undefined, sandbox && vet);
  if (trusted && !wasLocked) await cache.confirm(entry, sources);
  return entry;
}

const forged = (fault: string) => invalid(`The module's lock file ${fault}. Check where its providers come from.`);

/** Has the worker's own sources put a release in the cache, if they have it. */
function installAlone(ctx: EngineContext, { address, version }: Release): Promise<void> {
  return inCleanRoom(ctx, async (clean) => {
    const terraform = { backend: { http: {} }, required_providers: { wanted: { source: address, version } } };
    await writeFile(join(clean.cwd, 'main.tf.json'), JSON.stringify({ terraform }));
    const options = { lock: [], state: undefined, sources: await providerSources(clean), varFiles: [] };
    await installProviders(clean, options).catch((error) => {
      if (!(error instanceof EngineFailure)) throw error;
    });
  });
}

/** Offers only what the engine will accept. It would unpack a download over a package that it rejects. */
async function offerCached(cache: ProviderCache, plugins: string, { lock, sources }: InstallOptions): Promise<void> {
  for (const entry of await cache.list()) {
    const locked = lock.find(({ address, version }) => address === entry.address && version === entry.version);
    const fits = locked?.hashes.length ? locked.hashes.includes(entry.hash) : entry.sources === sources;
    if (fits) await cache.link(entry, plugins, { recent: false });
  }
}

async function runInit(ctx: EngineContext, plugins: string, { state, varFiles }: InstallOptions): Promise<void> {
  await rm(join(ctx.cwd, BACKEND_RECORD), { force: true });
  const env = { ...ctx.env, TF_PLUGIN_CACHE_DIR: plugins, TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE: '1' };
  const format = has(ctx.engine, 'initJson') ? '-json' : '-no-color';
  const flags = varFiles.map((file) => `-var-file=${file}`);
  const reads = [...varFiles, ...(ctx.sandbox ? await new ProviderCache(ctx).packagesIn(plugins) : [])];
  // Init neither locks a proxied provider nor checks its version.
  const exit = await runEngine(
    { ...ctx, env, proxy: false },
    { args: ['init', format, '-input=false', '-lock=false', ...flags], reads, writes: [plugins], state },
  );
  refuseLinkedFolders(ctx);
  throwIfCancelled(ctx);
  if (exit.code !== 0) throw new EngineFailure('The engine could not initialise the module.', exit);

  type Backend = { type?: string; config?: Record<string, unknown> };
  const record = join(ctx.cwd, BACKEND_RECORD);
  const backend = sees(ctx, record) ? (await readJson<{ backend?: Backend }>(record))?.backend : undefined;
  if (backend?.type !== 'http' || Object.values(backend.config ?? {}).some((value) => value !== null)) {
    throw invalid(
      `The module would keep its state in its own "${backend?.type ?? 'local'}" backend, not in Tempeh. ` +
        'Remove the backend or cloud block from its override files.',
    );
  }
}
