import type { WorkerTuner } from '@temporalio/worker';
import type { Host } from '../activities/host.js';

/**
 * Lets a worker poll its pool only while its host has room. A chain then waits in Temporal, where priority
 * applies and any other host can take it, rather than on a host that is busy.
 */
export function whileHostHasRoom(host: Host): WorkerTuner {
  let polls = 0;
  const hasRoom = () => host.busy + polls < host.options.capacity;
  const unused = { type: 'fixed-size', numSlots: 2 } as const;
  return {
    workflowTaskSlotSupplier: unused,
    localActivityTaskSlotSupplier: unused,
    nexusTaskSlotSupplier: unused,
    activityTaskSlotSupplier: {
      type: 'custom',
      async reserveSlot(_context, signal) {
        while (!hasRoom()) await host.until(hasRoom, signal);
        polls += 1;
        return {};
      },
      tryReserveSlot: () => null,
      markSlotUsed: () => undefined,
      releaseSlot() {
        polls -= 1;
        host.wake();
      },
    },
  };
}
