import type { InputValue } from '../../model/spec.js';
import { readEntries } from './document.js';
import { Computed } from './hcl-values.js';
import { inputFromTree } from './values.js';

/** Reads a `.tfvars`, JSON or YAML file of variables. */
export async function readVariableFile(path: string): Promise<Record<string, InputValue>> {
  const variables = await readEntries(path, 'variable file', (assignment) => assignment.constant());
  return Object.fromEntries(
    [...variables].map(([name, value]) => [
      name,
      value instanceof Computed ? { hcl: value.source } : inputFromTree(value),
    ]),
  );
}
