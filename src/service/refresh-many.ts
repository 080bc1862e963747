import { Instance, type RefreshOptions } from '../client/instance.js';
import { type ErrorCode, invalid, TempehError } from '../model/errors.js';
import { each } from '../store/each.js';
import { selectLive } from './select.js';
import type { Session } from './session.js';
import type { Credentials, RefreshResult } from './types.js';

/** Enough to keep several workers busy. Their own capacity is what bounds the load. */
const AT_ONCE = 16;

export type RefreshManyOptions = Credentials & Pick<RefreshOptions, 'targets'> & { labels: Record<string, string> };
export type RefreshedInstance = { name: string } & (RefreshResult | { error: { code: ErrorCode; message: string } });

export async function refreshMany(
  session: Session,
  { labels, ...options }: RefreshManyOptions,
): Promise<RefreshedInstance[]> {
  if (Object.keys(labels ?? {}).length === 0)
    throw invalid('Give tempeh.refresh() the labels that select its instances.');
  const names = (await selectLive(session, labels)).map(({ name }) => name);
  await session.temporal();

  const refresh = async (name: string): Promise<RefreshedInstance> => {
    try {
      return { name, ...(await new Instance(session, name).refresh(options)) };
    } catch (error) {
      if (!(error instanceof TempehError)) throw error;
      return { name, error: { code: error.code, message: error.message } };
    }
  };
  return session.withWorker(() => each(names, refresh, AT_ONCE));
}
