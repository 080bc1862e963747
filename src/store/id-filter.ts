import { randomInt } from 'node:crypto';
import type { BlobId } from '../model/spec.js';

/** With these, about one id in 20,000 is wrongly said to be in a full layer. */
const BITS_PER_ID = 24;
const PROBES = 8;
const FIRST_LAYER_IDS = 2 ** 16;

/**
 * A Bloom filter of blob ids, which grows as it fills: a few bytes an id, where a `Set` takes about a hundred. It never
 * misses an id that was added. Ids are digests already, so nothing needs hashing.
 */
export class IdFilter {
  readonly #layers: Uint8Array[] = [];
  /** So that the next run errs about other ids. */
  readonly #salt = randomInt(2 ** 32);
  #room = 0;

  add(id: BlobId): void {
    if (this.has(id)) return;
    if (this.#room === 0) {
      this.#room = FIRST_LAYER_IDS * 4 ** this.#layers.length;
      this.#layers.push(new Uint8Array((this.#room * BITS_PER_ID) / 8));
    }
    this.#room -= 1;
    const layer = this.#layers.at(-1) as Uint8Array;
    for (const [byte, mask] of this.#bitsOf(id, layer)) layer[byte] = (layer[byte] as number) | mask;
  }

  has(id: BlobId): boolean {
    return this.#layers.some((layer) =>
      this.#bitsOf(id, layer).every(([byte, mask]) => (layer[byte] as number) & mask),
    );
  }

  #bitsOf(id: BlobId, { length }: Uint8Array): [byte: number, mask: number][] {
    const [start, step] = [Number.parseInt(id.slice(0, 11), 16), Number.parseInt(id.slice(-11), 16) + this.#salt];
    return Array.from({ length: PROBES }, (_, probe) => {
      const bit = (start + probe * step) % (8 * length);
      return [Math.floor(bit / 8), 1 << (bit % 8)];
    });
  }
}
