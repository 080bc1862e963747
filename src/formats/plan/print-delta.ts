import { printable } from '../../model/printable.js';
import { parseJson } from '../state/json.js';
import { Hidden, type Mask, type Shown } from '../state/mask.js';
import {
  capped,
  enclose,
  encoded,
  entry,
  isMultiline,
  labeller,
  linesOf,
  plural,
  printValue,
  quote,
  shorten,
} from '../state/print.js';
import { align } from './align.js';
import { changedParts, type Delta, deltaOf, type MapDelta } from './delta.js';

/** Unchanged attributes that are shown all the same, because they tell people which object this is. */
const IDENTIFYING = new Set(['id', 'name']);
const CONTEXT_LINES = 3;
/** Of one line. What a plan sets or changes is what people approve, so far more of it is shown than of other text. */
const LONGEST_CHANGE = 64_000;
const LONGEST_JSON = 256 * 1024;
const DEEPEST_JSON = 32;

/** Prints deltas in the engines' notation. Lines are indented relative to the column of their mark. */
export class DeltaPrinter {
  readonly #mask: Mask;

  constructor(mask: Mask) {
    this.#mask = mask;
  }

  /** The members of a map: those that changed, and a count of the others. */
  members({ members }: MapDelta, noun = 'attribute'): string[] {
    const shown = members.filter(
      ([key, delta]) => delta.kind !== 'same' || (IDENTIFYING.has(key) && delta.value !== null),
    );
    const label = labeller(shown.map(([key]) => key));
    const hidden = members.filter(
      ([key, delta]) => delta.kind === 'same' && delta.value !== null && !IDENTIFYING.has(key),
    );
    return [...capped(shown, ([key, delta]) => this.member(label(key), delta)), ...unchanged(hidden.length, noun)];
  }

  /** One line or more for a named member, or with no label for a member of a list. */
  member(label: string, delta: Delta): string[] {
    const mark = markOf(delta);
    const suffix = label === '' ? ',' : mark === '- ' ? ' -> null' : '';
    const lines = entry(mark, label, this.#value(delta), suffix);
    if (delta.forces) lines[0] += ' # forces replacement';
    return lines;
  }

  #value(delta: Delta): string[] {
    if (delta.kind === 'same') return this.#print(delta.value, '  ');
    if (delta.kind === 'map') return enclose('{', this.members(delta, 'element'), '}');
    if (delta.kind === 'list') {
      const items = delta.members.map(([, member]) => member);
      const isPlain = items.every((item) => item.kind !== 'same' || !(item.value instanceof Map));
      const lines = withContext(
        items,
        (item) => item.kind !== 'same',
        isPlain ? 1 : 0,
        'element',
        (item) => this.member('', item),
      );
      return enclose('[', lines, ']');
    }
    const { before, after } = delta;
    if (before == null && after !== undefined) return this.#print(after, '+ ');
    if (after == null || before === undefined)
      return entry('', '', this.#print(before ?? null, '- '), after === null ? ' -> null' : '');
    if (before instanceof Hidden && after instanceof Hidden) return this.#print(after, '  ');
    if (typeof before === 'string' && typeof after === 'string') return this.#text(before, after);
    const [first, ...rest] = this.#print(after, '+ ');
    return [...entry('', '', this.#print(before, '- '), ` -> ${first}`), ...rest];
  }

  /** Strings that hold JSON or several lines are compared by their parts. */
  #text(before: string, after: string): string[] {
    const old = this.#decode(before);
    const now = this.#decode(after);
    if (old !== undefined && now !== undefined) {
      const delta = deltaOf(old, now);
      const lines = encoded(this.#value(delta));
      if (delta.kind === 'same') lines[0] += ' # only its formatting changes';
      return lines;
    }
    if (!isMultiline(before) && !isMultiline(after))
      return [(changedParts(before, after) ?? [before, after]).map((side) => quote(side, LONGEST_CHANGE)).join(' -> ')];
    // A final line break is one more line where only one side has it, or the change could not be seen.
    const split = before.endsWith('\n') === after.endsWith('\n') ? linesOf : (text: string) => text.split('\n');
    const [a, b] = [split(before), split(after)];
    const lines = withContext(
      align(a, b, () => false),
      (pair) => !pair.same,
      CONTEXT_LINES,
      'line',
      (pair) => {
        const line =
          pair.after === undefined ? `- ${a[pair.before ?? 0]}` : `${pair.same ? ' ' : '+'} ${b[pair.after]}`;
        return [printable(shorten(line, pair.same ? undefined : LONGEST_CHANGE))];
      },
    );
    return enclose('<<-EOT', lines, 'EOT');
  }

  #print(value: Shown, mark: string): string[] {
    const longest = mark === '+ ' ? LONGEST_CHANGE : undefined;
    return printValue(value, { mark, longest, decode: (text) => this.#decode(text) });
  }

  /** Masks again, since decoding can bring out a secret that escapes had disguised. */
  #decode(text: string): Shown | undefined {
    if (text.length > LONGEST_JSON || !/^\s*[[{]/.test(text)) return undefined;
    try {
      const value = this.#mask.value(parseJson(text));
      return depthOf(value) <= DEEPEST_JSON ? value : undefined;
    } catch {
      return undefined;
    }
  }
}

function depthOf(value: Shown): number {
  if (!(value instanceof Map) && !Array.isArray(value)) return 0;
  return 1 + [...value.values()].reduce((deepest: number, item) => Math.max(deepest, depthOf(item)), 0);
}

function markOf(delta: Delta): string {
  if (delta.kind === 'same') return '  ';
  if (delta.kind !== 'whole') return '~ ';
  if (delta.after === undefined) return '- ';
  if (delta.before == null) return '+ ';
  return '~ ';
}

/** Prints the changed items with `context` neighbours on each side, and counts the rest. */
function withContext<T>(
  items: T[],
  changed: (item: T) => boolean,
  context: number,
  noun: string,
  print: (item: T) => string[],
): string[] {
  const parts: (() => string[])[] = [];
  let skipped = 0;
  const flush = () => {
    const lines = unchanged(skipped, noun);
    if (skipped > 0) parts.push(() => lines);
    skipped = 0;
  };
  for (const [index, item] of items.entries()) {
    if (items.slice(Math.max(0, index - context), index + context + 1).some(changed)) {
      flush();
      parts.push(() => print(item));
    } else skipped++;
  }
  flush();
  return capped(parts, (part) => part());
}

function unchanged(count: number, noun: string): string[] {
  return count > 0 ? [`  # (${plural(count, `unchanged ${noun}`)} hidden)`] : [];
}
