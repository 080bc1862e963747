/** The name that a mistyped one most likely meant, if any is within `reach` edits. */
export function nearest(name: string, names: Iterable<string>, reach: number): string | undefined {
  let best: string | undefined;
  let least = reach + 1;
  for (const candidate of names) {
    if (Math.abs(candidate.length - name.length) > reach) continue;
    const edits = distance(name.toLowerCase(), candidate.toLowerCase());
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}

/** Insertions, deletions, substitutions and swaps of neighbours. */
function distance(a: string, b: string): number {
  const table: number[][] = [];
  const at = (i: number, j: number) => (i === 0 || j === 0 ? i + j : (table[i]?.[j] ?? Infinity));
  for (let i = 1; i <= a.length; i++) {
    const row: number[] = [];
    table[i] = row;
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replace = at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row[j] = Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, replace, swapped ? at(i - 2, j - 2) + 1 : Infinity);
    }
  }
  return at(a.length, b.length);
}
