import type { Step } from '../../model/fleet/run.js';
import { type OperationInput, resolveSpec } from '../../model/pinned-spec.js';
import type { InstanceRecord } from '../../model/record.js';
import type { Input, Spec } from '../../model/spec.js';
import { readPinnedSpec } from '../../service/reading.js';
import type { Driver } from './driver.js';

/** A step's input as of now: with its upstreams' outputs, and in a rollout with what the instance has stored. */
export async function inputOf(driver: Driver, step: Step, record: InstanceRecord | undefined): Promise<OperationInput> {
  const { store } = driver.session;
  const input = await store.getJsonBlob<OperationInput>(step.input);
  if (driver.run.kind === 'rollout' && input.spec?.module && record?.deployment) {
    return {
      ...input,
      spec: withNewModule(step.name, (await readPinnedSpec(store, record.deployment)).spec, input.spec),
    };
  }
  const filled: [string, Input][] = [];
  for (const [name, template] of Object.entries(step.templates ?? {})) {
    filled.push([name, await driver.outputs.fill(template)]);
  }
  if (filled.length === 0) return input;
  return { ...input, spec: { ...input.spec, inputs: { ...input.spec?.inputs, ...Object.fromEntries(filled) } } };
}

/** Each instance keeps its own inputs, except those for variables that the new module has dropped. */
function withNewModule(name: string, stored: Spec, { module = stored.module, ...change }: Partial<Spec>): Spec {
  const isDeclared = (key: string) => module.kind !== 'local' || Object.hasOwn(module.snapshot.info.variables, key);
  const inputs = Object.fromEntries(Object.entries(stored.inputs).filter(([key]) => isDeclared(key)));
  return { ...resolveSpec(name, { ...stored, inputs }, change, true), module };
}
