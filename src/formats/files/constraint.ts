import { type Expression, pairsOf, parseHclExpression, sourceOf } from './hcl.js';
import { faultIn } from './text.js';

/** A variable's declared type. */
export type Constraint =
  | { kind: 'any' | 'string' | 'number' | 'bool' }
  | { kind: 'list' | 'map'; element: Constraint }
  | { kind: 'tuple'; elements: Constraint[] }
  | { kind: 'object'; attributes: Map<string, Attribute> };

export interface Attribute {
  type: Constraint;
  optional: boolean;
  /** As HCL source. */
  default?: string;
}

export const ANY: Constraint = { kind: 'any' };

/** A type that makes no sense is `any` here, which leaves the engine to say what is wrong with it. */
export async function parseConstraint(source: string | undefined): Promise<Constraint> {
  if (source === undefined) return ANY;
  // Most types are this simple, and need not wait for the parser to load.
  if (/^\w+$/.test(source)) return keyword(source);
  const [, collection, element] = /^(list|set|map)\(([\w()]+)\)$/.exec(source) ?? [];
  if (collection) return { kind: collection === 'map' ? 'map' : 'list', element: await parseConstraint(element) };
  const node = await parseHclExpression(source, faultIn('type')).catch(() => undefined);
  return constraintOf(node, Buffer.from(source));
}

function keyword(word: string | undefined): Constraint {
  if (word === 'string' || word === 'number' || word === 'bool') return { kind: word };
  return word === 'list' || word === 'map' ? { kind: word, element: ANY } : ANY;
}

function constraintOf(node: Expression | undefined, bytes: Buffer): Constraint {
  if (node?.type !== 'function') return keyword(node?.meta?.value);
  const [argument] = node.children;
  if (!argument) return ANY;
  switch (node.meta?.name) {
    case 'list':
    case 'set':
      return { kind: 'list', element: constraintOf(argument, bytes) };
    case 'map':
      return { kind: 'map', element: constraintOf(argument, bytes) };
    case 'tuple':
      return { kind: 'tuple', elements: argument.children.map((item) => constraintOf(item, bytes)) };
    case 'object':
      return {
        kind: 'object',
        attributes: new Map(pairsOf(argument).map(([key, type]) => [sourceOf(key, bytes), attributeOf(type, bytes)])),
      };
    default:
      return ANY;
  }
}

function attributeOf(node: Expression, bytes: Buffer): Attribute {
  if (node.meta?.name !== 'optional') return { type: constraintOf(node, bytes), optional: false };
  const [type, fallback] = node.children;
  return { type: constraintOf(type, bytes), optional: true, default: fallback?.meta?.value };
}
