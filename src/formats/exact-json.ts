import { isInteger, isSafeNumber, LosslessNumber, stringify } from 'lossless-json';
import { parseExact } from './json-reader.js';

/** A number where that is exact, else a bigint or a `LosslessNumber`. */
export function exactNumber(text: string): number | bigint | LosslessNumber {
  return isSafeNumber(text) ? Number(text) : isInteger(text) ? BigInt(text) : new LosslessNumber(text);
}

/** Parses JSON with no digit lost, into the values that the library gives its callers. */
export function parseValue(json: string): unknown {
  return parseExact(json, { number: exactNumber });
}

export function formatJson(value: unknown, indent?: number): string {
  return stringify(value, null, indent) ?? 'null';
}
