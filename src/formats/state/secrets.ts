import { attributesOf, type Marks, marksAt } from './attributes.js';
import { objectsOf, parseState } from './file.js';
import { isObject, type Json } from './json.js';
import { userOutputs } from './outputs.js';

const SECRET_NAME = /pass|pwd|secret|token|key|credential|private|auth|session|(?:^|_)(?:pin|code|otp)(?:_|$)/i;
const COLLECTION_OF_SECRETS = /(?:password|secret|token|key)s$/i;
const DESCRIPTIVE_NAME =
  /(?:^|_)(?:user|username|name|host|hostname|port|region|zone|database|engine|type|version|protocol|scheme|status|arn|id)$/i;

/** The values of a state that must be kept out of text: its sensitive attributes and outputs. */
export function secretsInState(bytes: Uint8Array): string[] {
  const state = parseState(bytes);
  const found = new Set<string>();
  for (const { instance } of objectsOf(state)) {
    if (!Array.isArray(instance.sensitive_attributes) || instance.sensitive_attributes.length === 0) continue;
    const { value, marks } = attributesOf(instance);
    collectSecrets(value, marks, found);
  }
  for (const [name, output] of userOutputs(state)) collectSecrets(output.value, output.sensitive, found, name);
  return [...found];
}

/**
 * Adds the marked leaves of a value to `found`, so that unmarked copies of them can be recognised.
 *
 * A collection that is marked as a whole often mixes secrets with plain facts, as in `{user = "admin", token = ...}`,
 * and hunting for `admin` would mask half of a plan. So within one, a string is passed over if its key plainly
 * describes (user, host, region), and a number unless its key suggests a secret. The collection itself stays masked.
 */
export function collectSecrets(value: Json | undefined, marks: Marks, found: Set<string>, name = ''): void {
  if (!marks || value === undefined) return;
  if (marks === true) collectLeaves(value, found, name, true);
  else if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) collectSecrets(item, marksAt(marks, index), found, name);
  } else if (isObject(value)) {
    for (const [key, item] of Object.entries(value)) collectSecrets(item, marksAt(marks, key), found, key);
  }
}

function collectLeaves(value: Json, found: Set<string>, name: string, certain: boolean): void {
  if (value === null || typeof value === 'boolean') return;
  if (Array.isArray(value)) for (const item of value) collectLeaves(item, found, name, certain);
  else if (isObject(value)) {
    const ofSecrets = COLLECTION_OF_SECRETS.test(name);
    for (const [key, item] of Object.entries(value)) collectLeaves(item, found, key, ofSecrets);
  } else if (certain || SECRET_NAME.test(name) || (typeof value === 'string' && !DESCRIPTIVE_NAME.test(name))) {
    found.add(String(value));
  }
}
