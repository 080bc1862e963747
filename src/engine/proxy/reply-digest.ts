import { createHash } from 'node:crypto';
import { decode, encode } from '@msgpack/msgpack';
import { type Field, fieldsOf } from './wire.js';

/** In the reply to a read or a function, this field holds the value. In that, the same number holds its MessagePack. */
const VALUE = 1;

/**
 * The same for two replies only if they are the same bytes, apart from the order of a map's entries. Providers that are
 * built on the plugin framework write those in a random order.
 */
export function digestOfReply(path: string, message: Buffer): string {
  const hasValue = !/\/Configure(Provider)?$/.test(path);
  const hash = createHash('sha256');
  for (const field of fieldsOf(message)) {
    const sorted = hasValue && field.number === VALUE ? withSortedMaps(field) : undefined;
    const bytes = sorted ?? field.raw;
    hash.update(`${sorted ? 'sorted' : 'raw'} ${bytes.length} `).update(bytes);
  }
  return hash.digest('base64');
}

/** Nothing for a value in any other form, which then counts byte for byte. */
function withSortedMaps({ value }: Field): Uint8Array | undefined {
  try {
    const [packed, more] = fieldsOf(value);
    if (packed?.number !== VALUE || more) return undefined;
    // Strings stay bytes and integers keep every digit, so that no two values become one.
    return encode(decode(packed.value, { rawStrings: true, useBigInt64: true }), { sortKeys: true, useBigInt64: true });
  } catch {
    return undefined;
  }
}
