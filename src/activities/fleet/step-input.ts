import { invalid } from '../../model/errors.js';
import type { PlannedOutputValue } from '../../model/fleet/footprint.js';
import type { Step } from '../../model/fleet/run.js';
import { asWhole, type OperationInput, type Resolved, resolveSpec } from '../../model/pinned-spec.js';
import type { InstanceRecord } from '../../model/record.js';
import { approvalsFor } from '../../model/rules.js';
import type { Spec } from '../../model/spec.js';
import { readPinnedSpec } from '../../service/reading.js';
import { rollbackInput } from '../../service/rollback.js';
import type { Driver } from './driver.js';

/**
 * A step's input as of now: with its upstreams' outputs, and in a rollout or an undo with what the instance has stored.
 * `planned` has the outputs that are to count as an upstream's plan would leave them.
 */
export async function inputOf(
  driver: Driver,
  step: Step,
  record: InstanceRecord | undefined,
  planned?: Map<string, PlannedOutputValue>,
): Promise<OperationInput> {
  const input = await askedInput(driver, step, record, planned);
  // The plan at its turn is held to the values that its approvers saw.
  return approvalsFor(record, step.settings) ? { ...input, options: { ...input.options, footprint: true } } : input;
}

async function askedInput(
  driver: Driver,
  step: Step,
  record: InstanceRecord | undefined,
  planned: Map<string, PlannedOutputValue> | undefined,
): Promise<OperationInput> {
  const { run, review } = driver;
  const { store } = driver.session;
  if (step.lacks) throw invalid(step.lacks);
  const input = await store.getJsonBlob<OperationInput>(step.input);
  if (step.undo && 'added' in step.undo && record) return rollbackInput(store, record, step.undo.to, input.spec);
  if (run.kind === 'rollout' && input.spec?.module && record?.deployment) {
    return {
      ...input,
      spec: withNewModule(step.name, (await readPinnedSpec(store, record.deployment)).spec, input.spec),
    };
  }
  if (run.kind !== 'up') return input;

  const inputs = { ...input.spec?.inputs, ...(await driver.outputs.fill(step.templates, planned)) };
  const footprint = run.dryRun || review !== undefined || driver.isRead(step.name);
  // Under a review only that moves pins.
  const options = { ...input.options, ...(footprint && { footprint }), ...(review && { upgrade: undefined }) };
  const filled = { ...input, spec: { ...input.spec, inputs }, options };
  const resolved = await review?.resolved(step.name);
  return resolved ? asReviewed(filled, resolved) : filled;
}

/**
 * The review's archive of a local module has the same files, by their digest, and the modes that its plans saw. All
 * that is said about those files comes from this checkout, since the review's author may not be trusted to apply.
 */
export function asReviewed({ spec, ...input }: OperationInput, resolved: Resolved): OperationInput {
  const module = spec?.module;
  const snapshot =
    module?.kind === 'local' ? { ...module.snapshot, archive: resolved.snapshot.archive } : resolved.snapshot;
  return {
    ...input,
    spec: { ...spec, module: module?.kind === 'local' ? { ...module, snapshot } : module },
    resolved: { ...resolved, snapshot },
  };
}

/** Each instance keeps its own inputs, except those for variables that the new module has dropped. */
function withNewModule(name: string, stored: Spec, { module = stored.module, ...change }: Partial<Spec>): Spec {
  const isDeclared = (key: string) => module.kind !== 'local' || Object.hasOwn(module.snapshot.info.variables, key);
  const inputs = Object.fromEntries(Object.entries(stored.inputs).filter(([key]) => isDeclared(key)));
  return asWhole({ ...resolveSpec(name, { ...stored, inputs }, change, true), module });
}
