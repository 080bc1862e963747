import { TempehError } from '../model/errors.js';
import type { SettingsChange } from '../model/instance-settings.js';
import { checkName } from '../model/names.js';
import { Journal } from '../store/journal.js';
import { claim } from '../store/operations.js';
import { audited } from './audit/record.js';
import { awaitResult, NoWorker, sendUpdate } from './operations.js';
import { requireRecord } from './select.js';
import type { Session } from './session.js';
import type { CancelOptions } from './types.js';

// Requests that take effect at once, without a turn among the instance's operations.

export function cancel(session: Session, name: string, options: CancelOptions) {
  const request = {
    action: 'cancel',
    instance: name,
    detail: options.force ? 'forced' : undefined,
    urgent: true,
  } as const;
  return audited(session, request, (id) => stop(session, name, id, options));
}

async function stop(
  session: Session,
  name: string,
  id: string,
  { force, operationId, unlessChanging }: CancelOptions,
): Promise<{ cancelled: 'operation' | 'check-out' | null }> {
  const { running } = await requireRecord(session.store, name);
  const meant = operationId === undefined ? running?.id : checkName(operationId, 'operation id');
  // A repeated call must not stop what has begun since.
  const operation = (await session.requests.settle('cancel', meant ?? null)) ?? undefined;
  if (meant && !operation) return { cancelled: null };
  // Straight to the supervisor as well, so that an apply stops even with Temporal or its worker gone.
  const journal = running && running.id === operation && !unlessChanging ? running.supervised?.journal : undefined;
  if (journal) await new Journal(session.store, name, journal).requestStop(force ? 'kill' : 'stop');
  // Likewise one that has yet to begin must never do so.
  if (operation && !journal)
    await claim(session.store, name, operation, 'cancel', operation === running?.id ? 'gate' : 'claim');
  const reply = await sendUpdate(session, name, 'cancel', { id, operation, force, unlessChanging }).catch((error) => {
    if (!journal || !(error instanceof TempehError)) throw error;
    const told = `The engine of ${name} was told to stop. Its state is committed once a worker is back.`;
    throw new TempehError(error.code, `${told} ${error instanceof NoWorker ? error.withoutAssurance : error.message}`);
  });
  if (reply?.operation) await awaitResult(session, name, reply.operation);
  return { cancelled: reply?.operation || journal ? 'operation' : reply?.checkout ? 'check-out' : null };
}

export async function releaseCheckOut(session: Session, name: string): Promise<void> {
  await audited(session, { action: 'cancel', instance: name, urgent: true }, (id) =>
    sendUpdate(session, name, 'cancel', { id }),
  );
}

export async function changeSettings(session: Session, name: string, settings: SettingsChange): Promise<void> {
  await audited(session, { action: 'set', instance: name }, async (id) => {
    await requireRecord(session.store, name);
    if (settings.ttlMs) await session.link.requireStanding('--ttl');
    await session.requests.track({ name, id, immediate: true }, () =>
      sendUpdate(session, name, 'set', { id, settings }),
    );
  });
}
