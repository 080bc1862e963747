import type { Temporal } from '../client/temporal.js';
import { messageOf } from '../model/errors.js';
import { listRecords } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { Log } from './runtime.js';

/**
 * Starts the workflows that must run with nobody asking, in case Temporal is new: those with an operation under
 * way or an expiry. Any other starts from its record when it is next used.
 */
export async function resumeInstances(temporal: Temporal, store: Store, log: Log): Promise<void> {
  try {
    for (const { name, running, settings } of await listRecords(store)) {
      if (running || settings.expiry) await temporal.resume(name);
    }
  } catch (error) {
    log('warn', 'Instances could not be resumed from the store', { cause: messageOf(error) });
  }
}
