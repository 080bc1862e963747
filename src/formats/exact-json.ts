import { isInteger, isSafeNumber, LosslessNumber, parse, stringify } from 'lossless-json';

/** Parses JSON with no digit lost: a number stays a number where that is exact, else a bigint or a `LosslessNumber`. */
export function parseValue(json: string): unknown {
  const exact = (text: string) =>
    isSafeNumber(text) ? Number(text) : isInteger(text) ? BigInt(text) : new LosslessNumber(text);
  // The native parser is many times quicker, and exact where no number has more than 15 digits.
  return /\d[\d.]{15}|\d[eE][+-]?\d{3}/.test(json) ? parse(json, null, exact) : JSON.parse(json);
}

export function formatJson(value: unknown, indent?: number): string {
  return stringify(value, null, indent) ?? 'null';
}
