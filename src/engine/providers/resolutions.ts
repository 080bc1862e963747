import { mkdir, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LockedProvider } from '../../formats/lock-file.js';
import { errnoOf } from '../../model/errors.js';
import { digestOf, ifMissing, readJson, removeOlderThan, writeAtomically } from '../cache-files.js';
import type { EngineContext } from '../engine.js';
import { throwIfCancelled } from '../run.js';

/** How long a provider's new release can go unnoticed by a new instance. */
const FRESH_MS = 15 * 60 * 1000;
const HEARTBEAT_MS = 1000;
const SILENCE_MS = 10_000;
const POLL_MS = 50;

/** What the engine's init made of one configuration. */
export interface Resolution {
  lock: LockedProvider[];
  /** The providers that the state asked for, which may be in the lock for no other reason. */
  stateProviders: string[];
}

/** A module can make its init say anything, so in a sandbox no instance takes another's word. */
function fileOf({ cacheDir, sandbox }: EngineContext, key: string): string {
  return join(cacheDir, 'resolutions', `${sandbox ? digestOf([key, sandbox.workdir]) : key}.json`);
}

export async function recall(ctx: EngineContext, key: string): Promise<Resolution | undefined> {
  const found = await readJson<Resolution & { at: number }>(fileOf(ctx, key));
  return found && Math.abs(Date.now() - found.at) < FRESH_MS ? found : undefined;
}

export async function remember(ctx: EngineContext, key: string, resolution: Resolution): Promise<void> {
  const dir = join(ctx.cacheDir, 'resolutions');
  await removeOlderThan(dir, FRESH_MS);
  await writeAtomically(fileOf(ctx, key), JSON.stringify({ ...resolution, at: Date.now() }));
}

/**
 * Lets the processes of a host take turns at one piece of work, so that the first downloads and the rest find it
 * cached. It only saves effort: two may overlap after a stall, and the work must be safe even then.
 */
export async function inTurn<T>(ctx: EngineContext, key: string, work: () => Promise<T>): Promise<T> {
  const turn = join(ctx.cacheDir, 'turns', key);
  await mkdir(join(ctx.cacheDir, 'turns'), { recursive: true, mode: 0o700 });
  while (!(await take(turn))) {
    throwIfCancelled(ctx);
    const held = await stat(turn).catch(ifMissing);
    if (held && Math.abs(Date.now() - held.mtimeMs) > SILENCE_MS) await rm(turn, { recursive: true, force: true });
    else await sleep(POLL_MS);
  }
  const heartbeat = setInterval(() => utimes(turn, new Date(), new Date()).catch(() => {}), HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    await rm(turn, { recursive: true, force: true });
  }
}

async function take(turn: string): Promise<boolean> {
  try {
    await mkdir(turn);
    return true;
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') return false;
    throw error;
  }
}
