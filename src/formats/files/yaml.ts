import type { Alias, Document, Node, Scalar, YAMLMap } from 'yaml';
import { LIMITS, mebibytes } from '../../model/limits.js';
import { type Fault, lineAt } from './text.js';
import { Plain, SetTwice, TOO_DEEP, type Tree } from './tree.js';

type Yaml = typeof import('yaml');

/** A text holds fewer values than characters, so any more than that come from aliases. */
const MOST_ALIASED_VALUES = 100_000;
const NULL = /^(?:~|null|Null|NULL|)$/;
/** Whatever some version of YAML reads as a number or a boolean. */
const UNSETTLED = /^(?:[+-]?\.?\d[\w.+-]*|true|false|yes|no|on|off)$/i;
const STANDARD_TAG = /^tag:yaml\.org,2002:(?:str|int|float|bool|null|map|seq)$/;

/** Reads one YAML document, with aliases and merge keys resolved. Unquoted numbers and booleans stay `Plain`. */
export async function readYaml(source: string, fault: Fault): Promise<Tree> {
  const yaml = await import('yaml');
  // YAML forbids indenting with tabs, but a file that uses nothing else has only one reading.
  const retabbed = /^\t+[^\s#]/m.test(source) && !/^ +[^\s#]/m.test(source);
  const text = retabbed ? source.replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length)) : source;
  const document = compose(yaml, text, fault);
  return document ? new Reader(yaml, text, retabbed, fault).read(document) : null;
}

function compose(yaml: Yaml, text: string, fault: Fault): Document.Parsed | undefined {
  const parser = new yaml.Parser();
  function* tokens() {
    for (const lexeme of new yaml.Lexer().lex(text)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > LIMITS.nestingDepth + 4) throw fault(lineAt(text, parser.offset), TOO_DEEP);
    }
    yield* parser.end();
  }
  // The library's own check for repeated keys takes quadratic time.
  const all = [...new yaml.Composer({ schema: 'failsafe', uniqueKeys: false }).compose(tokens(), true, text.length)];
  const error = all.flatMap((document) => document.errors)[0];
  if (error) {
    // Its message may quote the text.
    const cause = error.code.toLowerCase().replaceAll('_', ' ');
    const remedy = error.code === 'TAB_AS_INDENT' ? 'Indent with spaces.' : 'Check the indentation and quotes there.';
    throw fault(lineAt(text, error.pos[0]), `this is not valid YAML (${cause}). ${remedy}`);
  }
  const [first, second] = all.filter(({ contents }) => contents && !(yaml.isScalar(contents) && !contents.source));
  if (second) throw fault(lineAt(text, second.range[0]), 'a second YAML document starts here. Keep one in a file.');
  return first;
}

class Reader {
  readonly #targets = new Map<Alias, Node | undefined>();
  #values = 0;
  #characters = 0;

  constructor(
    private readonly yaml: Yaml,
    private readonly text: string,
    private readonly retabbed: boolean,
    private readonly fault: Fault,
  ) {}

  read(document: Document.Parsed): Tree {
    const anchors = new Map<string, Node>();
    this.yaml.visit(document, {
      Node: (_, node) => {
        if (this.yaml.isAlias(node)) this.#targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
    return this.#value(document.contents, 0);
  }

  #value(node: unknown, depth: number): Tree {
    const { isNode, isAlias, isScalar, isSeq } = this.yaml;
    if (!isNode(node)) return null;
    if (depth > LIMITS.nestingDepth + 1) throw this.#fail(node, TOO_DEEP);
    if (++this.#values > this.text.length + MOST_ALIASED_VALUES || this.#characters > LIMITS.inputBytes) {
      const limit = `${MOST_ALIASED_VALUES.toLocaleString('en')} values or ${mebibytes(LIMITS.inputBytes)}`;
      throw this.#fail(node, `with its aliases expanded, this holds more than ${limit}. Repeat less, or use JSON.`);
    }
    if (isAlias(node)) {
      const target = this.#targets.get(node);
      if (!target) throw this.#fail(node, 'this alias has no anchor before it. Quote text that begins with *.');
      return this.#value(target, depth);
    }
    if (node.tag && !STANDARD_TAG.test(node.tag)) {
      throw this.#fail(node, 'this YAML tag is not supported. Quote text that begins with !.');
    }
    if (isScalar(node)) return this.#scalar(node);
    return isSeq(node) ? node.items.map((item) => this.#value(item, depth + 1)) : this.#map(node, depth);
  }

  #scalar(node: Scalar): Tree {
    const text = node.source ?? '';
    this.#characters += text.length;
    if (this.retabbed && node.type?.startsWith('BLOCK') && /^ /m.test(text)) {
      throw this.#fail(node, 'the tabs in this block may be indentation or text. Indent the file with spaces.');
    }
    if (node.tag ? node.tag.endsWith(':str') : node.type !== 'PLAIN') return text;
    if (NULL.test(text)) return null;
    return UNSETTLED.test(text) ? new Plain(text) : text;
  }

  #map(node: YAMLMap, depth: number): Tree {
    const map = new Map<string, Tree>();
    const seen = new Map<string, Node>();
    for (const pair of node.items) {
      const key = this.yaml.isAlias(pair.key) ? this.#targets.get(pair.key) : pair.key;
      if (!this.yaml.isScalar(key)) throw this.#fail(node, 'a key here is not text. Quote text that begins with {.');
      const name = key.source ?? '';
      this.#characters += name.length;
      const value = this.#value(pair.value, depth + 1);
      if (name === '<<' && key.type === 'PLAIN') {
        for (const merged of Array.isArray(value) ? value : [value]) {
          if (!(merged instanceof Map)) throw this.#fail(key, '<< merges only maps. Give it a map or a list of maps.');
          for (const [other, item] of merged) if (!map.has(other)) map.set(other, item);
        }
        continue;
      }
      const first = seen.get(name);
      if (first) throw new SetTwice(this.fault, depth === 0 ? name : undefined, this.#line(key), this.#line(first));
      seen.set(name, key);
      map.set(name, value);
    }
    return map;
  }

  #line(node: Node): number {
    return lineAt(this.text, node.range?.[0] ?? 0);
  }

  #fail(node: Node, problem: string): Error {
    return this.fault(this.#line(node), problem);
  }
}
