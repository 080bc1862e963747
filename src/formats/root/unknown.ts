import { formatKey } from '../../model/address.js';
import type { ValuePath } from '../../model/spec.js';
import type { Tree } from '../files/tree.js';

/** Both engines leave this unknown until the apply, and it may be of any type. */
const UNKNOWN = 'jsondecode(timestamp())';

/** The places in a value that hold the string `token`. */
export function placesOf(token: string, tree: Tree): ValuePath[] {
  if (tree === token) return [[]];
  if (!(tree instanceof Map || Array.isArray(tree))) return [];
  return [...tree.entries()].flatMap(([key, item]) => placesOf(token, item).map((path) => [key, ...path]));
}

/** An expression for the value of `reference`, which is `tree`, with what is at `paths` unknown. It holds no value. */
export function withUnknowns(reference: string, tree: Tree, paths: ValuePath[]): string {
  if (paths.length === 0) return reference;
  if (!(tree instanceof Map || Array.isArray(tree))) return UNKNOWN;
  const members = [...tree.entries()].map(([key, item]) => {
    const below = paths.flatMap(([first, ...rest]) => (first === key ? [rest] : []));
    const expression = withUnknowns(reference + formatKey(key), item, below);
    return typeof key === 'number' ? expression : `${formatKey(key).slice(1, -1)} = ${expression}`;
  });
  return Array.isArray(tree) ? `[${members.join(', ')}]` : `{ ${members.join(', ')} }`;
}
