import { LIMITS } from '../../model/limits.js';
import { type Fault, lineAt } from './text.js';
import { Digits, setTwice, TOO_DEEP, type Tree } from './tree.js';

const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const COMMENT = new RegExp(String.raw`${STRING}|(//.*|#.*|/\*[^]*?(?:\*/|$))`, 'g');
const TRAILING_COMMA = new RegExp(String.raw`${STRING}|(,)(?=\s*[\]}])`, 'g');
const STRUCTURE = new RegExp(String.raw`(${STRING})(\s*:)?|[[\]{}]`, 'g');
const SCALAR = new RegExp(String.raw`${STRING}|-?\d[\d.eE+-]*`, 'g');

/** Reads JSON as people write it, with comments and trailing commas, and refuses a key that is set twice. */
export async function readJson(source: string, fault: Fault): Promise<Tree> {
  const text = strictJson(source);
  checkStructure(text, fault);
  try {
    JSON.parse(text);
  } catch {
    throw fault(await lineOfError(text), 'this is not valid JSON. Check the quotes, commas and brackets there.');
  }
  return jsonTree(text);
}

/** Blanks comments and trailing commas. */
export function strictJson(source: string): string {
  return blank(blank(source, COMMENT), TRAILING_COMMA);
}

/** The tree of text that is known to be valid JSON. */
export function jsonTree(json: string): Tree {
  // Every scalar goes through JSON.parse as a tagged string, which keeps digits and the order of keys.
  return untag(JSON.parse(json.replace(SCALAR, (token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`))));
}

function untag(value: unknown): Tree {
  if (typeof value === 'string') return value[0] === 's' ? value.slice(1) : new Digits(value.slice(1));
  if (value === null || typeof value === 'boolean') return value;
  if (Array.isArray(value)) return value.map(untag);
  return new Map(Object.entries(value as object).map(([key, item]) => [key.slice(1), untag(item)]));
}

/** Turns what the pattern captures into spaces, so that offsets and lines stay where they were. */
function blank(text: string, pattern: RegExp): string {
  return text.replace(pattern, (token, unwanted?: string) => (unwanted ? unwanted.replace(/[^\n]/g, ' ') : token));
}

function checkStructure(text: string, fault: Fault): void {
  const open: Map<string, number>[] = [];
  for (const { 0: token, 1: string, 2: colon, index } of text.matchAll(STRUCTURE)) {
    if (token === '{' || token === '[') {
      if (open.push(new Map()) > LIMITS.nestingDepth + 1) throw fault(lineAt(text, index), TOO_DEEP);
    } else if (string === undefined) {
      open.pop();
    } else if (colon) {
      const key = keyOf(string);
      const first = open.at(-1)?.get(key);
      // The engine's own convention for comments.
      if (first !== undefined && !(key === '//' && open.length === 1)) {
        throw fault(lineAt(text, index), setTwice(open.length === 1 ? key : undefined, lineAt(text, first)));
      }
      open.at(-1)?.set(key, index);
    }
  }
}

function keyOf(string: string): string {
  try {
    return JSON.parse(string) as string;
  } catch {
    return string;
  }
}

/** JSON.parse quotes the text around an error and often gives no position. */
export async function lineOfError(text: string): Promise<number> {
  const { parse } = await import('lossless-json');
  try {
    parse(text, null, { onDuplicateKey: () => undefined });
  } catch (error) {
    const position = /position (\d+)$/.exec(String(error))?.[1];
    if (position) return lineAt(text, Math.min(Number(position), text.trimEnd().length));
  }
  return 1;
}
