import { type PaceOptions, paceOf } from '../../model/fleet/pace.js';
import type { Tree } from '../files/tree.js';
import { at, count, flag, listOf, mapOf, oneOf, type Reader, text, unknownKey } from './row.js';
import type { Place } from './source.js';

/** The keys of a manifest's `rollout`. */
export const PACE_KEYS = {
  waves: (tree, place) =>
    listOf(text)(tree, place)
      .map(({ value }) => value)
      .join(),
  maxFailures: count,
  verify: flag,
  bake: text,
  onFailure: oneOf('stop', 'rollback'),
} satisfies { [Key in keyof PaceOptions]-?: Reader<PaceOptions[Key]> };

export function readPace(tree: Tree, place: Place): PaceOptions {
  const pace: PaceOptions = {};
  for (const [key, given] of mapOf((item) => item)(tree, place)) {
    if (!Object.hasOwn(PACE_KEYS, key)) throw unknownKey(given.place, Object.keys(PACE_KEYS));
    Object.assign(pace, { [key]: PACE_KEYS[key as keyof PaceOptions](given.value, given.place) });
    at(given.place, () => paceOf(pace, {}));
  }
  return pace;
}
