/** How many characters two texts share, or members two lists, at their start, and how many more at their end. */
export function commonEnds(a: string | string[], b: string | string[]): { start: number; end: number } {
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start += 1;
  while (start + end < shorter && a.at(-end - 1) === b.at(-end - 1)) end += 1;
  return { start, end };
}
