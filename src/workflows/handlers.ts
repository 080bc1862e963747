// What an instance's workflow does with each message.

import type { BeginRequest } from '../activities/index.js';
import { needsApprovals } from '../model/approvals.js';
import { withdrawal } from '../model/consent.js';
import { changeSettings, describeChange } from '../model/instance-settings.js';
import type { CancelReply, CancelRequest, Request, SetRequest, SignalName } from '../model/messages.js';
import { isScheduled } from '../model/operation-kinds.js';
import type { WorkflowStatus } from '../model/protocol.js';
import { isStored } from '../model/record.js';
import { unknownInstance } from '../model/rules.js';
import { nextStep, statusOf } from '../model/status.js';
import { judgeSuccession } from '../model/succession.js';
import { checkOutEnded, configured } from '../model/transitions.js';
import { checksLastMoment } from './patches.js';
import { store } from './proxies.js';
import type { Turns } from './turns.js';

/** Decides what a state's signal is for. One that may yet be awaited stays in the mailbox. */
export function receiveState(turns: Turns, name: SignalName, payload: unknown): Promise<unknown> {
  const { mailbox, instance } = turns;
  return mailbox.receive(instance, name, payload, (offer) => {
    if (offer.operation !== undefined) {
      if (turns.resultOf(offer.operation)) turns.closeSignalsFor(offer.operation);
    } else if (name === 'newState') {
      turns.queuePush(offer);
    } else if (!turns.current && instance.record.life === 'live') {
      const verdict = judgeSuccession(instance.record.head?.state ?? null, offer);
      if (verdict.kind === 'refuse') mailbox.refuse(offer, verdict.reason);
    }
  });
}

export async function submit(turns: Turns, request: Request, sealed?: true): Promise<{ operation: string }> {
  return { operation: await turns.submit({ ...request, unattended: isScheduled(request.kind), sealed }) };
}

async function claimFor({ instance, current }: Turns, id: string, audit: BeginRequest['audit']): Promise<void> {
  await instance.begin(id, { beside: current !== undefined, audit });
  if (!isStored(instance.record)) throw unknownInstance(instance.name);
  if (!instance.withdrawals.settle(id, 'begun')) throw withdrawal(`The request for ${instance.name}`);
}

export async function set(turns: Turns, { id, settings }: SetRequest): Promise<null> {
  const { instance } = turns;
  const detail = describeChange(instance.record.settings, settings).join(', ');
  await claimFor(turns, id, detail ? { action: 'set', detail } : undefined);
  const changed = changeSettings(instance.record.settings, settings, Date.now());
  if (checksLastMoment()) turns.override(settings);
  await instance.save(configured(changed));
  return null;
}

export async function cancel(
  turns: Turns,
  { id, operation, force, unlessChanging, reason }: CancelRequest,
): Promise<CancelReply> {
  // A sweep stops its own overdue checks that way, and that changes nothing.
  await claimFor(turns, id, unlessChanging ? undefined : { action: 'cancel' });
  const { instance, current } = turns;
  if (operation && turns.queuedIds.includes(operation)) {
    await turns.dequeue(operation);
    return { operation };
  }
  if (current && (operation ?? current.id) === current.id && !(unlessChanging && current.began)) {
    await current.stop(force ? 'kill' : 'stop', reason ?? 'was cancelled');
    return { operation: current.id };
  }
  if (operation !== undefined || !instance.record.checkout) return {};
  await instance.save(checkOutEnded);
  return { checkout: true };
}

/**
 * It leaves alone whatever has begun to take effect. Unlike `cancel` it needs no store to take hold, except where the
 * instance needs approvals.
 */
export async function withdraw(turns: Turns, id: string): Promise<void> {
  const { name, record } = turns.instance;
  if (needsApprovals(record) && !(await store.isWithdrawn({ name, id }).catch(() => false))) return;
  const { instance, current } = turns;
  const { running } = instance.record;
  const over =
    (current?.id === id && current.began) || (running?.id === id && running.supervised) || turns.resultOf(id);
  instance.withdrawals.settle(id, over ? 'begun' : 'withdrawn');
  if (instance.withdrawals.fateOf(id) !== 'withdrawn') return;
  await (current?.id === id ? current.stop('stop', 'was cancelled') : turns.dequeue(id));
}

export function describeStatus({ instance: { record }, current, queuedIds }: Turns): WorkflowStatus {
  return {
    name: record.name,
    status: statusOf(record),
    stateVersion: record.head?.version ?? null,
    operation: current?.id ?? null,
    waitingFor: record.running?.waitingFor ?? null,
    queued: queuedIds,
    pendingPlan: record.pending?.id ?? null,
    nextStep: nextStep(record) ?? null,
  };
}
