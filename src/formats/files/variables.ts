import type { InputValue } from '../../model/spec.js';
import { readDocument } from './document.js';
import { inputFromTree } from './values.js';

/** Reads a `.tfvars`, JSON or YAML file of variables. */
export async function readVariableFile(path: string): Promise<Record<string, InputValue>> {
  const variables = await readDocument(path, 'variable file');
  return Object.fromEntries([...variables].map(([name, value]) => [name, inputFromTree(value)]));
}
