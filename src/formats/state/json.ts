import { LosslessNumber } from 'lossless-json';
import { parseExact } from '../json-reader.js';

/** A number is a `LosslessNumber` only where a JavaScript number would not print the same digits. */
export type Json = null | boolean | number | string | LosslessNumber | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof LosslessNumber);
}

/** A member of an object or array. Keys come from users, so inherited ones such as `constructor` never count. */
export function member(value: Json | undefined, key: string | number): Json | undefined {
  if (Array.isArray(value)) return typeof key === 'number' ? value[key] : undefined;
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** `JSON.parse`, keeping each number as it was spelled. */
export function parseJson(text: string): Json {
  const number = (digits: string) => (String(Number(digits)) === digits ? Number(digits) : new LosslessNumber(digits));
  return parseExact(text, { number }) as Json;
}

/** `JSON.stringify`, keeping every digit. */
export function stringifyJson(value: unknown, indent?: number): string {
  const tag = `number-${crypto.randomUUID()}:`;
  let tagged = false;
  const replacer = (_key: string, item: unknown) => {
    if (!(item instanceof LosslessNumber)) return item;
    tagged = true;
    return tag + item.value;
  };
  const text = JSON.stringify(value, replacer, indent);
  return tagged ? text.replace(new RegExp(`"${tag}([^"]+)"`, 'g'), '$1') : text;
}

/** Compact JSON with sorted keys: equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  if (value instanceof LosslessNumber) return value.value;
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  const record = value as Record<string, unknown>;
  let text = '';
  for (const key of Object.keys(record).sort()) {
    if (record[key] !== undefined) text += `${text && ','}${JSON.stringify(key)}:${canonicalJson(record[key])}`;
  }
  return `{${text}}`;
}

/** Reads each buffer once. Callers must change neither the buffer nor what is read from it. */
export function oncePerBuffer<T>(read: (bytes: Uint8Array) => T): (bytes: Uint8Array) => T {
  const results = new WeakMap<Uint8Array, T>();
  return (bytes) => {
    const result = results.get(bytes) ?? read(bytes);
    results.set(bytes, result);
    return result;
  };
}
