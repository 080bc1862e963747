import type { Verb } from '../changes.js';

/** In place of a value that is known only after the apply. */
export const NOT_KNOWN = true;

/** A value that can be compared and not read: each scalar, and each key below the top, is a keyed digest. */
export type Value = null | string | typeof NOT_KNOWN | Value[] | { [key: string]: Value };

/** What a plan does to one object, or one run of an action. */
export interface Mark {
  /** A digest of the address, whose keys may be secret. */
  key: string;
  /** Masked, for messages. */
  address: string;
  action: Verb;
  /** For a replacement, its halves in order, such as `delete,create`. */
  order?: string;
  deposed?: true;
  /** It replaces the object because that is tainted. */
  tainted?: true;
  /** It replaces the object only because of values that are not known yet. */
  uncertain?: true;
  /** Digests of the address that it moves from, and of the id that it imports. */
  from?: string;
  importing?: string;
  before: Value;
  after: Value;
}

/** All that applying a plan does, in a form that `covers` can compare with another plan's. */
export interface Footprint {
  marks: Mark[];
  /** Every output as it will be, changed or not. */
  outputs: Record<string, Value>;
}

/** An output as a plan would leave it. It is not masked, and has no `json` where it is not wholly known. */
export interface PlannedOutputValue {
  json?: string;
  sensitive: boolean;
}
