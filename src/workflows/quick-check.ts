import { ActivityFailure, isCancellation, proxyActivities, TimeoutFailure } from '@temporalio/workflow';
import type { PoolActivities, QuickRequest } from '../activities/index.js';
import { each } from '../model/each.js';
import { hostQueue, poolQueue } from '../model/names.js';
import type { QuickCheckStart } from '../model/protocol.js';
import { PRIORITY } from './chain.js';
import { NO_LIMIT } from './proxies.js';

/** The quick half of `tempeh check`. It changes nothing, and returns the instances that are clean. */
export async function quickCheck({ sweep, batches, lanes, timeoutMs, host }: QuickCheckStart): Promise<string[]> {
  const checkBatch = batchChecker(host);
  return (await each(batches, (batch) => checkBatch({ ...batch, sweep, timeoutMs }), lanes)).flat();
}

/** Gives a function that returns those of a batch that are clean. If its worker fails or never comes, that is none. */
export function batchChecker(host?: string): (request: QuickRequest) => Promise<string[]> {
  /** Each further batch of these would wait as long. */
  const unserved = new Set<string>();
  return async (request) => {
    try {
      return unserved.has(request.pool) ? [] : await onPool(request, host).checkQuickly(request);
    } catch (error) {
      if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
      if (error.cause instanceof TimeoutFailure && error.cause.timeoutType === 'SCHEDULE_TO_START')
        unserved.add(request.pool);
      return [];
    }
  };
}

function onPool(request: QuickRequest, host: string | undefined): PoolActivities {
  return proxyActivities<PoolActivities>({
    summary: request.names.join(', '),
    taskQueue: host ? hostQueue(host) : poolQueue(request.pool),
    scheduleToStartTimeout: request.timeoutMs,
    startToCloseTimeout: NO_LIMIT,
    heartbeatTimeout: '30 seconds',
    retry: { maximumAttempts: 1 },
    priority: { priorityKey: PRIORITY.unattended },
  });
}
