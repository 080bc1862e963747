import type { Client } from '@temporalio/client';
import { TASK_QUEUE } from '../model/names.js';
import { parseIdentity, type WorkerIdentity } from '../model/worker-identity.js';

/** Temporal's `TaskQueueType` and `DescribeTaskQueueMode`. */
const [ACTIVITY, ENHANCED] = [2, 1];

/**
 * The workers that have polled lately, the latest first. A plain description covers only a queue's first partition.
 * An enhanced one covers all, but is cached for some seconds and not offered by every server. So both are asked for.
 */
export async function recentWorkers({ workflowService }: Client, namespace: string): Promise<WorkerIdentity[]> {
  const queue = { namespace, taskQueue: { name: TASK_QUEUE } };
  const [first, all] = await Promise.all([
    workflowService.describeTaskQueue({ ...queue, taskQueueType: ACTIVITY }),
    workflowService
      .describeTaskQueue({ ...queue, apiMode: ENHANCED, taskQueueTypes: [ACTIVITY], reportPollers: true })
      .catch(() => undefined),
  ]);
  const others = Object.values(all?.versionsInfo ?? {}).flatMap(
    ({ typesInfo }) => typesInfo?.[ACTIVITY]?.pollers ?? [],
  );
  const pollers = [...first.pollers, ...others].sort(
    (a, b) => Number(b.lastAccessTime?.seconds) - Number(a.lastAccessTime?.seconds),
  );
  return [...new Set(pollers.map(({ identity }) => identity ?? ''))].flatMap(
    (identity) => parseIdentity(identity) ?? [],
  );
}
