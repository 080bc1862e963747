/** Gives each item a key for React. Masking can make two names alike, so a repeated one is numbered. */
export function keyed<T>(items: T[], nameOf: (item: T) => string): [key: string, item: T][] {
  const seen = new Map<string, number>();
  return items.map((item) => {
    const name = nameOf(item);
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return [`${seen.get(name)} ${name}`, item];
  });
}
