// How a workflow takes an instance over from the store, and how it lets go once the store has moved on without it.

import { allHandlersFinished, condition, workflowInfo } from '@temporalio/workflow';
import type { OperationResult, Request } from '../model/messages.js';
import type { InstanceRecord, Running } from '../model/record.js';
import type { RequestQueue } from '../model/request-queue.js';
import { idle } from '../model/transitions.js';
import { type ManagedInstance, overtaken } from './instance.js';
import type { Mailbox } from './mailbox.js';
import { givesWayAgain } from './patches.js';
import { store } from './proxies.js';

/** An instance, and all that waits for it in this workflow. */
interface Work {
  instance: ManagedInstance;
  queue: RequestQueue;
  mailbox: Mailbox;
}

const hasWork = ({ queue, mailbox }: Work, { settings }: InstanceRecord): boolean =>
  queue.waiting.length + mailbox.mail.offers.length > 0 || settings.expiry !== undefined;

/**
 * Deals with the operation that a record from the store has running, which this run did not start. `gaveWay` says that
 * nobody asked for this run: the one before it was overtaken. Returns an operation that must be told that it failed.
 */
export async function takeUp(work: Work, gaveWay: boolean): Promise<Running | undefined> {
  const { instance, queue } = work;
  const { running, writer } = instance.record;
  const own = queue.find(running?.id);
  const isRivals = running && gaveWay && writer !== workflowInfo().firstExecutionRunId;
  if (running?.supervised) {
    const { id, kind, by } = running;
    queue.addFirst(own ?? ({ id, kind, by } as Request));
  } else if (isRivals && !hasWork(work, instance.record) && givesWayAgain()) {
    // The other Temporal began this while the last run was giving way.
    instance.overtaken = true;
  } else if (running && !own) return running;
  else await instance.unlessOvertaken(instance.save(idle));
  return undefined;
}

/**
 * Answers the operations that were overtaken, and says whether to start afresh from the store. That would cut off what
 * another Temporal has running, so a workflow with nothing of its own to do ends instead.
 */
export async function giveWay(work: Work, unsaved: OperationResult[]): Promise<'end' | 'continue'> {
  const { name } = work.instance;
  const { record } = await store.loadRecord(name);
  const { running, writer } = record;
  const { code, message } = overtaken(name);
  // The one that the store has running gets its result from whoever takes it up.
  for (const reached of unsaved.filter(({ id }) => id !== running?.id)) {
    const { id, kind, asked, changed, error } = reached;
    // A state version stands, whoever has the record. All else that it reached was in the record.
    const result =
      changed && !error ? reached : { id, kind, asked, changed, outcome: 'failed' as const, error: { code, message } };
    await store.saveRecord({ name, record: undefined, links: [], result });
  }
  await condition(allHandlersFinished);
  const ours = writer === workflowInfo().firstExecutionRunId || unsaved.some(({ id }) => id === running?.id);
  return running && !ours && !hasWork(work, record) ? 'end' : 'continue';
}
