import type { StateVersion } from '../model/record.js';
import type { BlobId } from '../model/spec.js';
import type { BlobEntry } from './blobs.js';
import { each } from './each.js';
import { IdFilter } from './id-filter.js';
import { decodeJson, isEncodedJson } from './json.js';
import { blobKey, type Store, TRASH } from './store.js';

/** A false match only keeps a blob. Escapes such as `\u000a` can put hex digits before an id, but never after. */
const REFERENCE = /[0-9a-f]{32}(?![0-9a-f])/g;
const VERSION = /^instances\/[^/]+\/versions\//;
/** Past this many, a blob that several roots share may be read again. */
const REMEMBERED = 200_000;

/** Every blob whose id appears in a root, or in a JSON blob reached from one. It knows no schema. */
export class NeededBlobs {
  /** It may take in a blob that nothing needs, so it must never decide that one has been read. */
  readonly #needed = new IdFilter();
  readonly #read = new Set<BlobId>();

  constructor(
    private readonly store: Store,
    private readonly existing: Pick<IdFilter, 'has'>,
  ) {}

  has(id: BlobId): boolean {
    return this.#needed.has(id);
  }

  /** Takes in all that the keys of `roots` lead to, and the ids in `text`. */
  async mark(roots: BlobEntry[], text = ''): Promise<void> {
    if (this.#read.size > REMEMBERED) this.#read.clear();
    const found = new Set<BlobId>();
    const scan = (content: string) => {
      // A match would keep the whole of `content` alive.
      for (const [id] of content.matchAll(REFERENCE)) if (this.existing.has(id)) found.add(Buffer.from(id).toString());
    };
    scan(text);
    await each(roots, async ({ key }) => {
      const bytes = await this.store.get(key);
      if (bytes) scan(Buffer.from(bytes).toString('latin1'));
      // States are most of a store, and refer to nothing.
      if (bytes && VERSION.test(key)) this.#read.add(decodeJson<StateVersion>(key, bytes).state.blob);
    });
    while (found.size > 0) {
      const unread = [...found].filter((id) => !this.#read.has(id));
      for (const id of found) this.#needed.add(id);
      for (const id of unread) this.#read.add(id);
      found.clear();
      await each(unread, async (id) => {
        const bytes = (await this.store.get(blobKey(id))) ?? (await this.store.get(TRASH + id));
        if (bytes && isEncodedJson(bytes)) scan(Buffer.from(bytes).toString('latin1'));
      });
    }
  }
}
