import * as z from 'zod';
import { SERVER_LIMITS } from './limits.js';
import { text } from './schemas/common.js';

export const paging = {
  after: text.optional().describe('The `next` of the page before'),
  limit: z.coerce.number().pipe(z.int().min(1).max(SERVER_LIMITS.pageItems)).default(1000),
};

export interface Page<T> {
  items: T[];
  /** `null` on the last page. */
  next: string | null;
}

/** A page begins after a key and not at a place, so an item that comes or goes meanwhile moves no other. */
export function pageOf<T>(
  all: T[],
  keyOf: (item: T) => string,
  query: { after?: string | undefined; limit: number; newestFirst?: boolean | undefined },
) {
  const { after, limit, newestFirst } = query;
  const precedes = (a: string, b: string) => (newestFirst ? a > b : a < b);
  const rest = all
    .map((item) => ({ item, key: keyOf(item) }))
    .filter(({ key }) => !after || precedes(after, key))
    .sort((a, b) => (precedes(a.key, b.key) ? -1 : 1));
  const next = rest.length > limit ? (rest[limit - 1]?.key ?? null) : null;
  return { items: rest.slice(0, limit).map(({ item }) => item), next } satisfies Page<T>;
}
