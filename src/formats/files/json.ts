import { LIMITS } from '../../model/limits.js';
import { offsetOfError, offsetPastDepth, parseExact, repeatedKeys, strictJson } from '../json-reader.js';
import { type Fault, lineAt } from './text.js';
import { Digits, SetTwice, TOO_DEEP, type Tree } from './tree.js';

/** Reads JSON as people write it, with comments and trailing commas, and refuses a key that is set twice. */
export async function readJson(source: string, fault: Fault): Promise<Tree> {
  const text = strictJson(source);
  const deep = offsetPastDepth(text, LIMITS.nestingDepth + 1);
  if (deep !== undefined) throw fault(lineAt(text, deep), TOO_DEEP);
  let tree: Tree;
  try {
    tree = jsonTree(text);
  } catch {
    throw await notJson(text, fault);
  }
  for (const { key, offset, firstOffset, topLevel } of repeatedKeys(text)) {
    // The engine's own convention for comments.
    if (topLevel && key === '//') continue;
    throw new SetTwice(fault, topLevel ? key : undefined, lineAt(text, offset), lineAt(text, firstOffset));
  }
  return tree;
}

/** The tree of text that is known to be valid JSON. */
export function jsonTree(json: string): Tree {
  return parseExact(json, { number: (digits) => new Digits(digits), maps: true }) as Tree;
}

export async function notJson(text: string, fault: Fault): Promise<Error> {
  return fault(await lineOfError(text), 'this is not valid JSON. Check the quotes, commas and brackets there.');
}

export async function lineOfError(text: string): Promise<number> {
  return lineAt(text, await offsetOfError(text));
}
