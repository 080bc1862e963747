import type { Pulled } from '../activities/index.js';
import { describeListing, type PlanRef, type Supervised } from '../model/record.js';
import { appliedUnrefreshed, checksSeen, destroyed, fullyApplied, interrupted } from '../model/transitions.js';
import { failureOf } from './failures.js';
import { now } from './instance.js';
import { confirm } from './last-moment.js';
import type { Conclusion, Operation } from './operation.js';

/** A crash that repeats is not going to pass by itself. */
const MOST_ROUNDS = 5;

/** Destroying an empty state needs no engine. */
export async function clearEmpty(op: Operation): Promise<Conclusion> {
  if (op.request.preview) return {};
  await confirm(op);
  op.instance.change(destroyed);
  return {};
}

/** The outcome of an apply or destroy whose engine ended in good order. */
export function concludeApply(op: Operation, plan: PlanRef, pulled: Pulled): Conclusion {
  if (pulled.end !== 'succeeded') {
    if (pulled.end === 'cancelled') op.noteCancelled();
    // What failed before the stop has its reason only in the engine's own words.
    const stopped = op.stopFailure();
    return {
      outcome: 'failed',
      plan,
      error: stopped ? { ...stopped, detail: pulled.failure?.detail } : pulled.failure,
    };
  }
  if (plan.destroy) op.instance.change(destroyed);
  else if (!plan.partial) op.instance.change(plan.unrefreshed ? appliedUnrefreshed : fullyApplied(now()));
  op.instance.change(checksSeen(pulled.failingChecks));
  return { plan, partial: plan.partial, failingChecks: pulled.failingChecks ?? undefined };
}

/** Why a run that crashed must wait for a person, if it must. */
export function reasonToWait(op: Operation, pulled: Pulled, round: number): string | undefined {
  if (pulled.faulty) return pulled.cause;
  if (op.stopped || pulled.stopRequested) return `it ${op.stopped?.why ?? 'was cancelled'}, and its engine was killed`;
  if (round > MOST_ROUNDS) return `it was cut off ${round} times in a row, last because ${pulled.cause}`;
  if (pulled.needsDecision && op.instance.record.settings.onDoubt !== 'retry') return pulled.cause;
  return undefined;
}

/** Leaves the instance to `recover`. `why` is a reason, or the error that kept it from planning again. */
export function interrupt(
  op: Operation,
  run: Supervised,
  pulled: Pulled,
  why: string | { error: unknown },
): Conclusion {
  const { instance } = op;
  const { doubt } = pulled;
  const failure = typeof why === 'string' ? pulled.failure : failureOf(why.error);
  // A forced stop that leaves nothing to decide is only a cancel.
  if (op.stopped && !pulled.needsDecision && !pulled.faulty) op.throwIfStopped();

  const reason =
    typeof why === 'string'
      ? why
      : `${pulled.end === 'crashed' ? pulled.cause : 'actions remain to be invoked'}, and it could not plan again: ${failure?.message}`;
  instance.change(interrupted({ ...run, at: now(), reason, doubt }));
  const inDoubt = doubt.count > 0 ? `In doubt: ${describeListing(doubt)}.` : 'Nothing is in doubt.';
  const message =
    `The ${run.plan.destroy ? 'destroy' : 'apply'} of ${instance.name} was interrupted: ${reason.replace(/\.$/, '')}. ` +
    `${pulled.signal ? 'The state that it reached is saved. ' : ''}${inDoubt} Run \`tempeh recover ${instance.name}\`.`;
  return { outcome: 'failed', plan: run.plan, error: { code: 'interrupted', message, detail: failure?.detail } };
}
