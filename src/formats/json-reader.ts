// The one reader of JSON whose numbers must keep every digit, and what can be said about its text.

const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const COMMENT = new RegExp(String.raw`${STRING}|(//.*|#.*|/\*[^]*?(?:\*/|$))`, 'g');
const TRAILING_COMMA = new RegExp(String.raw`${STRING}|(,)(?=\s*[\]}])`, 'g');
const COLON = /\s*:/y;

export interface Reading {
  /** What a number becomes. If that is a JavaScript number, it must be `Number(digits)`. */
  number(digits: string): unknown;
  /** Objects become maps, which keep the order of keys such as "10" and "2". */
  maps?: boolean;
}

/**
 * `JSON.parse`, with a say in what numbers become. Those that it must not round pass through it as tagged strings,
 * which is several times quicker than the parser of lossless-json. Its errors quote the text, which may be secret.
 */
export function parseExact(text: string, { number, maps }: Reading): unknown {
  const tag = `${crypto.randomUUID()}:`;
  const numbers: unknown[] = [];
  const token = /"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
  let tagged = '';
  let copied = 0;
  const replace = (start: number, end: number, by: string) => {
    tagged += text.slice(copied, start) + by;
    copied = end;
  };
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const { 0: found, index: start } = match;
    if (found === '"') {
      token.lastIndex = endOfString(text, start);
      // With a letter before it, no key looks like an index.
      if (maps && endsKey(text, token.lastIndex)) replace(start, start + 1, '"k');
      continue;
    }
    const value = number(found);
    // A number in the place of a key must stay the error that it is.
    if (typeof value === 'number' || endsKey(text, token.lastIndex)) continue;
    replace(start, token.lastIndex, `"${tag}${numbers.push(value) - 1}"`);
  }

  const revive = (value: unknown): unknown => {
    if (typeof value === 'string') return value.startsWith(tag) ? numbers[Number(value.slice(tag.length))] : value;
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map(revive);
    const entries = Object.entries(value);
    if (maps) return new Map(entries.map(([key, item]) => [key.slice(1), revive(item)]));
    // Assignment is safe even for `__proto__`, which the native parser has already made an own property.
    for (const [key, item] of entries) (value as Record<string, unknown>)[key] = revive(item);
    return value;
  };
  const parsed: unknown = JSON.parse(tagged + text.slice(copied));
  return maps || numbers.length > 0 ? revive(parsed) : parsed;
}

/** Turns comments and trailing commas into spaces, so that offsets and lines stay where they were. */
export function strictJson(source: string): string {
  const blank = (token: string, unwanted?: string) => (unwanted ? unwanted.replace(/[^\n]/g, ' ') : token);
  return source.replace(COMMENT, blank).replace(TRAILING_COMMA, blank);
}

/** Where JSON first nests deeper than `limit`. Ask before parsing, which recurses. */
export function offsetPastDepth(text: string, limit: number): number | undefined {
  const token = /[[\]{}"]/g;
  for (let depth = 0; token.test(text); ) {
    const start = token.lastIndex - 1;
    if (text[start] === '"') token.lastIndex = endOfString(text, start);
    else depth += text[start] === '[' || text[start] === '{' ? 1 : -1;
    if (depth > limit) return start;
  }
  return undefined;
}

export interface Repetition {
  key: string;
  offset: number;
  firstOffset: number;
  /** It is a key of the document itself. */
  topLevel: boolean;
}

/** Each place where valid JSON sets a key that its object has already. */
export function* repeatedKeys(text: string): Generator<Repetition> {
  const token = /[{}"]/g;
  const open: Map<string, number>[] = [];
  const isObject = /^\s*\{/.test(text);
  while (token.test(text)) {
    const offset = token.lastIndex - 1;
    if (text[offset] === '{') open.push(new Map());
    else if (text[offset] === '}') open.pop();
    else {
      token.lastIndex = endOfString(text, offset);
      if (!endsKey(text, token.lastIndex)) continue;
      const spelled = text.slice(offset + 1, token.lastIndex - 1);
      const key = spelled.includes('\\') ? (JSON.parse(`"${spelled}"`) as string) : spelled;
      const firstOffset = open.at(-1)?.get(key);
      if (firstOffset === undefined) open.at(-1)?.set(key, offset);
      else yield { key, offset, firstOffset, topLevel: isObject && open.length === 1 };
    }
  }
}

/** Where text stops being JSON. `JSON.parse` often gives no position. */
export async function offsetOfError(text: string): Promise<number> {
  const { parse } = await import('lossless-json');
  try {
    parse(text, null, { onDuplicateKey: () => undefined });
  } catch (error) {
    const position = /position (\d+)$/.exec(String(error))?.[1];
    if (position) return Math.min(Number(position), text.trimEnd().length);
  }
  return 0;
}

function endsKey(text: string, offset: number): boolean {
  COLON.lastIndex = offset;
  return COLON.test(text);
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}
