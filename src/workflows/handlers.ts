import { ApplicationFailure, defineQuery, defineSignal, defineUpdate, setHandler } from '@temporalio/workflow';
import { withdrawal } from '../model/consent.js';
import { TempehError } from '../model/errors.js';
import { changeSettings } from '../model/instance-settings.js';
import {
  type CancelReply,
  type CancelRequest,
  type Fate,
  type OperationResult,
  parseCancelRequest,
  parseRequest,
  parseSetRequest,
  type Receipt,
  refuseIgnoredFields,
  type SetRequest,
} from '../model/messages.js';
import { isName } from '../model/names.js';
import { isStored } from '../model/record.js';
import { unknownInstance } from '../model/rules.js';
import { nextStep, statusOf } from '../model/status.js';
import { judgeSuccession } from '../model/succession.js';
import { asRejection } from './failures.js';
import { checksLastMoment } from './last-moment.js';
import type { Offered } from './state-signals.js';
import type { Turns } from './turns.js';

/** Sets the workflow's signals, updates and queries. They may arrive before its record is loaded. */
export function listen(opening: Promise<Turns>): void {
  let open: Turns | undefined;
  const opened = opening.then((turns) => {
    open = turns;
    return turns;
  });
  // The workflow itself reports a record that cannot be loaded.
  const openedIfEver = opened.catch(() => undefined);

  for (const name of ['oldState', 'newState'] as const) {
    setHandler(defineSignal<[unknown]>(name), async (payload) => {
      const turns = await openedIfEver;
      await turns?.signals.receive(name, payload, (offer) => route(turns, offer));
    });
  }

  function update<T extends { storeId?: string | undefined }>(
    name: string,
    parse: (value: unknown) => T,
    handle: (turns: Turns, request: T) => Promise<unknown>,
    validate: (request: T) => void = () => undefined,
  ): void {
    const handler = async (value: unknown) => {
      try {
        const [request, turns] = [parse(value), await opened];
        checkStore(turns, request.storeId);
        return await handle(turns, request);
      } catch (error) {
        // Not one of the error codes, so the client sends it again, and the next run takes it.
        if (open?.instance.overtaken && !open.current)
          throw ApplicationFailure.retryable('Send it again.', 'Overtaken');
        throw asRejection(error);
      }
    };
    const validator = (value: unknown) => {
      try {
        validate(parse(value));
      } catch (error) {
        throw asRejection(error);
      }
    };
    setHandler(defineUpdate<unknown, [unknown]>(name), handler, { validator });
  }
  update(
    'submit',
    parseRequest,
    async (turns, request) => ({
      operation: await turns.submit({ ...request, unattended: request.kind === 'check' }),
    }),
    refuseIgnoredFields,
  );
  update('set', parseSetRequest, set);
  update('cancel', parseCancelRequest, cancel);

  setHandler(defineSignal<[unknown]>('withdraw'), async (id) => {
    const turns = await openedIfEver;
    if (turns && isName(id)) await withdraw(turns, id);
  });
  setHandler(defineQuery<Fate | null, [string]>('fate'), (id) => open?.instance.withdrawals.fateOf(id) ?? null);
  setHandler(defineQuery('record'), () => (open && !open.instance.overtaken ? open.instance.saved : null));
  setHandler(defineQuery<Receipt[]>('receipts'), () => open?.signals.mailbox.receipts ?? []);
  setHandler(defineQuery<OperationResult | null, [string]>('result'), (id) => {
    return open?.results.find((result) => result.id === id) ?? null;
  });
  setHandler(defineQuery('status'), () => {
    if (!open) return null;
    const { record } = open.instance;
    return {
      name: record.name,
      status: statusOf(record),
      stateVersion: record.head?.version ?? null,
      operation: open.current?.id ?? null,
      waitingFor: record.running?.waitingFor ?? null,
      queued: open.queue.map(({ id }) => id),
      pendingPlan: record.pending?.id ?? null,
      nextStep: nextStep(record) ?? null,
    };
  });
}

/** Decides what a new signal is for. One that may yet be awaited stays in the mailbox. */
function route(turns: Turns, offer: Offered): void {
  const { signals, instance } = turns;
  if (offer.operation !== undefined) {
    if (!turns.results.some(({ id }) => id === offer.operation)) return;
    for (const late of signals.closeFor(offer.operation, instance.record)) turns.push(late);
  } else if (offer.signal === 'newState') {
    turns.push(offer);
  } else if (!turns.current && instance.record.life === 'live') {
    const verdict = judgeSuccession(instance.record.head?.state ?? null, offer);
    if (verdict.kind === 'refuse') signals.refuse(offer, verdict.reason);
  }
}

function checkStore({ instance }: Turns, storeId: string | undefined): void {
  if (storeId === undefined || storeId === instance.record.storeId) return;
  throw new TempehError(
    'refused',
    `This Temporal namespace runs ${instance.name} on another store (${instance.record.storeId}) than yours ` +
      `(${storeId}). Set TEMPEH_STORE and TEMPEH_KEY as its workers have them, or use another namespace.`,
  );
}

async function claimFor({ instance, current }: Turns, id: string): Promise<void> {
  await instance.begin(id, { beside: current !== undefined });
  if (!isStored(instance.record)) throw unknownInstance(instance.name);
  if (!instance.withdrawals.settle(id, 'begun')) throw withdrawal(instance.name, 'request');
}

async function set(turns: Turns, { id, settings }: SetRequest): Promise<null> {
  await claimFor(turns, id);
  const { instance } = turns;
  const changed = changeSettings(instance.record.settings, settings, Date.now());
  if (checksLastMoment()) turns.override(settings);
  await instance.save({ settings: changed });
  return null;
}

async function cancel(
  turns: Turns,
  { id, operation, force, unlessChanging, reason }: CancelRequest,
): Promise<CancelReply> {
  await claimFor(turns, id);
  const { instance, current } = turns;
  if (turns.queue.some((request) => request.id === operation)) {
    await turns.dequeue(operation);
    return { operation };
  }
  if (current && (operation ?? current.id) === current.id && !(unlessChanging && current.began)) {
    await current.stop(force ? 'kill' : 'stop', reason ?? 'was cancelled');
    return { operation: current.id };
  }
  if (operation !== undefined || !instance.record.checkout) return {};
  await instance.save({ checkout: undefined });
  return { checkout: true };
}

/** It needs no store to take hold, unlike `cancel`, and leaves alone whatever has begun to take effect. */
async function withdraw(turns: Turns, id: string): Promise<void> {
  const { instance, current, results } = turns;
  const { running } = instance.record;
  const over =
    (current?.id === id && current.began) ||
    (running?.id === id && running.supervised) ||
    results.some((result) => result.id === id);
  instance.withdrawals.settle(id, over ? 'begun' : 'withdrawn');
  if (instance.withdrawals.fateOf(id) !== 'withdrawn') return;
  await (current?.id === id ? current.stop('stop', 'was cancelled') : turns.dequeue(id));
}
