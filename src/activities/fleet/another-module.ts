import { moduleName } from '../../formats/module/source.js';
import { objectsOf, parseState } from '../../formats/state/file.js';
import type { Change } from '../../model/changes.js';
import { TempehError } from '../../model/errors.js';
import type { InstanceRecord, PlanRef } from '../../model/record.js';
import { readPinnedSpec, readPlan } from '../../service/reading.js';
import type { Store } from '../../store/store.js';

/** The reason is the engine's, for a resource or a module call that the configuration no longer has. */
const isDropped = ({ action, reason }: Change) => action === 'forget' || /^delete_because_no_/.test(reason ?? '');

/** A label may select instances of several modules, and a rollout gives its module only to those that run it already. */
export async function refuseAnotherModule(store: Store, record: InstanceRecord, plan: PlanRef): Promise<void> {
  const lost = await signOfAnotherModule(store, record, plan);
  if (!lost) return;
  throw new TempehError(
    'refused',
    `${record.name} runs another module (${record.module}), and this one would ${lost.action} ${lost.address}. ` +
      'Select it out with a narrower --label, or add --take-over to change its module.',
  );
}

/**
 * A module of another name is a version of the instance's own if it still has all its resources, and replaces none for
 * lack of an input. Many folders are called `terraform`, so one of the same name must at least keep one resource.
 */
async function signOfAnotherModule(
  store: Store,
  { module, deployment, head }: InstanceRecord,
  plan: PlanRef,
): Promise<Change | undefined> {
  if (!module || !deployment || !head || module === plan.module) return undefined;
  const { changes } = await readPlan(store, plan.blob);
  if (moduleName(module) === moduleName(plan.module)) {
    const dropped = changes.filter(isDropped);
    if (dropped.length === 0) return undefined;
    const objects = objectsOf(parseState(await store.getBlob(head.state.blob)));
    const managed = objects.filter(({ resource, instance }) => resource.mode === 'managed' && !instance.deposed);
    return dropped.length < managed.length ? undefined : dropped[0];
  }
  const [before, after] = await Promise.all([
    readPinnedSpec(store, deployment),
    readPinnedSpec(store, plan.deployment),
  ]);
  const dropsInput = Object.keys(before.spec.inputs).some((key) => !Object.hasOwn(after.spec.inputs, key));
  return changes.find((change) => isDropped(change) || (dropsInput && change.action === 'replace'));
}
