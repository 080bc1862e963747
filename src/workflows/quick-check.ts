import { ActivityFailure, isCancellation, proxyActivities } from '@temporalio/workflow';
import type { PoolActivities, QuickRequest } from '../activities/index.js';
import { each } from '../model/each.js';
import { hostQueue, poolQueue } from '../model/names.js';
import type { QuickCheckStart } from '../model/protocol.js';
import { PRIORITY } from './chain.js';
import { NO_LIMIT } from './proxies.js';

/** The quick half of `tempeh check`. It changes nothing, and returns the instances that are clean. */
export async function quickCheck({ sweep, batches, lanes, timeoutMs, host }: QuickCheckStart): Promise<string[]> {
  return (await each(batches, (batch) => checkBatch({ ...batch, sweep, timeoutMs }, host), lanes)).flat();
}

/** Returns those that are clean. If its worker fails or never comes, that is none. */
export async function checkBatch(request: QuickRequest, host?: string): Promise<string[]> {
  const { checkQuickly } = proxyActivities<PoolActivities>({
    summary: request.names.join(', '),
    taskQueue: host ? hostQueue(host) : poolQueue(request.pool),
    scheduleToStartTimeout: request.timeoutMs,
    startToCloseTimeout: NO_LIMIT,
    heartbeatTimeout: '30 seconds',
    retry: { maximumAttempts: 1 },
    priority: { priorityKey: PRIORITY.unattended },
  });
  try {
    return await checkQuickly(request);
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    return [];
  }
}
