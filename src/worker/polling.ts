import { Worker, type WorkerOptions } from '@temporalio/worker';

/** One Temporal worker, polling one task queue. */
export interface Polling {
  /** Settles when it has stopped, and rejects if it failed. */
  done: Promise<void>;
  stop(): Promise<void>;
}

export async function poll(options: WorkerOptions, leaseMs: number): Promise<Polling> {
  const worker = await Worker.create({
    // Activities pace their own heartbeats. By default Temporal would hold each back until its timeout is near.
    maxHeartbeatThrottleInterval: Math.min(1000, leaseMs / 4),
    ...options,
  });
  const done = worker.run();
  done.catch(() => undefined);
  return {
    done,
    async stop() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await done.catch(() => undefined);
    },
  };
}
