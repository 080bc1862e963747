import { judgeSuccession } from '../model/succession.js';
import { checkOutEnded } from '../model/transitions.js';
import { commit } from './commit.js';
import type { Conclusion, Operation } from './operation.js';
import { refusal } from './state-signals.js';

/** Commits a `newState` that no operation awaited: a person's check-in. */
export async function checkIn(op: Operation): Promise<Conclusion> {
  const offer = op.mailbox.offer(op.id);
  if (!offer) return { outcome: 'skipped', reason: 'its signal was answered already' };
  const verdict = judgeSuccession(op.base, offer);
  if (verdict.kind === 'refuse' || (verdict.kind === 'accept' && !offer.state)) {
    const reason = verdict.kind === 'refuse' ? verdict.reason : 'a state cannot be taken away; use destroy or forget';
    op.mailbox.refuse(offer, reason);
    throw refusal(op.instance.name, reason);
  }
  op.startFrom(op.base, verdict.kind === 'accept' && verdict.forced);
  await commit(op, offer, { cause: 'push' });
  op.instance.change(checkOutEnded);
  return {};
}
