import type { Few, Line, Range, Window } from './types.js';

/** A list may have shrunk since its reader learned its length, so a range past its end gives the last window. */
export function windowOf<T>(all: T[], { offset, limit }: Range): Window<T> {
  const start = offset < all.length ? offset : Math.max(Math.ceil(all.length / limit) - 1, 0) * limit;
  return { total: all.length, offset: start, items: all.slice(start, start + limit) };
}

export const few = <T>(all: T[], most: number): Few<T> => ({ count: all.length, first: all.slice(0, most) });

export function tallyBy<T, Key extends string>(all: T[], keyOf: (one: T) => Key): Partial<Record<Key, number>> {
  const counts: Partial<Record<Key, number>> = {};
  for (const one of all) counts[keyOf(one)] = (counts[keyOf(one)] ?? 0) + 1;
  return counts;
}

/** Tells whether some texts have, between them, every word that was typed. */
export function matcher(typed = ''): (...texts: (string | null | undefined)[]) => boolean {
  const fold = (text: string) => text.normalize().toLowerCase();
  const words = fold(typed).split(/\s+/).filter(Boolean);
  return (...texts) => {
    const whole = words.length > 0 ? fold(texts.join(' ')) : '';
    return words.every((word) => whole.includes(word));
  };
}

export function windowOfLines(lines: string[], query: Range & { text?: string | undefined }): Window<Line> {
  const matches = matcher(query.text);
  const found = [...lines.keys()].filter((index) => matches(lines[index]));
  const { items, ...rest } = windowOf(found, query);
  return { ...rest, items: items.map((index) => ({ number: index + 1, text: lines[index] as string })) };
}
