import { lastSegment, numbered } from './layout.js';
import type { Store } from './store.js';

export const REVIEWS = 'reviews/';

/** Points a review's key at a run. An earlier run under that key can then be named only by its id. */
export async function nameReview(store: Store, key: string, run: string): Promise<void> {
  const folder = `${REVIEWS}${key}/`;
  for (;;) {
    const last = (await store.list(folder)).at(-1);
    if (await store.createJson(numbered(folder, last ? Number(lastSegment(last.key)) + 1 : 1), { run })) return;
  }
}

/** The id of the latest run that was saved under the key. */
export async function runOfReview(store: Store, key: string): Promise<string | undefined> {
  const last = (await store.list(`${REVIEWS}${key}/`)).at(-1);
  return last && (await store.getJson<{ run: string }>(last.key))?.run;
}
