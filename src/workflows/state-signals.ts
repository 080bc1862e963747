// How an operation awaits the `oldState` and `newState` signals.

import { condition } from '@temporalio/workflow';
import { ownStateRefusal } from '../model/approvals.js';
import { formatDuration } from '../model/duration.js';
import { TempehError } from '../model/errors.js';
import { traitsOf } from '../model/operation-kinds.js';
import { judgeSuccession } from '../model/succession.js';
import type { Offered } from './mailbox.js';
import type { Operation } from './operation.js';
import { checksLastMoment } from './patches.js';
import { store } from './proxies.js';

const OLD_STATE_SECONDS = 60;

/** Sets the state that the operation starts from. It waits unless the store's state will do, or `must` is set. */
export async function awaitOldState(op: Operation, must?: 'must come'): Promise<void> {
  const { request, instance, mailbox } = op;
  const { name, head, life } = instance.record;
  // An adoption starts afresh where nothing is managed any more.
  const afresh = traitsOf(request.kind).needs === 'no live state' && life !== 'live';
  const current = afresh ? null : (head?.state ?? null);
  const required = must || request.oldState || !head;
  const waitMs = (request.oldStateSeconds ?? OLD_STATE_SECONDS) * 1000;
  const next = () => mailbox.find('oldState', op.id) ?? mailbox.find('oldState', undefined);
  if (!required && !next()) return;

  // The client's signal is on its way as a rule, and not worth a write to the store.
  if (!next() && !(await op.unlessStopped(() => condition(() => next() !== undefined, Math.min(waitMs, 500))))) {
    await op.report({ waitingFor: 'the oldState signal' });
    await op.unlessStopped(() => condition(() => next() !== undefined, waitMs));
    await op.report({ waitingFor: undefined });
  }
  const offer = next();
  if (!offer) {
    throw new TempehError(
      'refused',
      `No oldState signal came for ${name} within ${formatDuration(waitMs)}, and silence never means an ` +
        'empty state. Send the state to start from, or {"empty": true}, and submit the operation again.',
    );
  }
  const verdict = judgeSuccession(current, offer);
  if (verdict.kind === 'refuse') {
    mailbox.refuse(offer, verdict.reason);
    // Two callers may both have set out to create the instance. The second goes on from the first's state.
    if (!required) return;
    throw refusal(name, verdict.reason);
  }
  if (verdict.kind === 'accept' && op.wasGuarded && !request.preview) {
    const error = ownStateRefusal(name, request.kind);
    mailbox.refuse(offer, error.message);
    throw error;
  }
  mailbox.accept(offer, verdict.kind === 'accept');
  op.startFrom(verdict.kind === 'same' ? current : offer.state, verdict.kind === 'accept' && verdict.forced);
}

/**
 * Waits, for as long as it takes, for a `newState` that may follow the operation's base.
 * The one that `pullState` sent goes first, so that no stray answer can displace what the engine did.
 */
export async function awaitNewState(op: Operation, sent: string): Promise<Offered> {
  const { mailbox } = op;
  await mailbox.sorted;
  // A person's check-in names no operation, and may stand in for an answer that is overdue.
  let overdue = false;
  const next = () =>
    mailbox.offer(sent) ??
    mailbox.find('newState', op.id) ??
    (overdue ? mailbox.find('newState', undefined) : undefined);
  let waitingFor = 'the newState signal';
  for (;;) {
    if (!next() && !(await condition(() => next() !== undefined, 2000))) {
      await op.report({ waitingFor });
      overdue = true;
      await condition(() => next() !== undefined);
    }
    const offer = next() as Offered;
    const verdict = judgeSuccession(op.base, offer);
    if (verdict.kind === 'refuse') {
      mailbox.refuse(offer, verdict.reason);
      waitingFor = `another newState signal, since one was refused: ${verdict.reason}`;
    } else if (offer.operation === undefined && checksLastMoment() && (await isWithdrawn(op, offer))) {
      mailbox.refuse(offer, 'its sender withdrew it');
    } else {
      op.startFrom(op.base, op.forced || (verdict.kind === 'accept' && verdict.forced));
      return verdict.kind === 'same' ? { ...offer, state: op.base } : offer;
    }
  }
}

/** A check-in that stands in for an answer has no turn of its own in which to pass its gate. */
async function isWithdrawn({ instance }: Operation, { id }: Offered): Promise<boolean> {
  const { withdrawn } = await store.passGate({ name: instance.name, id, ending: false });
  return withdrawn || !instance.withdrawals.settle(id, 'begun');
}

export function refusal(name: string, reason: string): TempehError {
  return new TempehError(
    'refused',
    `The state for ${name} was refused: ${reason}. Start from \`tempeh state pull ${name}\`, or override with --force.`,
  );
}
