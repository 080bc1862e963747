import type { PlanRequest, Refreshed, RefreshRequest } from '../activities/index.js';
import { isScheduled } from '../model/operation-kinds.js';
import { describeListing } from '../model/record.js';
import { paceHealing } from '../model/rules.js';
import type { StateRef } from '../model/succession.js';
import { checked, healingPaced } from '../model/transitions.js';
import { now } from './instance.js';
import type { Conclusion, Operation } from './operation.js';

/** Records a good check. `found` is absent for an empty state, and `before` is the state that it started from. */
export function noteDrift(op: Operation, found: Refreshed | undefined, before?: StateRef): Conclusion {
  op.instance.change(checked(found ?? {}, before, now()));
  const { drift, outputsChanged = [], partial, failingChecks } = found ?? {};
  return { drift, outputsChanged, partial, failingChecks: failingChecks ?? undefined };
}

/** Only a check of what is stored leaves a recording for a quick one. */
export function recordsOf({ instance, request, base, pool }: Operation): RefreshRequest['records'] {
  const { head } = instance.record;
  const isOfStored = isScheduled(request.kind) && !request.input && base?.digest === head?.state.digest;
  return isOfStored && head && pool ? { version: head.version, pool } : undefined;
}

/** What a scheduled check should heal now, if anything. */
export function wantsHealing({ instance }: Operation): PlanRequest['heal'] {
  const { drift, settings, pending, heals } = instance.record;
  if (settings.onDrift !== 'heal' || pending) return undefined;
  const { heal, history } = paceHealing(heals, drift && describeListing(drift));
  instance.change(healingPaced(history));
  return heal && drift ? { drift: drift.blob, applied: drift.applied.blob } : undefined;
}
