import type { LosslessNumber } from 'lossless-json';
import { toUser } from '../../model/address.js';
import { MASKED, UNKNOWN } from '../../model/changes.js';
import type { Secrets } from '../../model/secrets.js';
import type { Addressing } from '../../model/spec.js';
import { hasMark, type Marks, marksAt } from './attributes.js';
import { canonicalJson, isObject, type Json, member } from './json.js';

/** Whose eyes a state or plan is shown to: which addresses they know, and what they must not see. */
export type View = Addressing & { secrets: Secrets; originOf?: ((secret: string) => string) | undefined };

export const NOT_YET_KNOWN = Symbol('unknown');

/** Stands in for a secret. It can be compared, but not printed. */
export class Hidden {
  readonly #value: Json;

  /** `why` is for a value that the engine does not mark. */
  constructor(
    value: Json,
    readonly why?: string,
  ) {
    this.#value = value;
  }

  fingerprint(): string {
    return canonicalJson(this.#value);
  }
}

/** A value that is safe to show. */
export type Shown =
  null | boolean | number | string | LosslessNumber | Hidden | typeof NOT_YET_KNOWN | Shown[] | Map<string, Shown>;

/** Hides what the engine marks, and whatever holds a known secret. Make one after the last secret is added. */
export class Mask {
  readonly #view: View;
  /** The same strings recur in every resource, and each search goes through all secrets. */
  readonly #verdicts = new Map<string, string | undefined>();

  constructor(view: View) {
    this.#view = view;
  }

  /** The user's address. Its keys are values, and so may be secret. */
  address(engineAddress: string): string {
    return this.#view.secrets.scrubKeys(toUser(engineAddress, this.#view));
  }

  /** A resource's attributes. Their names come from the provider, so unlike a map's keys they are never secret. */
  attributes(value: Json | undefined, sensitive: Marks[], unknown?: Marks): Map<string, Shown> {
    return new Map(
      keysOf(value, unknown).map((key) => [
        key,
        this.value(member(value, key) ?? null, below(sensitive, key), marksAt(unknown, key)),
      ]),
    );
  }

  /** A place is hidden if any of `sensitive` marks it. Null stays null: it only says that nothing is set. */
  value(value: Json, sensitive: Marks[] = [], unknown?: Marks): Shown {
    if (unknown === true) return NOT_YET_KNOWN;
    if (value === null) return null;
    const hide = (why?: string) => (hasMark(unknown) ? NOT_YET_KNOWN : new Hidden(value, why));
    if (sensitive.includes(true)) return hide();
    if (Array.isArray(value)) {
      return value.map((item, index) => this.value(item, below(sensitive, index), marksAt(unknown, index)));
    }
    const secret = this.#secretIn(isObject(value) ? keysOf(value, unknown) : value);
    if (secret !== undefined) return hide(this.#view.originOf?.(secret));
    return isObject(value) ? this.attributes(value, sensitive, unknown) : value;
  }

  findsSecretIn(value: Json): boolean {
    return this.#secretIn(value) !== undefined;
  }

  /** Why a value is hidden for what it holds, if it is and the view can tell. */
  whyHidden(value: Json): string | undefined {
    const secret = this.#secretIn(value);
    return secret && this.#view.originOf?.(secret);
  }

  #secretIn(value: Json): string | undefined {
    if (value === null || typeof value === 'boolean') return undefined;
    if (Array.isArray(value) || isObject(value)) {
      for (const item of Array.isArray(value) ? value : Object.entries(value).flat()) {
        const secret = this.#secretIn(item);
        if (secret !== undefined) return secret;
      }
      return undefined;
    }
    const text = String(value);
    if (!this.#verdicts.has(text)) this.#verdicts.set(text, this.#view.secrets.firstIn(text));
    return this.#verdicts.get(text);
  }
}

/** Plain JSON, with the usual words in place of what is hidden or unknown. */
export function toJson(value: Shown): Json {
  if (value === NOT_YET_KNOWN) return UNKNOWN;
  if (value instanceof Hidden) return MASKED;
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [key, toJson(item)]));
  return Array.isArray(value) ? value.map(toJson) : value;
}

function below(marks: Marks[], key: string | number): Marks[] {
  return marks.map((mark) => marksAt(mark, key)).filter(Boolean);
}

/** A plan leaves unknown members out of the value, and names them only in the marks. */
function keysOf(value: Json | undefined, unknown: Marks): string[] {
  const keys = isObject(value) ? Object.keys(value) : [];
  if (!isObject(unknown)) return keys.sort();
  return [...new Set([...keys, ...Object.keys(unknown).filter((key) => unknown[key] === true)])].sort();
}
