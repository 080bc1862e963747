import { setTimeout as sleep } from 'node:timers/promises';
import { TempehError } from '../model/errors.js';
import { type Asked, describeFate, type Withdrawn } from '../model/fate.js';
import type { Fate } from '../model/messages.js';
import { claim, readResult } from '../store/operations.js';
import { readRecord } from '../store/records.js';
import type { Session } from './session.js';

/** A store that hangs must not keep a request from being withdrawn through Temporal. */
const STORE_MS = 8000;
/** Telling the workflow only saves it work, once the store has settled the matter. */
const NUDGE_MS = 2000;

/** Makes sure that a request changes nothing, unless it has begun to. It never throws. */
export async function withdraw(session: Session, asked: Asked): Promise<Withdrawn> {
  const stored = await within(STORE_MS, withdrawInStore(session, asked));
  if (stored === 'begun') return { ...asked, fate: stored };
  const signalled = session.link
    .temporal()
    .then((temporal) => temporal.signal(asked.name, 'withdraw', asked.id).then(() => temporal));
  if (stored) {
    await within(NUDGE_MS, signalled);
    return { ...asked, fate: stored };
  }
  const fate = await signalled.then((temporal) => temporal.query(asked.name, 'fate', asked.id)).catch(() => undefined);
  return { ...asked, fate: fate ?? 'unknown' };
}

async function withdrawInStore({ store }: Session, { name, id, immediate }: Asked): Promise<Fate> {
  // The gate comes first, since a check-in that stands in for an overdue answer passes only that.
  if (!immediate && (await claim(store, name, id, 'caller', 'gate')) === 'workflow') return 'begun';
  if ((await claim(store, name, id, 'caller')) !== 'workflow') return 'withdrawn';
  if (immediate) return 'begun';
  // What release 0.1.0 began passed no gate.
  const running = (await readRecord(store, name))?.running;
  const result = await readResult(store, name, id);
  return (running?.id === id && running.supervised) || result?.changed ? 'begun' : 'withdrawn';
}

function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return Promise.race([work.catch(() => undefined), sleep(ms, undefined, { ref: false })]);
}

/** The reason of a signal where the caller's connection is lost. The caller may come back, so nothing is called off. */
export class Disconnected extends Error {}

/** Runs `work` after a request may have been sent. If that fails, the request is withdrawn, and the error says how that went. */
export async function orWithdraw<T>(
  session: Session,
  asked: Asked,
  work: Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  try {
    return await work;
  } catch (error) {
    // A caller's signal stops only its wait.
    if (signal?.aborted) throw error;
    const fate = describeFate(await withdraw(session, asked));
    throw error instanceof TempehError ? new TempehError(error.code, `${error.message} ${fate}`) : error;
  }
}

/** Returns nothing if the session never made a request. It sends none from now on. */
export async function withdrawAll(session: Session): Promise<Withdrawn[] | undefined> {
  const open = await session.requests.close();
  return open && Promise.all(open.map((asked) => withdraw(session, asked)));
}
