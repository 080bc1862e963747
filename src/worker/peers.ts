import { randomUUID } from 'node:crypto';
import { TempehError } from '../model/errors.js';
import { TASK_QUEUE } from '../model/names.js';
import type { Temporal } from '../service/temporal.js';
import type { Store } from '../store/store.js';

const ANSWER_MS = 3000;

interface PeersStore {
  id: string;
  location: string;
}

/** The store of whichever worker answers first, or nothing if none does. */
export function askPeers({ client }: Temporal): Promise<PeersStore | undefined> {
  const options = {
    taskQueue: TASK_QUEUE,
    workflowId: `tempeh-which-store/${randomUUID()}`,
    workflowExecutionTimeout: ANSWER_MS,
  };
  return client
    .withDeadline(Date.now() + 2 * ANSWER_MS, () => client.workflow.execute('whichStore', options))
    .catch(() => undefined);
}

export function otherStore({ target }: Temporal, store: Store, theirs: PeersStore): TempehError {
  return new TempehError(
    'refused',
    `The workers of the namespace ${target.namespace} use another store: ${theirs.location} (${theirs.id}), and not ` +
      `${store.location} (${store.id}). Correct TEMPEH_STORE on whichever side is wrong, or use another namespace.`,
  );
}

/** Temporal still lists workers that have died, so one with another store is asked before it is believed. */
export async function requireSameStore(temporal: Temporal, store: Store): Promise<void> {
  if ((await temporal.workers()).every(({ storeId }) => storeId === store.id)) return;
  const theirs = await askPeers(temporal);
  if (theirs && theirs.id !== store.id) throw otherStore(temporal, store, theirs);
}
