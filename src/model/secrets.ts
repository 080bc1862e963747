export const REDACTED = '(redacted)';

/** Shorter text turns up by chance in every message. Values that the engine marks are masked at any length. */
const SHORTEST = 4;
const COMMONPLACE = new Set(['true', 'false', 'null']);
/** A long secret is recognised by its start, which keeps the search quick. */
const PROBE_LENGTH = 256;

/** Known secret values, and the means to keep them out of text. */
export class Secrets {
  readonly #values = new Set<string>();
  #forms: string[] | undefined;

  constructor(values: Iterable<string> = []) {
    this.add(values);
  }

  add(values: Iterable<string>): void {
    for (const value of values) {
      if (!isTelling(value) || this.#values.has(value)) continue;
      this.#values.add(value);
      this.#forms = undefined;
    }
  }

  values(): string[] {
    return [...this.#values];
  }

  foundIn(text: string): boolean {
    return this.#allForms().some((form) => holds(text, form));
  }

  scrub(text: string): string {
    let clean = text;
    for (const form of this.#allForms()) if (holds(clean, form)) clean = clean.replaceAll(form, '\0');
    return clean.replaceAll('\0', REDACTED);
  }

  /** Longest first, so that a secret which contains another goes whole. */
  #allForms(): string[] {
    this.#forms ??= [...new Set([...this.#values].flatMap(formsOf))].sort((a, b) => b.length - a.length);
    return this.#forms;
  }
}

function holds(text: string, form: string): boolean {
  return form.length <= text.length && text.includes(form.slice(0, PROBE_LENGTH)) && text.includes(form);
}

function isTelling(value: string): boolean {
  return value.trim().length >= SHORTEST && !COMMONPLACE.has(value);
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
    encodeURIComponent(bytes.toString()),
    bytes.toString('base64').replace(/=+$/, ''),
    ...(lines.length > 1 ? lines.filter((line) => line.length >= 2 * SHORTEST || line === value.trim()) : lines),
  ].filter(isTelling);
}
