import { ActivityFailure, CancellationScope, proxyActivities, TimeoutFailure } from '@temporalio/workflow';
import type { ChainId, HostActivities, PoolActivities } from '../activities/index.js';
import { TempehError } from '../model/errors.js';
import { DEFAULT_POOL, hostQueue, poolQueue } from '../model/names.js';
import { planPoolOf, poolOf } from '../model/pools.js';
import type { PlanRef } from '../model/record.js';
import { isHostLost } from './failures.js';
import type { Operation } from './operation.js';
import { followerHeartbeat, NO_LIMIT, onHost } from './proxies.js';

/** A chain that kills every host it lands on must not go round for ever. */
const MOST_HOSTS = 5;
/** Temporal's priorities run from 1, the highest, to 5. */
export const PRIORITY = { person: 2, unattended: 4 };

/** Activities that share one workdir, and so one host. */
export interface Chain {
  id: ChainId;
  host: HostActivities;
  /** The same host, for the activities that follow a journal. */
  follower: HostActivities;
  /** The host is of the instance's plan pool, where nothing is applied. */
  onlyPlans: boolean;
}

/**
 * Runs `work` on a host with capacity, and gives the host back. If the host is lost, it starts again on another.
 * So `work` must let no host's loss escape once it has begun a change. `plan` is a saved one that it is to apply.
 */
export async function onSomeHost<T>(op: Operation, work: (chain: Chain) => Promise<T>, plan?: PlanRef): Promise<T> {
  const { leaseMs } = op.instance.worker;
  for (let attempt = 1; ; attempt += 1) {
    const id = { instance: op.instance.name, operation: op.id, chain: op.nextId() };
    let host: string | undefined;
    let lost = false;
    const planPool = plan || op.began ? undefined : planPoolOf(op.instance.record, op.request);
    try {
      op.instance.show('waiting for a worker with capacity');
      host = await op.unlessStopped(() => admit(op, id, plan, planPool));
      op.instance.show(`on worker ${host}`);
      return await work({
        id,
        host: onHost(host, leaseMs),
        follower: onHost(host, leaseMs, followerHeartbeat(leaseMs)),
        onlyPlans: planPool !== undefined,
      });
    } catch (error) {
      lost = isHostLost(error);
      if (!lost || attempt === MOST_HOSTS || (op.request.host && !host)) throw error;
      await op.say('Its worker was lost before any change began. Starting again.');
    } finally {
      if (host) release(op, id, host, lost);
    }
  }
}

/** No result waits for this: a host frees a chain by itself when it hears no more, or when the instance returns. */
function release(op: Operation, id: ChainId, host: string, lost: boolean): void {
  if (lost) return;
  const released = CancellationScope.nonCancellable(() => onHost(host, op.instance.worker.leaseMs).release(id));
  op.releases.push(released.catch(() => undefined));
}

async function admit(
  op: Operation,
  id: ChainId,
  plan: PlanRef | undefined,
  planPool: string | undefined,
): Promise<string> {
  const { request, instance } = op;
  const { leaseMs } = instance.worker;
  // Once it has begun, its own settings are in the record.
  const pool =
    planPool ?? (op.began ? instance.record.settings.pool : poolOf(instance.record, request)) ?? DEFAULT_POOL;
  op.admitTo(planPool ? undefined : pool);
  const from = (taskQueue: string, scheduleToStartTimeout?: number) =>
    proxyActivities<PoolActivities>({
      taskQueue,
      ...(scheduleToStartTimeout && { scheduleToStartTimeout }),
      startToCloseTimeout: NO_LIMIT,
      heartbeatTimeout: followerHeartbeat(leaseMs),
      retry: { maximumAttempts: 1 },
      priority: { priorityKey: request.unattended ? PRIORITY.unattended : PRIORITY.person },
    });
  const need = { ...id, pool, engine: plan?.engine };
  const answer = request.host
    ? await from(hostQueue(request.host), followerHeartbeat(leaseMs)).admit(need)
    : await from(poolQueue(pool)).admit(need);
  if ('host' in answer) return answer.host;

  // Temporal remembers a worker for some minutes after it died, so each is asked in turn.
  for (const other of answer.others) {
    try {
      const second = await from(hostQueue(other), followerHeartbeat(leaseMs)).admit(need);
      if ('host' in second) return second.host;
    } catch (error) {
      if (!(error instanceof ActivityFailure && error.cause instanceof TimeoutFailure)) throw error;
    }
  }
  throw new TempehError(
    'refused',
    `Plan ${plan?.id} of ${instance.name} was made by ${plan?.engine.name} ${plan?.engine.version} on ${plan?.engine.platform}, ` +
      `and no worker has that (one has ${answer.has}). Start such a worker, or plan again with \`tempeh plan ${instance.name}\`.`,
  );
}
