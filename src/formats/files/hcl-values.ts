import { mebibytes } from '../../model/limits.js';
import { type Expression, escapeTemplate, pairsOf, parseHclExpression, sourceOf } from './hcl.js';
import { liftLongStrings, literalText } from './hcl-strings.js';
import { type Fault, lineAt } from './text.js';
import { Digits, decimal, SetTwice, type Tree } from './tree.js';

/** Of a text apart from its long strings. The parser needs about seven seconds for this much. */
const MOST_SYNTAX_BYTES = 1024 * 1024;
const NOT_LITERAL =
  'this is not a literal value. Put text in double quotes, write ${ as $${, and use no function or reference.';

/** A constant expression such as `60 * 60`. It stays source, and the engine works it out. */
export class Computed {
  constructor(
    readonly source: string,
    /** The literal strings in it, for masking. */
    readonly texts: string[],
  ) {}
}

/** Reads one value, and may refuse it, only when it is asked for. */
export interface Assignment {
  literal(): Tree;
  constant(): Tree | Computed;
}

/** The assignments of a `.tfvars` file. */
export async function readAssignments(source: string, fault: Fault): Promise<Map<string, Assignment>> {
  // Only the parser's expression mode keeps digits, so the file is read as one object. Its first key is ours,
  // because an object that began with a variable named `for` would be a loop.
  const { node, reader } = await parse(source, (text) => `{0=0\n${text}\n}`, fault);
  if (node.type !== 'object') throw fault(1, 'the braces do not match. Write one NAME = VALUE for each variable.');
  const pairs = reader.named(pairsOf(node).slice(1), true);
  return new Map(
    [...pairs].map(([name, value]) => [
      name,
      { literal: () => reader.value(value), constant: () => reader.constant(value) },
    ]),
  );
}

/** One constant HCL value. */
export async function readHclValue(source: string, fault: Fault): Promise<Tree | Computed> {
  const { node, reader } = await parse(source, (text) => `\n${text}\n`, fault);
  return reader.constant(node);
}

async function parse(source: string, wrap: (text: string) => string, fault: Fault) {
  const { text, lifted } = liftLongStrings(source, fault);
  if (text.length > MOST_SYNTAX_BYTES) {
    const limit = mebibytes(MOST_SYNTAX_BYTES);
    throw fault(lineAt(text, MOST_SYNTAX_BYTES), `HCL is limited to ${limit}, not counting long strings. Use JSON.`);
  }
  const wrapped = wrap(text);
  const lastLine = lineAt(text, text.trimEnd().length);
  const node = await parseHclExpression(wrapped, (line, problem) => fault(Math.min(line, lastLine), problem));
  return { node, reader: new Reader(Buffer.from(wrapped), lifted, fault) };
}

function isLiteral({ type, meta, children }: Expression): boolean {
  if (type === 'template') return literalText(meta?.value ?? '') !== undefined;
  if (type === 'unaryOp') return meta?.operator === 'negate' && children[0]?.meta?.type === 'number';
  return ['literalValue', 'tuple', 'object', 'templateWrap', ''].includes(type) && children.every(isLiteral);
}

/** A node's range covers only its first token. Parentheses have no text of their own. */
function wholeSource({ meta, children: [child] }: Expression): string {
  return meta?.value ?? (child ? `(${wholeSource(child)}\n)` : '');
}

/** HCL has JSON's escapes but for these two. */
function quote(text: string): string {
  const spelled: Record<string, string> = { '\\b': '\\u0008', '\\f': '\\u000c' };
  return JSON.stringify(escapeTemplate(text)).replace(/\\./g, (pair) => spelled[pair] ?? pair);
}

class Reader {
  constructor(
    private readonly bytes: Buffer,
    private readonly lifted: Map<string, string>,
    private readonly fault: Fault,
  ) {}

  value(node: Expression): Tree {
    const value = this.#literal(node);
    if (value === undefined) throw this.fault(node.range.start.line, NOT_LITERAL);
    return value;
  }

  constant(node: Expression): Tree | Computed {
    if (isLiteral(node)) return this.value(node);
    const texts: string[] = [];
    const visit = (part: Expression, bound: string[]): void => {
      const { type, meta = {}, children } = part;
      const isFree = type === 'scopeTraversal' && !bound.includes(meta.traversal?.[0]?.segment ?? '');
      if (type === 'function' || isFree) throw this.fault(part.range.start.line, NOT_LITERAL);
      if (type === 'object')
        this.named(
          pairsOf(part).filter(([key]) => isLiteral(key)),
          false,
        );
      if (type === 'literalValue' && meta.type === 'string')
        texts.push(this.lifted.get(meta.value ?? '') ?? meta.value ?? '');
      for (const child of children) visit(child, [...bound, meta.keyVar ?? '', meta.valVar ?? '']);
    };
    visit(node, []);
    let source = wholeSource(node);
    for (const [standIn, text] of this.lifted) source = source.replace(`"${standIn}"`, () => quote(text));
    return new Computed(source, texts);
  }

  named(pairs: [Expression, Expression][], topLevel: boolean): Map<string, Expression> {
    const values = new Map<string, Expression>();
    const lines = new Map<string, number>();
    for (const [key, value] of pairs) {
      const name = this.#key(key);
      const { line } = key.range.start;
      const first = lines.get(name);
      if (first !== undefined) throw new SetTwice(this.fault, topLevel ? name : undefined, line, first);
      lines.set(name, line);
      values.set(name, value);
    }
    return values;
  }

  #literal(node: Expression): Tree | undefined {
    const [child] = node.children;
    const source = node.meta?.value ?? '';
    switch (node.type) {
      case 'literalValue':
        if (node.meta?.type === 'number') return decimal(source);
        return source === 'null' ? null : source === 'true';
      case 'template': {
        const text = literalText(source);
        return text === undefined ? undefined : (this.lifted.get(text) ?? text);
      }
      case 'tuple':
        return node.children.map((item) => this.value(item));
      case 'object':
        return new Map([...this.named(pairsOf(node), false)].map(([name, item]) => [name, this.value(item)]));
      case 'unaryOp': {
        const operand = child && node.meta?.operator === 'negate' ? this.value(child) : undefined;
        return operand instanceof Digits ? decimal(`-${operand.text}`) : undefined;
      }
      case '':
      case 'templateWrap':
        return child && this.value(child);
      default:
        return undefined;
    }
  }

  #key(node: Expression): string {
    if (node.children.length === 0) return sourceOf(node, this.bytes);
    const key = this.value(node);
    if (typeof key === 'string') return key;
    if (key instanceof Digits) return key.text;
    throw this.fault(node.range.start.line, 'this key is not text. Put it in double quotes.');
  }
}
