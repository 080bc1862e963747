/** Reads of a remote store mostly wait, so many go at once. */
const AT_ONCE = 32;

/** Maps every item, several at a time. After a failure none is begun, and those under way are awaited. */
export async function each<T, R>(items: Iterable<T>, work: (item: T) => Promise<R>, atOnce = AT_ONCE): Promise<R[]> {
  const waiting = [...items].entries();
  const results: R[] = [];
  const errors: unknown[] = [];
  const lane = async () => {
    for (const [index, item] of waiting) {
      if (errors.length > 0) return;
      try {
        results[index] = await work(item);
      } catch (error) {
        errors.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  if (errors.length > 0) throw errors[0];
  return results;
}
