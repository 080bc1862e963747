import type { Pulled } from '../activities/index.js';
import type { Failure } from '../model/messages.js';
import { describeListing, type PlanRef, type Supervised } from '../model/record.js';
import { failureOf } from './failures.js';
import { now } from './instance.js';
import { confirm } from './last-moment.js';
import type { Outcome } from './module-lifecycle.js';
import type { Operation } from './operation.js';

/** A crash that repeats is not going to pass by itself. */
const MOST_ROUNDS = 5;

const DESTROYED = { life: 'destroyed', drift: undefined, check: undefined, heals: undefined } as const;

function markDestroyed({ instance }: Operation): void {
  const settings = { ...instance.record.settings, expiry: undefined };
  instance.change({ ...DESTROYED, settings, failure: undefined, pending: undefined });
}

/** Destroying an empty state needs no engine. */
export async function clearEmpty(op: Operation): Promise<Outcome> {
  if (op.request.preview) return {};
  await confirm(op);
  markDestroyed(op);
  return {};
}

/** The outcome of an apply or destroy whose engine ended in good order. */
export function concludeApply(op: Operation, plan: PlanRef, pulled: Pulled): Outcome {
  const { instance } = op;
  if (pulled.end !== 'succeeded') {
    if (pulled.end === 'cancelled') op.stopped ??= { how: 'stop', why: 'was cancelled' };
    // What failed before the stop has its reason only in the engine's own words.
    const stopped = op.stopFailure();
    return {
      outcome: 'failed',
      plan,
      error: stopped ? { ...stopped, detail: pulled.failure?.detail } : pulled.failure,
    };
  }
  if (plan.destroy) markDestroyed(op);
  else if (!plan.partial) {
    // Its plan refreshed everything, which counts as a good check.
    const check = { at: now(), lastGoodAt: now() };
    instance.change({ life: instance.record.head ? 'live' : 'new', failure: undefined, drift: undefined, check });
  }
  return { plan, partial: plan.partial };
}

/** Why a run that crashed must wait for a person, if it must. */
export function mayCarryOn(op: Operation, pulled: Pulled, round: number): string | undefined {
  if (pulled.faulty) return pulled.cause;
  if (op.stopped || pulled.stopRequested) return `it ${op.stopped?.why ?? 'was cancelled'}, and its engine was killed`;
  if (round > MOST_ROUNDS) return `it was cut off ${round} times in a row, last because ${pulled.cause}`;
  if (pulled.needsDecision && op.instance.record.settings.onDoubt !== 'retry') return pulled.cause;
  return undefined;
}

/** Leaves the instance to `recover`. `why` is a reason, or the error that kept it from planning again. */
export function interrupt(op: Operation, run: Supervised, pulled: Pulled, why: string | { error: unknown }): Outcome {
  const { instance } = op;
  const { doubt } = pulled;
  const failure = typeof why === 'string' ? pulled.failure : failureOf(why.error);
  // A forced stop that leaves nothing to decide is only a cancel.
  if (op.stopped && !pulled.needsDecision && !pulled.faulty) op.throwIfStopped();

  const reason =
    typeof why === 'string'
      ? why
      : `${pulled.end === 'crashed' ? pulled.cause : 'actions remain to be invoked'}, and it could not plan again: ${failure?.message}`;
  const version = instance.record.head?.version ?? 0;
  instance.change({ interruption: { ...run, at: now(), reason, doubt, version } });
  const inDoubt = doubt.count > 0 ? `In doubt: ${describeListing(doubt)}.` : 'Nothing is in doubt.';
  const message =
    `The ${run.plan.destroy ? 'destroy' : 'apply'} of ${instance.name} was interrupted: ${reason.replace(/\.$/, '')}. ` +
    `${pulled.signal ? 'The state that it reached is saved. ' : ''}${inDoubt} Run \`tempeh recover ${instance.name}\`.`;
  return { outcome: 'failed', plan: run.plan, error: { code: 'interrupted', message, detail: failure?.detail } };
}

/** Ends an interruption without carrying on, so that the spec can be changed or the instance destroyed. */
export function dismiss(op: Operation): Outcome {
  const message = 'Its last apply or destroy was interrupted, and never finished.';
  const { unsettled } = op.instance.record;
  op.instance.change({
    unsettled: unsettled && { ...unsettled, dismissed: true },
    interruption: undefined,
    pending: undefined,
    failure: { operation: op.id, at: now(), message },
  });
  return {};
}

/** A plan that fails has changed nothing, so it leaves the status alone unless nobody saw it fail. */
export function noteFailure(op: Operation, { code, message }: Failure): void {
  const { instance, request } = op;
  if (code === 'interrupted') return;
  const scheduled = request.kind === 'check';
  // A refresh that its caller stopped or got wrong says nothing about the instance.
  const callersFault = ['cancelled', 'refused'].includes(code) || (code === 'invalid-input' && request.input);
  if (op.began || (request.unattended && !scheduled)) {
    instance.change({ failure: { operation: op.id, at: now(), message }, lastOperation: op.id });
  } else if (scheduled || (request.kind === 'refresh' && !callersFault)) {
    instance.change({ check: { ...instance.record.check, at: now(), error: message }, lastOperation: op.id });
  }
}
