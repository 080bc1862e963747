import { maskedBecause, UNKNOWN } from '../../model/changes.js';
import { printable } from '../../model/printable.js';
import { Hidden, NOT_YET_KNOWN, type Shown } from './mask.js';

const LONGEST_STRING = 2000;
/** Of one collection's members, or one string's lines. */
export const MOST_ITEMS = 500;
export const INDENT = '    ';

/**
 * Cuts the middle out of very long text, and puts `label` in its place. Mask first: half of a secret is no longer
 * recognised.
 */
export function shorten(text: string, longest = LONGEST_STRING, label = ''): string {
  if (text.length <= longest + 100) return text;
  const head = text.slice(0, longest * 0.75).replace(/[\ud800-\udbff]$/, '');
  const tail = text.slice(-longest * 0.25).replace(/^[\udc00-\udfff]/, '');
  return `${head}...(${label}${text.length - head.length - tail.length} characters not shown)...${tail}`;
}

export function quote(text: string, longest?: number): string {
  return printable(JSON.stringify(shorten(text, longest)));
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Gives `name = ` for each of the keys, padded so that the signs line up. */
export function labeller(keys: readonly string[]): (key: string) => string {
  const nameOf = (key: string) => (/^[A-Za-z_][\w-]*$/.test(key) ? key : quote(key));
  const widest = keys.reduce((width, key) => Math.max(width, nameOf(key).length), 0);
  return (key) => `${nameOf(key).padEnd(Math.min(widest, 48))} = `;
}

export function isMultiline(value: Shown | undefined): value is string {
  return typeof value === 'string' && value.trimEnd().includes('\n');
}

export function linesOf(text: string): string[] {
  return text.replace(/\n$/, '').split('\n');
}

export interface PrintStyle {
  /** Goes before each member: `+ `, `- ` or two spaces. */
  mark: string;
  /** Gives the structure that a string encodes, if it should be printed as such. */
  decode?: (text: string) => Shown | undefined;
  /** Of one line of a string. */
  longest?: number | undefined;
}

/**
 * A value as the engines print it. The first line continues the caller's own; the others are indented relative to the
 * column of that line's mark.
 */
export function printValue(value: Shown, style: PrintStyle): string[] {
  if (value === NOT_YET_KNOWN) return [UNKNOWN];
  if (value instanceof Hidden) return [maskedBecause(value.why)];
  if (value instanceof Map) return enclose('{', printMembers(value, style), '}');
  if (Array.isArray(value)) {
    const items = capped(value, (item) => entry(style.mark, '', printValue(item, style), ','));
    return enclose('[', items, ']');
  }
  if (typeof value !== 'string') return [String(value)];
  const decoded = style.decode?.(value);
  if (decoded !== undefined) return encoded(printValue(decoded, style));
  if (!isMultiline(value)) return [quote(value, style.longest)];
  const lines = capped(linesOf(value), (line) => [`  ${printable(shorten(line, style.longest))}`]);
  return enclose('<<-EOT', lines, 'EOT');
}

export function printMembers(members: Map<string, Shown>, style: PrintStyle): string[] {
  const label = labeller([...members.keys()]);
  return capped([...members], ([key, item]) => entry(style.mark, label(key), printValue(item, style)));
}

/** Attributes that are not set say nothing. */
export function withoutNulls(members: Map<string, Shown>): Map<string, Shown> {
  return new Map([...members].filter(([, item]) => item !== null));
}

export function entry(mark: string, label: string, [first, ...rest]: string[], suffix = ''): string[] {
  const lines = [`${mark}${label}${first}`, ...rest];
  lines[lines.length - 1] += suffix;
  return lines;
}

export function enclose(open: string, body: string[], close: string): string[] {
  return body.length === 0 ? [open + close] : [open, ...body.map((line) => INDENT + line), `  ${close}`];
}

export function encoded(lines: string[]): string[] {
  return entry('', 'jsonencode(', lines, ')');
}

export function capped<T>(items: readonly T[], print: (item: T) => string[]): string[] {
  const lines = items.slice(0, MOST_ITEMS).flatMap(print);
  if (items.length > MOST_ITEMS) lines.push(`  # (${items.length - MOST_ITEMS} more not shown)`);
  return lines;
}
