import type { Addressing } from '../../model/spec.js';
import { parseState, type StateFile, type StateOutput } from './file.js';
import { isObject, type Json, member, stringifyJson } from './json.js';
import { Mask, type View } from './mask.js';

/** The two outputs of a wrapping root: the module's outputs by name, and whether each is sensitive. */
export const WRAPPED_VALUES = 'tempeh_outputs';
export const WRAPPED_FLAGS = 'tempeh_sensitive';

export interface OutputValue {
  /** JSON text with every digit. It is not masked. */
  json: string;
  /** The engine's type, as `output -json` gives it. */
  type?: unknown;
  sensitive: boolean;
  hiddenBecause?: string;
}

/** The outputs of the user's module. One that holds a known secret is sensitive, whatever the module says. */
export function readOutputs(bytes: Uint8Array, view: View): Record<string, OutputValue> {
  const mask = new Mask(view);
  return Object.fromEntries(
    userOutputs(parseState(bytes), view).map(([name, { value = null, type, sensitive }]) => {
      const hiddenBecause = sensitive === true ? undefined : mask.whyHidden(value);
      const output: OutputValue = {
        json: stringifyJson(value),
        ...(type === undefined ? {} : { type }),
        sensitive: sensitive === true || mask.findsSecretIn(value),
        ...(hiddenBecause && { hiddenBecause }),
      };
      return [name, output];
    }),
  );
}

/** The module's outputs, sorted by name. Without `addressing`, the layout is told from the outputs' names. */
export function userOutputs(state: StateFile, addressing?: Addressing): [string, StateOutput][] {
  const outputs = state.outputs ?? {};
  const wrapper = outputs[WRAPPED_VALUES];
  const wrapped = wrapper !== undefined && (addressing === undefined || addressing.call !== undefined);
  const entries = wrapped ? unwrapOutputs(wrapper, outputs[WRAPPED_FLAGS]) : Object.entries(outputs);
  return entries.sort(([a], [b]) => (a < b ? -1 : 1));
}

/** A module's outputs, as the state of a wrapping root holds them. Of two with one name, the later counts. */
export function wrapOutputs(outputs: [string, StateOutput][]): Record<string, StateOutput> {
  const byName = (pick: (output: StateOutput) => Json) =>
    Object.fromEntries(outputs.map(([name, output]) => [name, pick(output)]));
  const [values, types] = [byName(({ value }) => value ?? null), byName(({ type }) => type ?? 'dynamic')];
  return {
    [WRAPPED_VALUES]: { value: values, type: ['object', types], sensitive: true },
    [WRAPPED_FLAGS]: { value: byName(({ sensitive }) => sensitive === true), type: ['object', byName(() => 'bool')] },
  };
}

function unwrapOutputs(values: StateOutput, flags: StateOutput | undefined): [string, StateOutput][] {
  return Object.entries(isObject(values.value) ? values.value : {}).map(([name, value]) => [
    name,
    // An apply that fails may save one output and not the other, so a missing flag means sensitive.
    { value, type: member(member(values.type, 1), name), sensitive: member(flags?.value, name) !== false },
  ]);
}
