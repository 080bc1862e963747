import { once } from 'node:events';
import { each } from '../../model/each.js';
import type { RecordedSession } from '../proxy/recorder.js';
import { type ProviderPool, repliesAlike, type Wanted } from './provider-pool.js';

/** The engine's own default. */
const READS_AT_ONCE = 10;

/** `differs` covers every error too. `unable` means that nothing was learned, as when this host lacks a provider. */
export type Replayed = 'same' | 'differs' | 'unable';

/** Sends recorded calls again, and stops at the first reply that differs. */
export async function replay(
  pool: ProviderPool,
  sessions: RecordedSession[],
  wanted: Pick<Wanted, 'sweep' | 'instance' | 'env'>,
  signal: AbortSignal,
): Promise<Replayed> {
  const leases = sessions.map(({ provider, configure }) => pool.lease({ ...wanted, provider, configure }));
  const ended = new AbortController();
  /** Whether its processes may serve others. A reply that differs is no fault of theirs. */
  let sound = false;
  const send = async (): Promise<Replayed> => {
    const processes = await Promise.all(leases.map(({ process }) => process));
    const calls = sessions.flatMap(({ reads }, index) => reads.map((read) => ({ process: processes[index], read })));
    if (processes.includes(undefined)) return 'unable';
    let same = true;
    const sendOne = async ({ process, read }: (typeof calls)[number]) => {
      if (!same || ended.signal.aborted || !process || !(await repliesAlike(process, read))) same = false;
    };
    await each(calls, sendOne, READS_AT_ONCE);
    sound = processes.every((process) => !process?.session.destroyed);
    return same ? 'same' : 'differs';
  };
  try {
    const givenUp = signal.aborted ? Promise.resolve() : once(signal, 'abort', { signal: ended.signal });
    return await Promise.race([send().catch((): Replayed => 'differs'), givenUp.then((): Replayed => 'unable')]);
  } finally {
    ended.abort();
    for (const lease of leases) lease.release(sound);
  }
}
