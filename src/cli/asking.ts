import { setTimeout as sleep } from 'node:timers/promises';
import type { Tempeh } from '../index.js';
import { TempehError } from '../model/errors.js';
import { describeFate, type Withdrawn } from '../model/fate.js';
import { withTempeh } from './connect.js';

/** How long a withdrawn operation gets to wind up, so that the status which is reported is its last. */
const WIND_UP_MS = 10_000;

/**
 * Runs a command that asks something of instances, and makes Ctrl-C safe: a request that has changed nothing is
 * withdrawn, and one that has is left to finish, which loses nothing. `name` is the instance, if there is only one.
 */
export function asking(
  name: string | undefined,
  work: (tempeh: Tempeh, leaving: AbortSignal) => Promise<void>,
): Promise<void> {
  return withTempeh(async (tempeh) => {
    const leave = new AbortController();
    let withdrawing: ReturnType<Tempeh['withdrawRequests']> | undefined;
    const stopped = new Promise<void>((resolve) => {
      for (const signal of ['SIGINT', 'SIGTERM'] as const) {
        process.once(signal, () => {
          withdrawing ??= tempeh.withdrawRequests();
          leave.abort();
          resolve();
        });
      }
    });
    await Promise.race([work(tempeh, leave.signal), stopped]).catch((error) => withdrawing ?? Promise.reject(error));
    if (withdrawing) throw new TempehError('cancelled', await whatRemains(tempeh, name, await withdrawing));
  });
}

async function whatRemains(
  tempeh: Tempeh,
  name: string | undefined,
  requests: Withdrawn[] | undefined,
): Promise<string> {
  if (!requests) return 'Stopped. Nothing was changed.';
  const unknown = requests.filter(({ fate }) => fate === 'unknown');
  if (unknown.length > 0) return ['Stopped watching.', ...unknown.map(describeFate)].join('\n');
  const begun = requests.filter(({ fate }) => fate === 'begun');
  if (name === undefined) return ['Stopped. No further request starts.', ...begun.map(describeFate)].join('\n');

  const look = () =>
    tempeh
      .instance(name)
      .status()
      .catch(() => undefined);
  let status = await look();
  const isRunning = () => requests.some(({ id }) => id === status?.operation?.id);
  for (
    const deadline = Date.now() + WIND_UP_MS;
    !begun[0] && isRunning() && Date.now() < deadline;
    status = await look()
  )
    await sleep(100);

  if (begun[0] && isRunning()) {
    return `Stopped watching. ${name} is still ${status?.status}, and carries on without this command.\nFollow it with \`tempeh logs ${name} -f\`, or stop it with \`tempeh cancel ${name}\`.`;
  }
  if (begun[0]) return `Stopped watching. ${describeFate(begun[0])}`;
  if (!status || isRunning())
    return requests[0] ? `Stopped. ${describeFate(requests[0])}` : 'Stopped. Nothing of this command is running.';
  return `Stopped. Nothing of this command is running, and ${name} is ${status.status}.${status.nextStep ? ` Next: ${status.nextStep}` : ''}`;
}
