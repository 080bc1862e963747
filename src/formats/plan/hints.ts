import { MASKED, UNKNOWN } from '../../model/changes.js';
import type { Mask } from '../state/mask.js';
import { shorten } from '../state/print.js';
import { attributeChanges, objectDelta } from './delta.js';
import type { ValueChange } from './document.js';

const MOST_HINTS = 6;
const LONGEST_HINT = 120;
/** The most telling first. After these come any other strings. */
const TELLING = [
  /^(name|display_name|identifier|bucket|title|filename|tags\.name)$/i,
  /^(\w+_(name|identifier|prefix)|metadata\[0\]\.name(space)?)$/,
  /^(tags|labels)[.[]/,
];

/** A few of an object's planned values, masked, by which a person can find it if its id never comes back. */
export function hintsOf({ after, after_sensitive, after_unknown }: ValueChange, mask: Mask): Record<string, string> {
  const rankOf = (path: string) => [...TELLING, /^/].findIndex((pattern) => pattern.test(path));
  const hints = attributeChanges(objectDelta({ after, after_sensitive, after_unknown }, mask))
    .map(({ path, after: value = UNKNOWN }) => ({ path, value, rank: rankOf(path) }))
    .filter(({ value, rank }) => /^"[^"]/.test(value) || (value === MASKED && rank < TELLING.length))
    .sort((a, b) => a.rank - b.rank);
  return Object.fromEntries(hints.slice(0, MOST_HINTS).map(({ path, value }) => [path, shorten(value, LONGEST_HINT)]));
}
