import type { PlanRequest, Refreshed } from '../activities/index.js';
import { describeListing } from '../model/record.js';
import { paceHealing } from '../model/rules.js';
import type { StateRef } from '../model/succession.js';
import { now } from './instance.js';
import type { Outcome } from './module-lifecycle.js';
import type { Operation } from './operation.js';

/** Records a good check. `found` is absent for an empty state, and `before` is the state that it started from. */
export function noteDrift(op: Operation, found: Refreshed | undefined, before?: StateRef): Outcome {
  const { drift: earlier, check, pending } = op.instance.record;
  const drift = found?.drift && before && { since: now(), applied: before, ...earlier, ...found.drift };
  // A targeted refresh has not looked at everything, so it vouches for nothing.
  op.instance.change({ drift, check: found?.partial ? check : { at: now(), lastGoodAt: now() } });
  // A plan to heal other drift than there is now could make again what has turned out to exist.
  if (pending?.heals && drift?.blob !== earlier?.blob) op.instance.change({ pending: undefined });
  return { drift: found?.drift, outputsChanged: found?.outputsChanged ?? [], partial: found?.partial };
}

/** What a scheduled check should heal now, if anything. */
export function wantsHealing({ instance }: Operation): PlanRequest['heal'] {
  const { drift, settings, pending, heals } = instance.record;
  if (settings.onDrift !== 'heal' || pending) return undefined;
  const { heal, history } = paceHealing(heals, drift && describeListing(drift));
  instance.change({ heals: history });
  return heal && drift ? { drift: drift.blob, applied: drift.applied.blob } : undefined;
}
