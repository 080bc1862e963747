import { messageOf } from '../../model/errors.js';
import { textOf } from '../../model/text.js';
import type { Fault } from './text.js';

/** A node of hcl2json's syntax tree. Object keys and parentheses have the empty type. */
export interface Expression {
  type: string;
  children: Expression[];
  meta?: {
    value?: string;
    type?: string;
    name?: string;
    operator?: string;
    keyVar?: string;
    valVar?: string;
    traversal?: { segment: string }[];
  };
  /** Lines count from 0. */
  range: { start: { line: number; byte: number }; end: { byte: number } };
}

/** A whole file in the shape of its JSON syntax. Large numbers are rounded. */
export async function parseHclFile(text: string, fault: Fault): Promise<Record<string, unknown>> {
  const { parse } = await import('@cdktn/hcl2json');
  try {
    return await parse(FILE, text);
  } catch (error) {
    throw syntaxError(error, text, fault);
  }
}

/** Scalars come back as their source text. */
export async function parseHclExpression(text: string, fault: Fault): Promise<Expression> {
  const { getExpressionAst } = await import('@cdktn/hcl2json');
  try {
    return (await getExpressionAst(FILE, text)) as unknown as Expression;
  } catch (error) {
    throw syntaxError(error, text, fault);
  }
}

/** The source of a node, given the bytes that were parsed. */
export function sourceOf(node: Expression, bytes: Buffer): string {
  return textOf(bytes.subarray(node.range.start.byte, node.range.end.byte));
}

/** The key and value nodes of an object. */
export function pairsOf({ children }: Expression): [Expression, Expression][] {
  return children.flatMap((key, index): [Expression, Expression][] => {
    const value = children[index + 1];
    return index % 2 === 0 && value ? [[key, value]] : [];
  });
}

/** Text that a template gives back unchanged. */
export function escapeTemplate(text: string): string {
  return text.replace(/([$%])\{/g, '$1$1{');
}

export function unescapeTemplate(text: string): string {
  return text.replace(/([$%])\1\{/g, '$1{');
}

const FILE = 'hcl-input';

/** Keeps only the line and the summary: the rest of the parser's message quotes the text. */
function syntaxError(error: unknown, text: string, fault: Fault): Error {
  const message = messageOf(error).replace(text, '');
  const [, line = '1', summary = 'it cannot be parsed'] = /hcl-input:(\d+),[\d,-]+: ([^;"]+)/.exec(message) ?? [];
  return fault(Math.max(1, Number(line)), `this is not valid HCL (${summary.trim()}). Correct the syntax there.`);
}
