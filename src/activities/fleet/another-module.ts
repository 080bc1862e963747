import { moduleName } from '../../formats/module/source.js';
import { objectsOf, parseState } from '../../formats/state/file.js';
import type { Change } from '../../model/changes.js';
import { TempehError } from '../../model/errors.js';
import type { InstanceRecord, PlanRef } from '../../model/record.js';
import { readPinnedSpec, readPlan } from '../../service/reading.js';
import type { Store } from '../../store/store.js';

/** Folders that are called this say what they hold, and not which module it is. */
const COMMON_NAME = /^(?:terraform|tf|tofu|opentofu|iac|infra|infrastructure|modules?|src|main|deploy)$/i;

/** The reason is the engine's, for a resource or a module call that the configuration no longer has. */
const isDropped = ({ action, reason }: Change) => action === 'forget' || /^delete_because_no_/.test(reason ?? '');

/** A label may select instances of several modules, and a rollout gives its module only to those that run it already. */
export async function refuseAnotherModule(store: Store, record: InstanceRecord, plan: PlanRef): Promise<void> {
  const [first, ...others] = await signsOfAnotherModule(store, record, plan);
  if (!first) return;
  const more = others.length > 0 ? ` and ${others.length} more` : '';
  throw new TempehError(
    'refused',
    `${record.name} runs another module (${record.module}), and this one would ${first.action} ${first.address}${more}. ` +
      'Leave it out with a narrower --label, or add --take-over to change its module.',
  );
}

/**
 * A module of another name is a version of the instance's own if it still has all its resources, and replaces none for
 * lack of an input. One of the same name must at least keep one resource.
 */
async function signsOfAnotherModule(
  store: Store,
  { module, deployment, head }: InstanceRecord,
  plan: PlanRef,
): Promise<Change[]> {
  if (!module || !deployment || !head || module === plan.module) return [];
  const { changes } = await readPlan(store, plan.blob);
  const name = moduleName(module);
  if (name === moduleName(plan.module) && !COMMON_NAME.test(name)) {
    const dropped = changes.filter(isDropped);
    if (dropped.length === 0) return [];
    const objects = objectsOf(parseState(await store.getBlob(head.state.blob)));
    const managed = objects.filter(({ resource, instance }) => resource.mode === 'managed' && !instance.deposed);
    return dropped.length < managed.length ? [] : dropped;
  }
  const [before, after] = await Promise.all([
    readPinnedSpec(store, deployment),
    readPinnedSpec(store, plan.deployment),
  ]);
  const dropsInput = Object.keys(before.spec.inputs).some((key) => !Object.hasOwn(after.spec.inputs, key));
  return changes.filter((change) => isDropped(change) || (dropsInput && change.action === 'replace'));
}
