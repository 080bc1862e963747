import type { StateInstance } from './file.js';
import { isObject, type Json, type JsonObject, member } from './json.js';

/** Mirrors a value, as in a plan's JSON: `true` marks everything at and below that place. */
export type Marks = Json | undefined;

export interface Marked {
  value: Json | undefined;
  marks: Marks;
}

/** An object's attributes as a plan would give them, with its sensitive paths and `alsoSensitive` as marks. */
export function attributesOf(instance: StateInstance, alsoSensitive: readonly string[] = []): Marked {
  const value = unwrap(instance.attributes ?? instance.attributes_flat ?? {});
  let marks: Marks;
  const paths = Array.isArray(instance.sensitive_attributes) ? instance.sensitive_attributes : [];
  for (const path of paths) marks = addMark(marks, value, Array.isArray(path) ? path.map(keyOf) : []);
  for (const name of alsoSensitive) marks = addMark(marks, value, [name]);
  return { value, marks };
}

export function marksAt(marks: Marks, key: string | number): Marks {
  return marks === true ? true : member(marks, key);
}

export function hasMark(marks: Marks): boolean {
  if (Array.isArray(marks)) return marks.some(hasMark);
  return isObject(marks) ? Object.values(marks).some(hasMark) : marks === true;
}

export function isEmpty(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isObject(value) ? Object.keys(value).length === 0 : value == null || value === '';
}

/**
 * A state wraps a value of dynamic type as `{value, type}`, and its sensitive paths ignore the wrapper.
 * The order tells a wrapper from a user's object with those two keys, which the engine writes sorted.
 */
function unwrap(value: Json): Json {
  if (Array.isArray(value)) return value.map(unwrap);
  if (!isObject(value)) return value;
  const entries = Object.entries(value);
  const [first, second] = entries;
  if (entries.length === 2 && first?.[0] === 'value' && second?.[0] === 'type') return unwrap(first[1]);
  return Object.fromEntries(entries.map(([key, item]) => [key, unwrap(item)]));
}

function keyOf(step: Json): Json | undefined {
  const key = member(step, 'value');
  return isObject(key) ? key.value : key;
}

/** Where a path cannot be followed, as into a set, everything from there on is marked. */
function addMark(marks: Marks, value: Json | undefined, [key, ...rest]: (Json | undefined)[]): Json {
  if (marks === true) return true;
  if (Array.isArray(value) && typeof key === 'number') {
    const list = Array.isArray(marks) ? marks : [];
    if (key < value.length) list[key] = addMark(list[key], value[key], rest);
    return list;
  }
  if (!isObject(value) || typeof key !== 'string') return true;
  const record: JsonObject = isObject(marks) ? marks : Object.create(null);
  if (Object.hasOwn(value, key)) record[key] = addMark(record[key], value[key], rest);
  else if (Object.hasOwn(value, 'value') && Object.hasOwn(value, 'type')) return true;
  return record;
}
