import { mebibytes } from '../../model/limits.js';
import { type Expression, pairsOf, parseHclExpression, sourceOf } from './hcl.js';
import { liftLongStrings, literalText } from './hcl-strings.js';
import { type Fault, lineAt } from './text.js';
import { Digits, decimal, setTwice, type Tree } from './tree.js';

/** Of a text apart from its long strings. The parser needs about seven seconds for this much. */
const MOST_SYNTAX_BYTES = 1024 * 1024;
const NOT_LITERAL =
  'this is not a literal value. Put text in double quotes, write ${ as $${, and write out the result of an expression.';

/** The assignments of a `.tfvars` file. Each value is read, and may be refused, only when it is asked for. */
export async function readAssignments(source: string, fault: Fault): Promise<Map<string, () => Tree>> {
  // Only the parser's expression mode keeps digits, so the file is read as one object. Its first key is ours,
  // because an object that began with a variable named `for` would be a loop.
  const { node, reader } = await parse(source, (text) => `{0=0\n${text}\n}`, fault);
  if (node.type !== 'object') throw fault(1, 'the braces do not match. Write one NAME = VALUE for each variable.');
  const pairs = reader.named(pairsOf(node).slice(1), true);
  return new Map([...pairs].map(([name, value]) => [name, () => reader.value(value)]));
}

/** One literal HCL value. */
export async function readHclValue(source: string, fault: Fault): Promise<Tree> {
  const { node, reader } = await parse(source, (text) => `\n${text}\n`, fault);
  return reader.value(node);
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

  named(pairs: [Expression, Expression][], topLevel: boolean): Map<string, Expression> {
    const values = new Map<string, Expression>();
    const lines = new Map<string, number>();
    for (const [key, value] of pairs) {
      const name = this.#key(key);
      const { line } = key.range.start;
      const first = lines.get(name);
      if (first !== undefined) throw this.fault(line, setTwice(topLevel ? name : undefined, first));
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
