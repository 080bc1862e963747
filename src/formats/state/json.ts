import { LosslessNumber } from 'lossless-json';

/** A number is a `LosslessNumber` only where a JavaScript number would not print the same digits. */
export type Json = null | boolean | number | string | LosslessNumber | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof LosslessNumber);
}

/** A member of an object or array. Keys come from users, so inherited ones such as `constructor` never count. */
export function member(value: Json | undefined, key: string | number): Json | undefined {
  if (Array.isArray(value)) return typeof key === 'number' ? value[key] : undefined;
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/**
 * `JSON.parse`, keeping every digit. The few numbers that would be rounded pass through the native parser as tagged
 * strings. The parser of lossless-json is several times slower.
 */
export function parseJson(text: string): Json {
  const tag = newTag();
  const tagged = tagInexactNumbers(text, tag);
  const revive = (value: Json): Json => {
    if (typeof value === 'string') return value.startsWith(tag) ? new LosslessNumber(value.slice(tag.length)) : value;
    if (Array.isArray(value)) return value.map(revive);
    // Assignment is safe even for `__proto__`, which the native parser has already made an own property.
    if (isObject(value)) for (const [key, item] of Object.entries(value)) value[key] = revive(item);
    return value;
  };
  const parsed = JSON.parse(tagged) as Json;
  return tagged.length === text.length ? parsed : revive(parsed);
}

/** `JSON.stringify`, keeping every digit. */
export function stringifyJson(value: unknown, indent?: number): string {
  const tag = newTag();
  let tagged = false;
  const replacer = (_key: string, item: unknown) => {
    if (!(item instanceof LosslessNumber)) return item;
    tagged = true;
    return tag + item.value;
  };
  const text = JSON.stringify(value, replacer, indent);
  return tagged ? text.replace(new RegExp(`"${tag}([^"]+)"`, 'g'), '$1') : text;
}

/** Compact JSON with sorted keys: equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  if (value instanceof LosslessNumber) return value.value;
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  const record = value as Record<string, unknown>;
  let text = '';
  for (const key of Object.keys(record).sort()) {
    if (record[key] !== undefined) text += `${text && ','}${JSON.stringify(key)}:${canonicalJson(record[key])}`;
  }
  return `{${text}}`;
}

/** Where valid JSON first sets a key that its object has already. */
export function offsetOfRepeatedKey(text: string): number | undefined {
  const token = /[{}"]/g;
  const colon = /\s*:/y;
  const open: Set<string>[] = [];
  while (token.test(text)) {
    const start = token.lastIndex - 1;
    if (text[start] === '{') open.push(new Set());
    else if (text[start] === '}') open.pop();
    else {
      const end = endOfString(text, start);
      token.lastIndex = colon.lastIndex = end;
      if (!colon.test(text)) continue;
      const spelled = text.slice(start + 1, end - 1);
      const key = spelled.includes('\\') ? (JSON.parse(`"${spelled}"`) as string) : spelled;
      if (open.at(-1)?.has(key)) return start;
      open.at(-1)?.add(key);
    }
  }
  return undefined;
}

/** Where JSON first nests deeper than `limit`. */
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

export function textOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString();
}

/** Reads each buffer once. Callers must change neither the buffer nor what is read from it. */
export function oncePerBuffer<T>(read: (bytes: Uint8Array) => T): (bytes: Uint8Array) => T {
  const results = new WeakMap<Uint8Array, T>();
  return (bytes) => {
    const result = results.get(bytes) ?? read(bytes);
    results.set(bytes, result);
    return result;
  };
}

function newTag(): string {
  return `number-${crypto.randomUUID()}:`;
}

function tagInexactNumbers(text: string, tag: string): string {
  const token = /"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
  let tagged = '';
  let copied = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [found] = match;
    if (found === '"') token.lastIndex = endOfString(text, match.index);
    else if (String(Number(found)) !== found) {
      tagged += `${text.slice(copied, match.index)}"${tag}${found}"`;
      copied = token.lastIndex;
    }
  }
  return tagged + text.slice(copied);
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}
