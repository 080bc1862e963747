import { commonEnds } from '../../model/common-ends.js';

/** Indexes into the old and the new sequence. One is absent where an item came or went. */
export interface Pairing {
  before?: number;
  after?: number;
  same: boolean;
}

/** Past this many comparisons, what differs is treated as one block. */
const MOST_CELLS = 1_000_000;

/**
 * Lines up two sequences by their longest common subsequence. Between the common items, an old and a new one are
 * paired where `related` allows; otherwise removals come before additions.
 */
export function align(a: string[], b: string[], related: (before: number, after: number) => boolean): Pairing[] {
  const pairings: Pairing[] = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [...common(a, b), [a.length, b.length] as const]) {
    while (i < nextI && j < nextJ && related(i, j)) pairings.push({ before: i++, after: j++, same: false });
    while (i < nextI) pairings.push({ before: i++, same: false });
    while (j < nextJ) pairings.push({ after: j++, same: false });
    if (i < a.length) pairings.push({ before: i++, after: j++, same: true });
  }
  return pairings;
}

function common(a: string[], b: string[]): (readonly [number, number])[] {
  const { start, end } = commonEnds(a, b);
  const matches = Array.from({ length: start }, (_, index): readonly [number, number] => [index, index]);
  const [rows, columns] = [a.length - start - end, b.length - start - end];

  if (rows * columns <= MOST_CELLS) {
    const lengths = new Uint16Array((rows + 1) * (columns + 1));
    const at = (i: number, j: number) => lengths[i * (columns + 1) + j] ?? 0;
    for (let i = rows - 1; i >= 0; i--) {
      for (let j = columns - 1; j >= 0; j--) {
        const equal = a[start + i] === b[start + j];
        lengths[i * (columns + 1) + j] = equal ? at(i + 1, j + 1) + 1 : Math.max(at(i + 1, j), at(i, j + 1));
      }
    }
    for (let i = 0, j = 0; i < rows && j < columns; ) {
      if (a[start + i] === b[start + j]) matches.push([start + i++, start + j++]);
      else if (at(i + 1, j) >= at(i, j + 1)) i++;
      else j++;
    }
  }

  for (let i = start + rows, j = start + columns; i < a.length; ) matches.push([i++, j++]);
  return matches;
}
