import { invalid } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import type { InputValue } from '../../model/spec.js';
import { conform } from './conform.js';
import { type Constraint, parseConstraint } from './constraint.js';
import { Computed, readHclValue } from './hcl-values.js';
import { readJson } from './json.js';
import { type Fault, faultIn } from './text.js';
import { Digits, decimal, JSON_NUMBER, leavesOf, Plain, stringify, TOO_DEEP, type Tree } from './tree.js';
import { readYaml } from './yaml.js';

/** An input from a library caller. A bigint or a LosslessNumber keeps every digit. */
export function inputFromValue(value: unknown, name: string): InputValue {
  return { json: stringify(treeFromValue(value, `Input ${name}`)) };
}

/** An input from a file. It stays YAML only while something in it awaits a declared type. */
export function inputFromTree(tree: Tree): InputValue {
  for (const leaf of leavesOf(tree)) if (leaf instanceof Plain) return { yaml: stringify(tree) };
  return { json: stringify(tree) };
}

/** Any input as JSON text, or an expression as its source, read by and checked against the declared type. */
export async function inputJson(value: InputValue, type: string | undefined, name: string): Promise<string> {
  const read = await inputTree(value, type, name);
  return read instanceof Computed ? read.source : stringify(read);
}

export async function inputTree(value: InputValue, type: string | undefined, name: string): Promise<Tree | Computed> {
  const constraint = await parseConstraint(type);
  const fault = faultIn(`The value of variable ${name}`);
  let tree: Tree | Computed;
  if ('json' in value) tree = await readJson(value.json, fault);
  else if ('yaml' in value) tree = await readYaml(value.yaml, fault);
  else if ('hcl' in value) tree = await readHclValue(value.hcl, fault);
  else tree = type === undefined ? value.text : await readByType(value.text, constraint, fault);
  return tree instanceof Computed ? tree : conform(tree, constraint, name);
}

async function readByType(text: string, { kind }: Constraint, fault: Fault): Promise<Tree | Computed> {
  if (kind === 'string') return text;
  const word = text.trim();
  if (kind === 'number') return decimal(word) ?? text;
  if (kind === 'bool') return word === 'true' || word === 'false' ? word === 'true' : word;
  // JSON reads far faster, and means the same as HCL unless it holds an escaped template.
  const json = /\$\$\{|%%\{/.test(text) ? undefined : await readJson(text, fault).catch(() => undefined);
  return json === undefined ? readHclValue(text, fault) : json;
}

/** `what` names the value in errors. */
export function treeFromValue(root: unknown, what: string): Tree {
  const refuse = (found: string, remedy: string) => invalid(`${what} holds ${found}. ${remedy}`);
  const visit = (value: unknown, depth: number): Tree => {
    if (depth > LIMITS.nestingDepth) throw invalid(`${what} contains itself, or its ${TOO_DEEP}`);
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (value === undefined) throw refuse('undefined', 'Use null, or leave it out.');
    if (typeof value === 'bigint') return new Digits(value.toString());
    if (typeof value === 'number') {
      if (!Number.isFinite(value)) throw refuse('NaN or an infinity', 'Give a finite number.');
      return new Digits(JSON.stringify(value));
    }
    if (typeof value !== 'object') throw refuse(`a ${typeof value}`, 'Give plain data.');
    if (Array.isArray(value)) return Array.from(value, (item) => visit(item, depth + 1));
    if ('then' in value && typeof value.then === 'function') throw refuse('a promise', 'Await it first.');
    const prototype: unknown = Object.getPrototypeOf(value);
    if (prototype === null || Object.getPrototypeOf(prototype) === null) {
      return new Map(Object.entries(value).map(([key, item]) => [key, visit(item, depth + 1)]));
    }
    if ('isLosslessNumber' in value && JSON_NUMBER.test(String(value))) return new Digits(String(value));
    throw refuse(`an instance of ${value.constructor.name}`, 'Give plain objects, arrays, strings and numbers.');
  };
  return visit(root, 0);
}
