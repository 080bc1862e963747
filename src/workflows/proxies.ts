import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { BookkeepingActivities, HostActivities, SharedActivities } from '../activities/index.js';
import { hostQueue } from '../model/names.js';

/** An operation's own timeout is what ends a slow step. Temporal's only has to be longer. */
export const NO_LIMIT = '3650 days';

/** A longer wait is a timer, so a worker that cannot use the store lets go of the workflow, and can be stopped. */
export const LOCAL_RETRIES = '1 second';

/** Short, repeatable reads and writes of the store. They are tried until the store answers: none may be skipped. */
export const store = proxyLocalActivities<BookkeepingActivities>({
  startToCloseTimeout: '2 minutes',
  retry: { initialInterval: '250 ms', maximumInterval: '10 seconds' },
  localRetryThreshold: LOCAL_RETRIES,
});

/** A follower that dies is replaced at once, whatever the lease: following a journal changes nothing. */
export const followerHeartbeat = (leaseMs: number): number => Math.min(leaseMs, 10_000);

/** Activities that need only the store, so any worker serves, and trying again is safe. */
export function anyWorker(leaseMs: number): SharedActivities {
  return proxyActivities<SharedActivities>({
    startToCloseTimeout: NO_LIMIT,
    heartbeatTimeout: followerHeartbeat(leaseMs),
    retry: { initialInterval: '250 ms', maximumInterval: '5 seconds' },
  });
}

/** The activities of a chain. Each is tried once: its workdir is on that host, and a lost host means a new chain. */
export function onHost(host: string, leaseMs: number, heartbeatTimeout = leaseMs): HostActivities {
  return proxyActivities<HostActivities>({
    taskQueue: hostQueue(host),
    scheduleToStartTimeout: leaseMs,
    startToCloseTimeout: NO_LIMIT,
    heartbeatTimeout,
    retry: { maximumAttempts: 1 },
    // `release` waits for the engine to stop, so a cancel need not.
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}
