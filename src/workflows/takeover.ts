// How a workflow takes an instance over from the store, and how it lets go once the store has moved on without it.

import { allHandlersFinished, condition, patched, workflowInfo } from '@temporalio/workflow';
import type { InstanceRecord } from '../model/record.js';
import { overtaken } from './instance.js';
import { books } from './proxies.js';
import type { Turns } from './turns.js';

const hasWork = ({ queue, signals }: Turns, { settings }: InstanceRecord): boolean =>
  queue.length + signals.mailbox.offers.length > 0 || settings.expiry !== undefined;

/**
 * Deals with the operation that a record from the store has running, which this run did not start. `gaveWay` says that
 * nobody asked for this run: the one before it was overtaken.
 */
export async function takeUp(turns: Turns, gaveWay: boolean): Promise<void> {
  const { instance, queue } = turns;
  const { running, writer } = instance.record;
  const own = queue.find(({ id }) => id === running?.id);
  if (running?.supervised) {
    const { id, kind, by } = running;
    turns.queue = [own ?? { id, kind, by }, ...queue.filter((request) => request !== own)];
  } else if (
    running &&
    gaveWay &&
    writer !== workflowInfo().firstExecutionRunId &&
    !hasWork(turns, instance.record) &&
    patched('give-way-again')
  ) {
    // The other Temporal began this while the last run was giving way.
    instance.overtaken = true;
  } else if (running && !own) {
    const message = 'Temporal was lost, or another took over, before any change began. Run it again.';
    await turns.finish(running, { outcome: 'failed', error: { code: 'unavailable', message } }, { running: undefined });
  } else await instance.unlessOvertaken(instance.save({ running: undefined }));
}

/**
 * Answers the operations that were overtaken, and says whether to start afresh from the store. That would cut off what
 * another Temporal has running, so a workflow with nothing of its own to do ends instead.
 */
export async function giveWay(turns: Turns): Promise<'end' | 'continue'> {
  const { name } = turns.instance;
  const { record } = await books.loadRecord(name);
  const { running, writer } = record;
  const { code, message } = overtaken(name);
  // The one that the store has running gets its result from whoever takes it up.
  for (const reached of turns.unsaved.filter(({ id }) => id !== running?.id)) {
    const { id, kind, changed, error } = reached;
    // A state version stands, whoever has the record. All else that it reached was in the record.
    const result =
      changed && !error ? reached : { id, kind, changed, outcome: 'failed' as const, error: { code, message } };
    await books.saveRecord({ name, record: undefined, links: [], result });
  }
  await condition(allHandlersFinished);
  const ours = writer === workflowInfo().firstExecutionRunId || turns.unsaved.some(({ id }) => id === running?.id);
  return running && !ours && !hasWork(turns, record) ? 'end' : 'continue';
}
