import { randomUUID } from 'node:crypto';
import { LIMITS } from '../../model/limits.js';
import { unescapeTemplate } from './hcl.js';
import { type Fault, lineAt } from './text.js';
import { TOO_DEEP } from './tree.js';

const LONG = 1024;
/** Comments, strings, heredocs and brackets. */
export const TOKEN =
  /#.*|\/\/.*|\/\*[\s\S]*?(?:\*\/|$(?![\s\S]))|"[^"\\\n]*(?:\\.[^"\\\n]*)*"|<<-?([\p{L}_][\p{L}\p{N}_-]*)\n[\s\S]*?(?:^[ \t]*\1[ \t]*$|$(?![\s\S]))|[[\]{}()]/gmu;
const INTERPOLATION = /(?<!\$)\$\{|(?<!%)%\{/;
const ESCAPE = /\\(?:u([\da-fA-F]{4})|U(000[\da-fA-F]{5}|0010[\da-fA-F]{4})|(.))|([$%])\4\{/g;
const ESCAPED: Record<string, string> = { n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\' };

/** The text of a quoted string or a heredoc, or undefined if it interpolates or is malformed. */
export function literalText(source: string): string | undefined {
  if (INTERPOLATION.test(source)) return undefined;
  if (source.startsWith('<<')) return heredocText(source);
  let valid = true;
  const text = source.slice(1, -1).replace(ESCAPE, (_, short?: string, long?: string, char?: string, sign?: string) => {
    const code = short ?? long;
    if (code) return String.fromCodePoint(Number.parseInt(code, 16));
    if (sign) return `${sign}{`;
    const escaped = ESCAPED[char ?? ''];
    valid &&= escaped !== undefined;
    return escaped ?? '';
  });
  return valid ? text : undefined;
}

function heredocText(source: string): string | undefined {
  const [opening = '', ...lines] = source.split('\n');
  if (lines.pop()?.trim() !== opening.replace(/^<<-?/, '')) return undefined;
  // `<<-` removes the indentation that all lines share. Blank lines neither count nor change.
  const indent = opening.startsWith('<<-')
    ? lines.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity)
    : 0;
  return unescapeTemplate(lines.map((line) => `${line.trim() ? line.slice(indent) : line}\n`).join(''));
}

/**
 * Readies text for the parser, which takes seconds for each megabyte and recurses without bound: long strings
 * give way to short stand-ins, and deep nesting is refused. Lines stay where they were.
 */
export function liftLongStrings(source: string, fault: Fault): { text: string; lifted: Map<string, string> } {
  const lifted = new Map<string, string>();
  let depth = 0;
  const text = source.replace(TOKEN, (token: string, _marker: unknown, offset: number) => {
    if ('[{('.includes(token) && ++depth > LIMITS.nestingDepth) throw fault(lineAt(source, offset), TOO_DEEP);
    if (']})'.includes(token)) depth--;
    const value = token.length > LONG && /^["<]/.test(token) ? literalText(token) : undefined;
    if (value === undefined) return token;
    const standIn = randomUUID();
    lifted.set(standIn, value);
    return `"${standIn}"/*${'\n'.repeat(lineAt(token, token.length) - 1)}*/`;
  });
  return { text, lifted };
}
