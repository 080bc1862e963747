/** The first `most` texts, and how many more there are. `show` marks each one that is shown. */
export function firstFew(texts: string[], most: number, show: (text: string) => string = (text) => text): string {
  const rest = texts.length - most;
  return texts.slice(0, most).map(show).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** Like `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T>(items: T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}
