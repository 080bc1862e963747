import { ActivityFailure, ApplicationFailure, TimeoutFailure } from '@temporalio/workflow';
import { type ErrorCode, TempehError } from '../model/errors.js';
import type { Failure } from '../model/messages.js';
import { ReasonedError } from '../model/reasons.js';

/** The type of an activity's failure when its worker is leaving or no longer knows the chain. */
const HOST_LOST = 'host-lost';

export function isHostLost(error: unknown): boolean {
  if (!(error instanceof ActivityFailure)) return false;
  const { cause } = error;
  return cause instanceof TimeoutFailure || (cause instanceof ApplicationFailure && cause.type === HOST_LOST);
}

/** A failure as a result holds it. A fault in the workflow's own code is thrown on, so that its task fails. */
export function failureOf(error: unknown): Failure {
  if (error instanceof ReasonedError) return { code: error.code, message: error.message, reason: error.reason };
  if (error instanceof TempehError) return { code: error.code, message: error.message };
  const cause = error instanceof ActivityFailure ? error.cause : error;
  if (cause instanceof ApplicationFailure && cause.type !== HOST_LOST) {
    const [detail] = cause.details ?? [];
    return { code: cause.type as ErrorCode, message: cause.message, ...(typeof detail === 'string' && { detail }) };
  }
  if (isHostLost(error)) {
    const message = 'Its worker was lost, and no other took over. Run the command again.';
    return { code: 'unavailable', message, reason: 'worker-lost' };
  }
  throw error;
}

/** Any other error in an update handler would hang that update and later queries. */
export function asRejection(error: unknown): ApplicationFailure {
  const { code, message } = failureOf(error);
  return ApplicationFailure.nonRetryable(message, code);
}
