import { CancelledFailure, Context } from '@temporalio/activity';
import { ActivityCancelledError, ActivityNotFoundError } from '@temporalio/client';
import { PLATFORM } from '../engine/providers/package.js';
import { buildOf } from '../model/worker-identity.js';
import { recentWorkers } from '../service/recent-workers.js';
import type { Admission, AdmitRequest } from './contracts.js';
import { explain, heartbeating } from './guard.js';
import type { Host } from './host.js';

/** An admission that took longer has waited, for room or for an engine, and may have been cancelled meanwhile. */
const PROMPT_MS = 1000;
/** Without an answer the chain is kept, and frees itself if nothing follows. */
const ANSWER_MS = 2000;

/**
 * Takes a chain onto this host, once it has room. A saved plan is taken only by a host with its engine, on
 * its platform: elsewhere the lock file gains a checksum, and the engine refuses a plan made with another lock file.
 */
export function admit(host: Host, { pool, engine, ...id }: AdmitRequest): Promise<Admission> {
  const began = performance.now();
  return heartbeating(async (signal) => {
    if (engine) {
      const own = await host.engineOfPending(id.instance, engine.name).catch(explain);
      if (own instanceof Error || own.version !== engine.version || engine.platform !== PLATFORM) {
        const has =
          own instanceof Error ? `no such ${engine.name}: ${own.message}` : `${own.name} ${own.version} on ${PLATFORM}`;
        return { has, others: await hostsWith(pool, buildOf(engine)) };
      }
    }
    await host.open(id, signal);
    if (performance.now() - began > PROMPT_MS && (await isGivenUp())) {
      // Its workflow never learned of this host, and so will not release it.
      await host.close(id.chain);
      throw new CancelledFailure('cancelled');
    }
    return { host: host.options.id };
  });
}

/** Asks Temporal now, since the next heartbeat may be seconds away. */
function isGivenUp(): Promise<boolean> {
  const { client, info } = Context.current();
  return client
    .withDeadline(Date.now() + ANSWER_MS, () => client.activity.heartbeat(info.taskToken))
    .then(
      () => false,
      (error) => error instanceof ActivityCancelledError || error instanceof ActivityNotFoundError,
    );
}

async function hostsWith(pool: string, engine: string): Promise<string[]> {
  const { client, info } = Context.current();
  return (await recentWorkers(client, info.namespace))
    .filter((worker) => worker.pool === pool && worker.engines.includes(engine))
    .map((worker) => worker.host);
}
