import { judgeSuccession } from '../model/succession.js';
import { commit } from './commit.js';
import { now } from './instance.js';
import type { Outcome } from './module-lifecycle.js';
import type { Operation } from './operation.js';
import { refusal } from './state-signals.js';

/** Commits a `newState` that no operation awaited: a person's check-in. */
export async function pushState(op: Operation): Promise<Outcome> {
  const offer = op.signals.offer(op.id);
  if (!offer) return { outcome: 'skipped', reason: 'its signal was answered already' };
  const verdict = judgeSuccession(op.base, offer);
  if (verdict.kind === 'refuse' || (verdict.kind === 'accept' && !offer.state)) {
    const reason = verdict.kind === 'refuse' ? verdict.reason : 'a state cannot be taken away; use destroy or forget';
    op.signals.refuse(offer, reason);
    throw refusal(op.instance.name, reason);
  }
  op.forced = verdict.kind === 'accept' && verdict.forced;
  await commit(op, offer, { why: 'push' });
  op.instance.change({ checkout: undefined });
  return {};
}

export function rejectPlan(op: Operation): Outcome {
  op.instance.change({ pending: undefined });
  return {};
}

export function checkOut(op: Operation): Outcome {
  op.instance.change({ checkout: { by: op.request.by, at: now() } });
  return {};
}

export function forget({ instance }: Operation): Outcome {
  const gone = {
    pending: undefined,
    checkout: undefined,
    interruption: undefined,
    unsettled: undefined,
    failure: undefined,
  };
  const settings = { ...instance.record.settings, expiry: undefined };
  instance.change({ ...gone, life: 'forgotten', drift: undefined, check: undefined, settings });
  return {};
}
