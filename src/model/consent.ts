import { lackOfApprovals } from './approvals.js';
import { TempehError } from './errors.js';
import { changeSettings } from './instance-settings.js';
import type { OperationRequest, Request } from './messages.js';
import { DEFAULT_POOL } from './names.js';
import { isScheduled, theOperation, traitsOf } from './operation-kinds.js';
import type { Consent, InstanceRecord, PlanRef } from './record.js';
import { hasDependants, isProtected, needsOwnApproval } from './rules.js';

/** What the store says of a request at its last moment. */
export interface Standing {
  /** Its caller took it back first. */
  withdrawn: boolean;
  /** The fleet run that it belongs to has ended or is cancelled. */
  runEnded: boolean;
  dependants: string[];
}

/** An operation that is about to take effect. */
export interface LastMoment extends Standing {
  record: InstanceRecord;
  request: OperationRequest;
  consent: Consent;
  /** The plan that it is about to apply or to save. */
  plan: PlanRef | undefined;
  /** It has changed something already, and would carry on after a crash. */
  began: boolean;
  /** It would make again what is in doubt, because of `--on-doubt retry`. */
  retrying: boolean;
  /** The pool of the worker that has its workdir, unless that is only to plan. */
  pool: string | undefined;
  now: number;
}

/** What a request rests on when it starts. */
export function consentOf({ kind, consent, unattended }: Request): Consent {
  if (unattended) return isScheduled(kind) ? 'heal' : 'expiry';
  return traitsOf(kind).continues === 'the pending plan' && !consent ? 'approval' : 'blanket';
}

/** `what` starts the sentence. */
export function withdrawal(what: string): TempehError {
  return new TempehError('cancelled', `${what} was withdrawn or cancelled. Nothing was changed.`);
}

/** Why the operation may no longer take effect, if it may not. */
export function lapseOf(moment: LastMoment): TempehError | undefined {
  const { record, request, consent, plan, began, dependants, pool } = moment;
  const { name, settings } = record;
  const lapsed = (why: string, code: 'refused' | 'cancelled' = 'refused') =>
    new TempehError(code, `${theOperation(request.kind, name)} does not go ahead: ${why}.`);

  if (moment.withdrawn && !began) return withdrawal(theOperation(request.kind, name));
  if (moment.runEnded && !began) return lapsed(`its run ${request.run} has ended`, 'cancelled');
  if (request.preview) return lapsed('it was asked for only as a preview');
  if (consent === 'expiry' && !(settings.expiry && Date.parse(settings.expiry.at) <= moment.now)) {
    return lapsed('its time to live was extended or removed');
  }
  if (consent === 'heal' && settings.onDrift !== 'heal') return lapsed('it is no longer set to heal');
  if (moment.retrying && settings.onDoubt !== 'retry') return lapsed('it is no longer set to retry what is in doubt');
  if (settings.protect && (plan?.destroy ?? traitsOf(request.kind).ends)) return isProtected(name);
  if (dependants.length > 0) return hasDependants(name, dependants);
  const wanted = changeSettings(settings, { pool: plan?.settings?.pool }, 0).pool ?? DEFAULT_POOL;
  return plan && pool && pool !== wanted ? lapsed(`it has been moved to the pool ${wanted}. Run it again`) : undefined;
}

/** Why a plan needs an approval by its id, or more of them. A guard in force binds a plan that would lift it, too. */
export function holdOn(record: InstanceRecord, plan: PlanRef, consent: Consent): string | undefined {
  const protect = consent !== 'approval' && Boolean(record.settings.protect || plan.settings?.protect);
  return needsOwnApproval(record, plan, protect) ?? lackOfApprovals(record, plan, consent);
}
