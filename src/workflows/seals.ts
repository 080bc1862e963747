// A module's code can reach Temporal. So an instance that needs approvals believes only what was sealed in the store.

import { workflowInfo } from '@temporalio/workflow';
import { TempehError } from '../model/errors.js';
import type { SealedMessage, SealFault } from '../model/messages.js';
import type { ManagedInstance } from './instance.js';
import { store } from './proxies.js';

const FAULTS: Record<SealFault, string> = {
  unsealed: 'was not sealed for it',
  altered: 'differs from what was sealed',
  used: 'has been used already',
};

export function notSealed(name: string, fault: SealFault = 'unsealed'): TempehError {
  return new TempehError(
    'refused',
    `${name} needs approvals, so it acts only on requests and states that Tempeh has sealed in the store, and this one ` +
      `${FAULTS[fault]}. Ask again, with the tempeh command or the library.`,
  );
}

/** Throws unless the message is sealed and unused. `key` tells it from the others that this run of the workflow gets. */
export async function useSeal(
  { name, record }: ManagedInstance,
  message: Omit<SealedMessage, 'instance'>,
  key: string,
): Promise<true> {
  const delivery = `${workflowInfo().runId} ${key}`;
  const fault = await store.useSeal({ message: { ...message, instance: name }, storeId: record.storeId, delivery });
  if (fault) throw notSealed(name, fault);
  return true;
}

/** Whether the run before this one wrote its argument. Temporal also continues a workflow to retry it, or by a cron. */
export function isContinuation(): boolean {
  const { continuedFromExecutionRunId, attempt, cronSchedule } = workflowInfo();
  return Boolean(continuedFromExecutionRunId) && attempt === 1 && !cronSchedule;
}
