import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { errnoOf, TempehError } from '../model/errors.js';
import { printable } from '../model/printable.js';
import type { BlobId } from '../model/spec.js';

/** Under this timeout, half of it would be too little room for a busy host. */
const SHORT_TIMEOUT_MS = 10_000;

/** An error whose long form is encrypted in the store. */
export class DetailedError extends TempehError {
  constructor(
    code: TempehError['code'],
    message: string,
    readonly detail: BlobId | undefined,
  ) {
    super(code, message);
  }
}

/** Tells the workflow to go on without this host. */
export const hostLost = (why: string): ApplicationFailure => ApplicationFailure.retryable(why, 'host-lost');

/** An error as Temporal's history may hold it: with no stack, and no words but Tempeh's own. */
export function toFailure(error: unknown, retryable: (error: TempehError) => boolean): Error {
  if (error instanceof ApplicationFailure || error instanceof CancelledFailure) return error;
  const known = explain(error);
  const details = known instanceof DetailedError && known.detail ? [known.detail] : [];
  const failure = ApplicationFailure.create({
    message: printable(known.message),
    type: known.code,
    nonRetryable: !retryable(known),
    details,
  });
  failure.stack = '';
  return failure;
}

/** Waiting mends it: the store comes back, or this worker is given the key. */
export const mayPass = ({ code }: TempehError): boolean => code === 'unavailable' || code === 'key';

/** Of errors that are not Tempeh's own, only a system error is quoted. Others may hold users' data, as a parser's do. */
export function explain(error: unknown): TempehError {
  if (error instanceof TempehError) return error;
  const { syscall, path, name, stack } = (error ?? {}) as NodeJS.ErrnoException;
  if (syscall) {
    const hint = errnoOf(error) === 'ENOSPC' ? 'Its disk is full. Free some space' : 'Check the worker';
    return new TempehError(
      'unavailable',
      `The worker could not ${syscall} ${path ?? 'a file'} (${errnoOf(error)}). ${hint}, and try again.`,
    );
  }
  const place = /^\s+at (.*)$/m.exec(stack ?? '')?.[1] ?? 'an unknown place';
  return new TempehError('internal', `Tempeh met an unexpected ${name ?? 'error'} at ${place}. Please report it.`);
}

/** Temporal Cloud bills each heartbeat, so they come no more often than their timeout needs. */
function heartbeatInterval(): number {
  const timeoutMs = Context.current().info.heartbeatTimeoutMs || SHORT_TIMEOUT_MS;
  return timeoutMs / (timeoutMs < SHORT_TIMEOUT_MS ? 4 : 2);
}

/**
 * Heartbeats while `work` runs, so an activity that ends soon sends none. The signal aborts on a cancel, a timeout,
 * and the worker's shutdown. A cancel comes only in the reply to a heartbeat, so whatever must stop at once has another
 * way: a chain its `release`, and an apply or a fleet run the store.
 */
export async function heartbeating<T>(
  work: (signal: AbortSignal) => Promise<T>,
  everyMs = heartbeatInterval(),
): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(), everyMs);
  try {
    return await work(context.cancellationSignal);
  } catch (error) {
    if (!context.cancellationSignal.aborted) throw error;
    throw context.cancellationDetails?.cancelRequested
      ? new CancelledFailure('cancelled')
      : hostLost('The worker is stopping.');
  } finally {
    clearInterval(timer);
  }
}

type Activities = Record<string, (...args: never[]) => Promise<unknown>>;

/** Passes each activity's errors through `toFailure`. */
export function guarded<T extends Activities>(activities: T, retryable: (error: TempehError) => boolean): T {
  const guard = ([name, activity]: [string, Activities[string]]) => [
    name,
    (...args: never[]) => activity(...args).catch((error) => Promise.reject(toFailure(error, retryable))),
  ];
  return Object.fromEntries(Object.entries(activities).map(guard)) as T;
}
