import { type LockedProvider, parseLockFile, renderLockFile } from '../formats/lock-file.js';
import { packPins, unpackPins } from '../formats/pins.js';
import { digestOf } from './cache-files.js';
import { providerSources } from './cli-config.js';
import type { EngineContext } from './engine.js';
import { EngineFailure } from './failure.js';
import { runGet } from './get.js';
import { collectModules, readConfiguration, replaceModules } from './modules.js';
import {
  type InstallOptions,
  installProviders,
  keepPinnedHashes,
  linkProviders,
  readLock,
} from './providers/install.js';
import { covers, lockForHost, providersInState, startingLock, stateNeeding } from './providers/locks.js';
import { PLATFORM } from './providers/package.js';
import { inTurn, recall, remember } from './providers/resolutions.js';
import { recordBackend } from './state-backend.js';

export interface ResolveOptions {
  state: Uint8Array | undefined;
  /** Pins to keep, as far as the configuration still allows them. */
  previous?: Uint8Array;
  upgrade: boolean;
  /** For modules whose `source` or `version` uses a variable. */
  varFiles?: string[];
}

/** Chooses and installs the configuration's modules and providers, leaves `cwd` ready, and returns the pins. */
export async function resolvePins(ctx: EngineContext, options: ResolveOptions): Promise<Uint8Array> {
  const previous = options.previous && !options.upgrade ? unpackPins(options.previous) : undefined;
  const own = await readLock(ctx);
  const { varFiles = [] } = options;
  const install: InstallOptions = {
    lock: options.upgrade ? [] : startingLock(ctx, own, previous),
    state: options.state,
    sources: await providerSources(ctx),
    varFiles,
  };
  await replaceModules(ctx, previous?.modules ?? []);

  const yields = (locked: LockedProvider) =>
    !parseLockFile(own ?? '').some(({ address, version }) => address === locked.address && version === locked.version);
  const resolve = () => installUnpinning(ctx, install, yields);
  // Modules come first and never from a cache, so that each instance fetches them with its own credentials.
  // If that fails, init fails too, and says why in a form that we can read.
  const hasModules = (await runGet(ctx, varFiles)).code === 0;
  const lock = hasModules ? await resolveOncePerHost(ctx, install, options.upgrade, resolve) : await resolve();

  const modules = await collectModules(ctx);
  await replaceModules(ctx, modules);
  await recordBackend(ctx.cwd);
  const origin = { platform: PLATFORM, ownLock: own === undefined ? undefined : digestOf(own) };
  return packPins({ lock: renderLockFile(lock), modules, origin });
}

/**
 * Makes a fresh `cwd` ready, with the same lock file on every host of a platform, as a saved plan needs. When the host
 * has the pinned providers, this runs no engine and copies none of them.
 */
export async function restorePins(
  ctx: EngineContext,
  packed: Uint8Array,
  state: Uint8Array | undefined,
  varFiles: string[] = [],
): Promise<void> {
  const pins = unpackPins(packed);
  const pinned = parseLockFile(pins.lock);
  await replaceModules(ctx, pins.modules);
  const link = async (lock: LockedProvider[]) => covers(ctx, lock, providersInState(state)) && linkProviders(ctx, lock);

  if (!(await link(pinned))) {
    const lock = lockForHost(ctx, pins);
    const sources = await providerSources(ctx);
    const key = digestOf([pins.lock, sources, ctx.engine.name]);
    await inTurn(ctx, key, async () => {
      if (await link((await recall(ctx, key))?.lock ?? pinned)) return;
      const installed = await installPinned(ctx, { lock, state, sources, varFiles });
      const unchanged = digestOf(installed.map(releaseOf)) === digestOf(pinned.map(releaseOf));
      if (unchanged) await remember(ctx, key, { lock: installed, stateProviders: [] });
    });
    await keepPinnedHashes(ctx, pinned);
  }
  await recordBackend(ctx.cwd);
}

/** Pins may hold a provider that only an earlier state needed. A warm host links it, so a cold one installs it too. */
async function installPinned(ctx: EngineContext, options: InstallOptions): Promise<LockedProvider[]> {
  if (covers(ctx, options.lock, providersInState(options.state))) {
    try {
      return await installProviders(ctx, { ...options, state: stateNeeding(options.lock) });
    } catch (error) {
      // If such a provider is no longer to be had, the run can do without it.
      if (!(error instanceof EngineFailure)) throw error;
    }
  }
  return installProviders(ctx, options);
}

/** Init hashes every provider, which takes seconds for a large one. The same question has the same answer. */
async function resolveOncePerHost(
  ctx: EngineContext,
  { lock: start, state, sources }: InstallOptions,
  upgrade: boolean,
  resolve: () => Promise<LockedProvider[]>,
): Promise<LockedProvider[]> {
  const question = digestOf([ctx.engine.name, ctx.engine.version, sources, [...(await readConfiguration(ctx))]]);
  const keyFrom = (lock: LockedProvider[]) => digestOf([question, renderLockFile(lock)]);
  const stateProviders = providersInState(state);

  const reuse = async () => {
    const known = upgrade ? undefined : await recall(ctx, keyFrom(start));
    if (!known || !covers(ctx, known.lock, stateProviders)) return undefined;
    const fits = known.stateProviders.every((address) => stateProviders.includes(address));
    return fits && (await linkProviders(ctx, known.lock)) ? known.lock : undefined;
  };
  const resolveAndRemember = async () => {
    const lock = await resolve();
    // Starting from its own result, init would change nothing.
    for (const from of [start, lock]) await remember(ctx, keyFrom(from), { lock, stateProviders });
    return lock;
  };
  return (await reuse()) ?? inTurn(ctx, keyFrom(start), async () => (await reuse()) ?? resolveAndRemember());
}

/** A pin gives way when the module's constraints have moved past it. The module's own lock file does not. */
async function installUnpinning(
  ctx: EngineContext,
  options: InstallOptions,
  yields: (locked: LockedProvider) => boolean,
): Promise<LockedProvider[]> {
  try {
    return await installProviders(ctx, options);
  } catch (error) {
    if (!(error instanceof EngineFailure)) throw error;
    const said = [...error.diagnostics.map(({ detail }) => detail), error.stderr].join(' ').replace(/\s+/g, ' ');
    const outgrown = options.lock.filter(
      (locked) => yields(locked) && said.includes(`locked provider ${releaseOf(locked)} does not match`),
    );
    if (outgrown.length === 0) throw error;
    for (const locked of outgrown) ctx.notice(`The module no longer allows the pinned ${releaseOf(locked)}.`);
    const lock = options.lock.filter((locked) => !outgrown.includes(locked));
    return installUnpinning(ctx, { ...options, lock }, yields);
  }
}

function releaseOf({ address, version }: LockedProvider): string {
  return `${address} ${version}`;
}
