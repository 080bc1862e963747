import { objectsOf, parseState, serializeState } from './file.js';
import { canonicalJson, isObject, type Json } from './json.js';
import { userOutputs } from './outputs.js';

export interface StateHeader {
  lineage: string;
  serial: number;
  engineVersion: string;
  /** Managed objects, deposed ones included. */
  resources: number;
  /** All objects, data sources too. */
  entries: number;
}

/** Throws `invalid` for anything but a whole, readable state. */
export function readStateHeader(bytes: Uint8Array): StateHeader {
  const state = parseState(bytes);
  const objects = objectsOf(state);
  return {
    lineage: state.lineage,
    serial: state.serial,
    engineVersion: /^\d[\w.+-]{0,63}$/.exec(String(state.terraform_version))?.[0] ?? '',
    resources: objects.filter(({ resource }) => resource.mode === 'managed').length,
    entries: objects.length,
  };
}

/** It has no resources, data sources or outputs. */
export function isBlank(bytes: Uint8Array): boolean {
  const state = parseState(bytes);
  return objectsOf(state).length === 0 && userOutputs(state).length === 0;
}

/** The same bytes for the same lineage, serial and content, whichever program wrote them. For hashing only. */
export function canonicalState(bytes: Uint8Array): Uint8Array {
  const state = parseState(bytes);
  const checks = unordered(state.check_results ?? null);
  return Buffer.from(canonicalJson({ ...state, terraform_version: undefined, check_results: checks }));
}

export function withSerial(bytes: Uint8Array, serial: number): Uint8Array {
  return serializeState({ ...parseState(bytes), serial });
}

/** The engines write check results in a different order each time. */
function unordered(value: Json): Json {
  if (Array.isArray(value)) return value.map((item) => canonicalJson(unordered(item))).sort();
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unordered(item)]));
}
