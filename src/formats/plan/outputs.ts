import type { OutputChange } from '../../model/changes.js';
import type { Addressing } from '../../model/spec.js';
import { hasMark, marksAt } from '../state/attributes.js';
import { isObject, member } from '../state/json.js';
import { Hidden, type Mask } from '../state/mask.js';
import { WRAPPED_FLAGS, WRAPPED_VALUES } from '../state/outputs.js';
import { type Delta, deltaOf, sidesOf } from './delta.js';
import type { PlanDocument, ValueChange } from './document.js';

/** One output of the user's module. A side is undefined where it does not exist, or is wholly unknown. */
export interface PlannedOutput extends Omit<ValueChange, 'actions'> {
  name: string;
  /** The engine cannot yet tell whether the new value is sensitive. */
  undecided: boolean;
}

export function plannedOutputs(plan: PlanDocument, addressing: Addressing): PlannedOutput[] {
  const changes = plan.output_changes ?? {};
  const values = addressing.call === undefined ? undefined : changes[WRAPPED_VALUES];
  const outputs = values ? unwrap(values, changes[WRAPPED_FLAGS]) : Object.entries(changes).map(ownOutput);
  return outputs.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Undefined where the output stays as it is. */
export function viewOutput(output: PlannedOutput, mask: Mask): { change: OutputChange; delta: Delta } | undefined {
  const { name, before_sensitive, after_sensitive, after_unknown, undecided } = output;
  const before = output.before === undefined ? undefined : mask.value(output.before, [before_sensitive]);
  const exists = output.after !== undefined || after_unknown === true;
  const after = exists ? mask.value(output.after ?? null, [undecided || after_sensitive], after_unknown) : undefined;
  if (before == null && after == null) return undefined;

  let delta = deltaOf(before, after);
  if (delta.kind === 'same') {
    if (undecided || hasMark(before_sensitive) === hasMark(after_sensitive)) return undefined;
    delta = { kind: 'whole', before: new Hidden(null), after: new Hidden(null) };
  }
  return {
    delta,
    change: {
      name,
      action: before === undefined ? 'create' : after === undefined ? 'delete' : 'update',
      ...sidesOf(delta.kind === 'whole' ? delta : { before, after }),
    },
  };
}

function ownOutput([name, change]: [string, ValueChange]): PlannedOutput {
  return { ...change, name, before: change.before ?? undefined, after: change.after ?? undefined, undecided: false };
}

function unwrap(values: ValueChange, flags: ValueChange | undefined): PlannedOutput[] {
  const sides = [values.before, values.after, values.after_unknown];
  const names = new Set(sides.flatMap((side) => (isObject(side) ? Object.keys(side) : [])));
  return [...names].map((name) => {
    const flag = member(flags?.after, name);
    return {
      name,
      before: member(values.before, name),
      after: member(values.after, name),
      after_unknown: marksAt(values.after_unknown, name),
      before_sensitive: member(flags?.before, name) !== false,
      after_sensitive: flag === true,
      undecided: typeof flag !== 'boolean',
    };
  });
}
