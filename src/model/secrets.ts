import { formatKey, mapKeys } from './address.js';

export const REDACTED = '(redacted)';

/** Shorter text turns up by chance in every message. Values that the engine marks are masked at any length. */
const SHORTEST = 4;
const COMMONPLACE = new Set(['true', 'false', 'null']);

/** Known secret values, and the means to keep them out of text. */
export class Secrets {
  readonly #values = new Set<string>();
  /** Every form of every value, by its first characters, so a search costs the same however many there are. */
  readonly #forms = new Map<number, string[]>();
  /** The first value that had each form. */
  readonly #owners = new Map<string, string>();

  constructor(values: Iterable<string> = []) {
    this.add(values);
  }

  add(values: Iterable<string>): void {
    for (const value of values) {
      if (!isTelling(value) || this.#values.has(value)) continue;
      this.#values.add(value);
      // The engine composes accents in every string that it reads.
      const spellings = [...new Set([value, value.normalize()])].flatMap((text) => [text, ...partsOf(text)]);
      for (const form of new Set(spellings.flatMap(formsOf))) {
        if (this.#owners.has(form)) continue;
        this.#owners.set(form, value);
        const key = keyAt(form, 0);
        const forms = this.#forms.get(key);
        if (forms) forms.push(form);
        else this.#forms.set(key, [form]);
      }
    }
  }

  values(): string[] {
    return [...this.#values];
  }

  foundIn(text: string): boolean {
    return this.firstIn(text) !== undefined;
  }

  /** The first secret that the text holds, in whatever form. */
  firstIn(text: string): string | undefined {
    for (const [start, end] of this.#find(text)) return this.#owners.get(text.slice(start, end));
    return undefined;
  }

  scrub(text: string): string {
    let clean = '';
    let shown = 0;
    for (const [start, end] of this.#find(text)) {
      // Secrets that overlap go as one.
      if (start >= shown) clean += text.slice(shown, start) + REDACTED;
      shown = Math.max(shown, end);
    }
    return clean + text.slice(shown);
  }

  /** Only an address's keys come from values. */
  scrubKeys(address: string): string {
    return mapKeys(address, (key) => this.scrub(key));
  }

  /** The start and end of each secret in the text, by start. */
  *#find(text: string): Generator<[number, number]> {
    if (this.#forms.size === 0) return;
    for (let start = 0; start + SHORTEST <= text.length; start += 1) {
      for (const form of this.#forms.get(keyAt(text, start)) ?? NONE) {
        if (start + form.length <= text.length && text.startsWith(form, start)) yield [start, start + form.length];
      }
    }
  }
}

const NONE: string[] = [];

function keyAt(text: string, start: number): number {
  let key = 0;
  for (let index = start; index < start + SHORTEST; index += 1) key = (key * 131 + text.charCodeAt(index)) & 0x3fffffff;
  return key;
}

/** Whether a value can be recognised in text. */
export function isTelling(value: string): boolean {
  return value.trim().length >= SHORTEST && !COMMONPLACE.has(value);
}

const PARTS = [
  /^(?:bearer|basic|token) +(\S+)$/gi,
  /:\/\/[^\s:/@]*:([^\s/@]+)@/g,
  /(?:key|secret|token|password|passwd|pwd)\w{0,20}" ?: ?"([^"]+)"/gi,
  /(?:key|secret|token|password|passwd|pwd)\w{0,20}=([^\s;&=]+)/gi,
];
/** Credentials are short, and a longer value is data. */
const LONGEST_WITH_PARTS = 65_536;

/** What a server would quote of a header, an address, a JSON document or a connection string: the credential alone. */
function partsOf(value: string): string[] {
  if (value.length > LONGEST_WITH_PARTS) return [];
  const parts = PARTS.flatMap((pattern) => [...value.matchAll(pattern)].map((match) => match[1] ?? ''));
  return parts.map((part) => part.replaceAll('\\n', '\n')).filter(isTelling);
}

/** The ways a value is commonly written into a message: quoted, encoded, or line by line. */
function formsOf(value: string): string[] {
  const quoted = JSON.stringify(value).slice(1, -1);
  const goQuoted = quoted.replace(/[<>&]/g, (c) => `\\u00${c.charCodeAt(0).toString(16)}`);
  const bytes = Buffer.from(value);
  const lines = value.split('\n').map((line) => line.trim());
  return [
    value,
    quoted,
    goQuoted,
    formatKey(value).slice(2, -2),
    encodeURIComponent(bytes.toString()),
    bytes.toString('base64').replace(/=+$/, ''),
    ...(lines.length > 1 ? lines.filter((line) => line.length >= 2 * SHORTEST || line === value.trim()) : lines),
  ].filter(isTelling);
}
