// Which workers run an operation.

import { TempehError } from './errors.js';
import type { OperationRequest } from './messages.js';
import { traitsOf } from './operation-kinds.js';
import type { InstanceRecord } from './record.js';

type Asked = Pick<OperationRequest, 'kind' | 'settings' | 'doubt' | 'input'> & {
  unattended?: boolean | undefined;
};

/** The pool that an operation changes things in, which may be one that it has yet to move the instance to. */
export function poolOf(
  record: InstanceRecord | undefined,
  { kind, settings }: Pick<OperationRequest, 'kind' | 'settings'>,
): string | undefined {
  const approved = traitsOf(kind).continues === 'the pending plan' ? record?.pending : undefined;
  const asked = (settings ?? approved?.settings)?.pool;
  return asked === undefined ? record?.settings.pool : (asked ?? undefined);
}

/** The plan pool, if the operation begins there. The one in force binds a request that names another, or none. */
export function planPoolOf(record: InstanceRecord | undefined, request: Asked): string | undefined {
  const pool = record?.settings.planPool ?? request.settings?.planPool ?? undefined;
  return pool !== undefined && plansUnapproved(record, request) ? pool : undefined;
}

/** Whether it makes a plan that has yet to be agreed to. Consent in advance is no exception: a guard may hold the plan. */
function plansUnapproved(record: InstanceRecord | undefined, request: Asked): boolean {
  const needsOthers = Boolean(record?.settings.approvals ?? request.settings?.approvals);
  if (request.unattended) return false;
  switch (request.kind) {
    case 'plan':
    case 'adopt':
    case 'apply':
    case 'destroy':
      return true;
    case 'recover':
      return request.doubt !== 'dismiss' && Boolean(request.input ?? (needsOthers && request.doubt));
    default:
      return false;
  }
}

/** Throws where a request would run outside the instance's pools. */
export function checkPools(record: InstanceRecord, request: OperationRequest): void {
  const { name, settings } = record;
  const { engine, defersSettings } = traitsOf(request.kind);
  const refused = (message: string) => new TempehError('refused', message);
  const asked = request.settings?.planPool;
  if (settings.planPool && asked !== undefined && asked !== settings.planPool && !defersSettings) {
    throw refused(`${name} has the plan pool ${settings.planPool}. Change that first, with \`tempeh set ${name}\`.`);
  }
  // A command's own worker has its caller's credentials, whatever those can do.
  if (!request.host || !engine) return;
  const [pool, planPool] = [poolOf(record, request), planPoolOf(record, request)];
  if (pool) throw refused(`${name} is tied to the pool ${pool}, so it runs only on \`tempeh worker --pool ${pool}\`.`);
  if (planPool) {
    throw refused(
      `${name} has the plan pool ${planPool}, so it is planned only on \`tempeh worker --pool ${planPool}\`, and not by ` +
        `this command's own worker. Start that one, or run \`tempeh set ${name} --plan-pool none\`.`,
    );
  }
}
