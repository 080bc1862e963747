import { TempehError } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import type { Fault } from './text.js';

/** A number as JSON text, so that it keeps every digit. */
export class Digits {
  constructor(readonly text: string) {}
}

/** An unquoted YAML scalar such as `007` or `NO`, which only a declared type can settle. */
export class Plain {
  constructor(readonly text: string) {}
}

/** A value from any format. Objects are maps, so that a key such as `__proto__` is just a key. */
export type Tree = null | boolean | string | Digits | Plain | Tree[] | Map<string, Tree>;

export const TOO_DEEP = `values are nested more than ${LIMITS.nestingDepth} levels deep. Flatten them.`;
export const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

export class SetTwice extends TempehError {
  /** Only a top-level `key` is given and named: deeper ones are part of a value, which may be secret. */
  constructor(
    fault: Fault,
    readonly key: string | undefined,
    readonly line: number,
    readonly firstLine: number,
  ) {
    const subject = key === undefined ? 'a key' : JSON.stringify(key);
    const { code, message } = fault(line, `${subject} is set twice, first on line ${firstLine}. Keep one.`);
    super(code, message);
  }
}

/** JSON text, unless the tree holds a `Plain`: then it is YAML. */
export function stringify(tree: Tree): string {
  if (tree instanceof Digits || tree instanceof Plain) return tree.text;
  if (Array.isArray(tree)) return `[${tree.map(stringify).join(',')}]`;
  if (tree instanceof Map) {
    return `{${[...tree].map(([key, value]) => `${JSON.stringify(key)}:${stringify(value)}`).join(',')}}`;
  }
  return JSON.stringify(tree);
}

export function* leavesOf(tree: Tree): Generator<null | boolean | string | Digits | Plain> {
  if (Array.isArray(tree) || tree instanceof Map) for (const item of tree.values()) yield* leavesOf(item);
  else yield tree;
}

/** A decimal number in any common spelling (`+1`, `007`, `.5`, `1.`), or undefined. */
export function decimal(text: string): Digits | undefined {
  const match = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$/.exec(text);
  if (!match) return undefined;
  const [, sign, whole = '', fraction, exponent = ''] = match;
  const integer = whole.replace(/^0+/, '') || '0';
  return new Digits(`${sign === '-' ? '-' : ''}${integer}${fraction ? `.${fraction}` : ''}${exponent}`);
}
