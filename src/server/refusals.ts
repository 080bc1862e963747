// Why a caller could not do something just now, so that a screen can say so beforehand. The request is judged again.

import { approvalsOf, checkApprover } from '../model/approvals.js';
import { TempehError } from '../model/errors.js';
import { type OperationKind, traitsOf } from '../model/operation-kinds.js';
import type { Approvals } from '../model/record.js';
import { checkAllowed, destroys, hasDependants } from '../model/rules.js';
import type { InstanceRefusals, Refusal, RunRefusals, RunView } from '../service/views/types.js';
import { each } from '../store/each.js';
import { liveDependants } from '../store/records.js';
import type { Gate } from './gate.js';
import { authorizeApproval } from './steps.js';

const NAMED = 10;
const refused = (message: string) => new TempehError('refused', message);

async function refusalOf(check: () => Promise<void>): Promise<Refusal> {
  try {
    await check();
    return null;
  } catch (error) {
    if (error instanceof TempehError && ['forbidden', 'refused', 'unknown-instance'].includes(error.code))
      return error.message;
    throw error;
  }
}

/** The first few, since a network may have the whole fleet. */
export async function visibleDependants(gate: Gate, name: string): Promise<string[]> {
  const all = await liveDependants(gate.store, name, NAMED);
  return (await each(all, async (one) => ((await gate.sees(one)) ? one : []))).flat();
}

export async function instanceRefusals(gate: Gate, name: string): Promise<InstanceRefusals> {
  const record = await gate.recordOf(name);
  const by = gate.caller.name;
  const operation = async (kind: OperationKind) => {
    const { engine, onlyPlans } = traitsOf(kind);
    const settings = kind === 'approve' ? record?.pending?.settings : undefined;
    if (onlyPlans) await gate.work(name, { action: 'plan', only: 'plan' });
    else if (engine) await gate.work(name, { action: 'operate', settings });
    else await gate.instance(name, 'operate');

    // A recovery that is refused may still be dismissed.
    if (record) checkAllowed(record, { id: '', by, kind, planId: record.pending?.id, doubt: 'dismiss' });
    else if (kind !== 'recover') throw refused(`The record of ${name} cannot be read. Recover it first.`);
    if (record && !record.deployment && ['plan', 'apply', 'refresh', 'destroy'].includes(kind))
      throw refused(`${name} has not been applied yet, so it has no stored spec.`);
    if (record?.life === 'destroyed' && ['refresh', 'destroy'].includes(kind)) throw refused(`${name} is destroyed.`);
    const dependants =
      record && destroys(record, { id: '', by, kind, doubt: 'dismiss' }) ? await visibleDependants(gate, name) : [];
    if (dependants.length > 0) throw hasDependants(name, dependants);
    if (record && kind === 'approve') requireFirstApproval(by, approvalsOf(record, record.pending));
  };
  return {
    plan: await refusalOf(() => operation('plan')),
    rollback: await refusalOf(() => operation('apply')),
    refresh: await refusalOf(() => operation('refresh')),
    destroy: await refusalOf(() => operation('destroy')),
    recover: await refusalOf(() => operation('recover')),
    approve: await refusalOf(() => operation('approve')),
    reject: await refusalOf(() => operation('reject')),
    cancel: await refusalOf(() => gate.instance(name, 'operate')),
    set: await refusalOf(() => gate.work(name, { action: 'operate' })),
    reveal: await refusalOf(() => gate.instance(name, 'administer')),
  };
}

export async function runRefusals(gate: Gate, { id, review, awaitsApproval, status }: RunView): Promise<RunRefusals> {
  const steer = await refusalOf(() => gate.run(id, 'operate'));
  const waits = awaitsApproval || status === 'paused';
  const resume = steer ?? (waits ? await refusalOf(() => authorizeApproval(gate, id)) : null);
  const approvals = review?.approvals ?? undefined;
  const approve = async () => {
    checkApprover(gate.caller.name, approvals, `started run ${id}`);
    requireFirstApproval(gate.caller.name, approvals);
  };
  return { steer, resume, approve: resume ?? (await refusalOf(approve)) };
}

function requireFirstApproval(by: string, approvals: Approvals | undefined): void {
  if (approvals?.missing && approvals.approvedBy.includes(by))
    throw refused('You have approved it already. It waits for someone else.');
}
