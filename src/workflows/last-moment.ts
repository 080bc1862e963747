import { holdOn, lapseOf } from '../model/consent.js';
import { traitsOf } from '../model/operation-kinds.js';
import { ReasonedError } from '../model/reasons.js';
import type { PlanRef } from '../model/record.js';
import type { Operation } from './operation.js';
import { checksLastMoment } from './patches.js';
import { store } from './proxies.js';

/**
 * The one check between an operation and any effect. It throws if its consent has lapsed or a guard forbids it, and
 * returns why `plan` must wait for an approval, if it must. Its caller must take effect without awaiting anything else.
 */
export async function confirm(op: Operation, plan?: PlanRef): Promise<string | undefined> {
  if (!checksLastMoment()) return undefined;
  const { instance, request, id } = op;
  const ending = plan?.destroy ?? traitsOf(request.kind).ends === 'destroying';
  const standing = await store.passGate({ name: instance.name, id, ending, run: request.run });
  op.throwIfStopped();

  const { record } = instance;
  const { consent, began, retrying, pool } = op;
  const current = plan && op.withCurrentSettings(plan);
  const withdrawn = standing.withdrawn || !instance.withdrawals.settle(id, 'begun');
  const lapse = lapseOf({
    ...standing,
    withdrawn,
    record,
    request,
    consent,
    plan: current,
    began,
    retrying,
    pool,
    now: Date.now(),
  });
  if (lapse) throw new ReasonedError(lapse.code, lapse.message, 'lapsed');
  return current && holdOn(record, current, consent);
}
