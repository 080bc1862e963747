import { invalid, unlessDamaged } from '../../model/errors.js';
import { textOfCommit } from '../../model/inventory.js';
import type { PlanRef } from '../../model/record.js';
import type { BlobId } from '../../model/spec.js';
import { keys } from '../../store/layout.js';
import type { Store } from '../../store/store.js';
import { readPinnedSpec, readPlan } from '../reading.js';
import { requireRecord } from '../select.js';
import type { Plan } from '../types.js';

/**
 * Keeps a plan's masked view for good. The copy refers to no blob, so gc may remove the plan's file with its secrets.
 * A damaged plan must not keep a state from being committed.
 */
export async function keepPlan(store: Store, name: string, blob: BlobId): Promise<void> {
  const plan = await unlessDamaged(readPlan(store, blob));
  if (plan) await store.createJson(keys.appliedPlans(name) + plan.planId, plan);
}

export function readKeptPlan(store: Store, name: string, planId: string): Promise<Plan | undefined> {
  return store.getJson<Plan>(keys.appliedPlans(name) + planId);
}

/** A plan that made a state version, or the instance's latest. */
export async function findPlan(store: Store, name: string, planId: string): Promise<Plan> {
  const kept = await readKeptPlan(store, name, planId);
  if (kept) return kept;
  const { pending, lastPlan } = await requireRecord(store, name);
  const latest = [pending, lastPlan].find((plan) => plan?.id === planId);
  if (latest) return readPlan(store, latest.blob);
  throw invalid(
    `${name} has kept no plan ${planId}. Only those that made a state version stay. Give the whole id, from \`tempeh audit ${name}\`.`,
  );
}

export async function commitOfPlan(
  store: Store,
  plan: Pick<PlanRef, 'deployment'> | undefined,
): Promise<string | undefined> {
  return plan && textOfCommit((await unlessDamaged(readPinnedSpec(store, plan.deployment)))?.snapshot.commit);
}
