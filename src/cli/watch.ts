import { setTimeout as sleep } from 'node:timers/promises';
import type { WatchOptions } from '../client/types.js';
import type { Instance, Plan } from '../index.js';
import { TempehError } from '../model/errors.js';
import { withTempeh } from './connect.js';
import { renderPlan } from './render/plan.js';
import { Progress } from './render/progress.js';
import { ask, print, say } from './terminal.js';

const WITHDRAW_MS = 3000;

/** Asks at the prompt. */
type Confirm = (plan: Plan) => Promise<boolean>;

/** Runs a command that starts operations: shows their log, and makes Ctrl-C safe. */
export function watching(
  name: string,
  flags: { json?: boolean },
  work: (instance: Instance, watch: WatchOptions, confirm: Confirm) => Promise<void>,
): Promise<void> {
  return withTempeh(async (tempeh) => {
    const instance = tempeh.instance(name);
    const progress = await Progress.start();
    const leave = new AbortController();
    const left = new Promise<never>((_, reject) =>
      leave.signal.addEventListener('abort', () => reject(leave.signal.reason)),
    );
    left.catch(() => undefined);
    let operation: string | undefined;
    for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => leave.abort());

    const watch: WatchOptions = {
      signal: leave.signal,
      onSubmit(id) {
        operation = id;
      },
      onLog(event) {
        if (event.type !== 'plan') progress.show(event);
        else if (flags.json) say(event.plan.text);
        else print(renderPlan(event.plan));
      },
    };
    const confirm: Confirm = (plan) =>
      Promise.race([ask(`${plan.destroy ? 'Destroy' : 'Apply this plan to'} ${name}?`), left]);
    try {
      // The library needs a moment to withdraw a request that no worker has taken.
      await Promise.race([work(instance, watch, confirm), left.catch(() => sleep(WITHDRAW_MS)).then(() => left)]);
    } catch (error) {
      if (!leave.signal.aborted) throw error;
      progress.end();
      throw new TempehError('cancelled', await whatRemains(instance, operation));
    } finally {
      progress.end();
    }
  });
}

/** An operation that has begun no change is dropped. One that has is left to finish, which loses nothing. */
async function whatRemains(instance: Instance, operationId: string | undefined): Promise<string> {
  const { name } = instance;
  if (!operationId) return 'Stopped. Nothing was changed.';
  await instance.cancel({ operationId, unlessChanging: true }).catch(() => undefined);
  const status = await instance.status().catch(() => undefined);
  if (status?.operation?.id === operationId) {
    return `Stopped watching. ${name} is still ${status?.status}, and carries on without this command.\nFollow it with \`tempeh logs ${name} -f\`, or stop it with \`tempeh cancel ${name}\`.`;
  }
  const next = status?.nextStep ? ` Next: ${status.nextStep}` : '';
  return status
    ? `Stopped. Nothing of this command is running, and ${name} is ${status.status}.${next}`
    : 'Stopped. Nothing was changed.';
}
