import { textOf } from '../model/text.js';
import { damaged, newerFormat } from './cipher.js';

const JSON_FORMAT = 1;
const START = Buffer.from('{"format":');

export function encodeJson(value: unknown): Uint8Array {
  return Buffer.from(JSON.stringify({ format: JSON_FORMAT, value }));
}

/** Whether the bytes may have come from `encodeJson`, in this format or any other. */
export function isEncodedJson(bytes: Uint8Array): boolean {
  return START.equals(bytes.subarray(0, START.length));
}

export function decodeJson<T>(key: string, bytes: Uint8Array): T {
  let document: { format?: unknown; value: T } | null;
  try {
    document = JSON.parse(textOf(bytes));
  } catch {
    // The parser's message would quote the plaintext.
    document = null;
  }
  if (typeof document?.format !== 'number') throw damaged(key, 'it is not the kind of record expected there');
  if (document.format > JSON_FORMAT) throw newerFormat(key, document.format, JSON_FORMAT);
  return document.value;
}
