import type { Verb } from '../changes.js';
import { isObject } from '../fields.js';
import { type Footprint, type Mark, NOT_KNOWN, type Value } from './footprint.js';

/** Something that a plan does and its review did not show. */
export interface Excess {
  action: Verb;
  address: string;
  /** Where the review showed this action, the top-level attributes whose values it did not. */
  attributes?: string[];
}

type Members = Record<string, Value>;

/**
 * What a plan does beyond its review. The review covers it if that is nothing.
 *
 * `reviewed` is absent for an instance that could not be planned then, whose review covers creates alone.
 * `afterFailure` says that an apply under this review has failed, and may have left objects tainted.
 */
export function uncovered(reviewed: Footprint | undefined, plan: Footprint, afterFailure: boolean): Excess[] {
  if (!reviewed) {
    const isRetry = (mark: Mark) => afterFailure && mark.tainted === true && !mark.from;
    const beyond = plan.marks.filter((mark) => !isRetry(mark) && (mark.action !== 'create' || mark.from));
    return beyond.map(({ action, address }) => ({ action, address }));
  }

  const byKey = new Map<string, Mark[]>();
  for (const mark of reviewed.marks) byKey.set(mark.key, [...(byKey.get(mark.key) ?? []), mark]);
  const excesses = plan.marks.flatMap((mark): Excess[] => {
    const shown = byKey.get(mark.key) ?? [];
    const alike = shown.filter((one) => coversAction(one, mark, afterFailure));
    const differing = alike.map((one) => uncoveredAttributes(one, mark));
    const match = alike[differing.findIndex(({ length }) => length === 0)];
    // An action that was shown once may run once.
    if (match?.action === 'invoke') shown.splice(shown.indexOf(match), 1);
    return match
      ? []
      : [{ action: mark.action, address: mark.address, ...(differing[0] && { attributes: differing[0] }) }];
  });
  const outputs = namesIn(reviewed.outputs, plan.outputs)
    .filter((name) => !matches(at(reviewed.outputs, name), at(plan.outputs, name)))
    .map((name): Excess => ({ action: 'update', address: `output.${name}` }));
  return [...excesses, ...outputs];
}

export const covers = (...args: Parameters<typeof uncovered>): boolean => uncovered(...args).length === 0;

/** Whether `mark` is the action that was `shown`, or what an attempt at that can leave to do. */
function coversAction(shown: Mark, mark: Mark, afterFailure: boolean): boolean {
  if ((mark.from && mark.from !== shown.from) || (mark.importing && mark.importing !== shown.importing)) return false;
  const makes = shown.action === 'create' || shown.action === 'replace';
  const sameObject = same(idOf(shown), idOf(mark));
  switch (mark.action) {
    case 'create':
      return makes;
    case 'replace':
      if (makes && afterFailure && mark.tainted) return true;
      // An object with a trigger such as `timestamp()` is replaced by every attempt.
      return (
        shown.order === mark.order &&
        (sameObject || (afterFailure && shown.uncertain === true && mark.uncertain === true))
      );
    case 'delete':
      // The old half of a replacement that creates first is deposed.
      if (mark.deposed && shown.order === 'create,delete') return sameObject;
      return shown.action === 'delete' && shown.deposed === mark.deposed && sameObject;
    case 'update':
      return shown.action === 'update' || shown.uncertain === true;
    case 'move':
    case 'import':
      return true;
    default:
      return shown.action === mark.action;
  }
}

function uncoveredAttributes(shown: Mark, mark: Mark): string[] {
  if (['delete', 'forget', 'move', 'import'].includes(mark.action)) return [];
  return namesIn(shown.after, mark.after).filter((name) =>
    mark.action === 'update'
      ? !coversEdit(at(shown.before, name), at(shown.after, name), at(mark.before, name), at(mark.after, name))
      : !matches(at(shown.after, name), at(mark.after, name)),
  );
}

/** An update may change only what the review showed as changing, so that it never undoes a change made since. */
function coversEdit(shownBefore: Value, shownAfter: Value, before: Value, after: Value): boolean {
  if (same(before, after) || shownAfter === NOT_KNOWN) return true;
  if (same(shownBefore, shownAfter)) return false;
  const inside = (key: string | number) =>
    coversEdit(at(shownBefore, key), at(shownAfter, key), at(before, key), at(after, key));
  if (isMap(shownAfter) && isMap(after)) return namesIn(before, after).every(inside);
  if (!Array.isArray(shownAfter) || !Array.isArray(after)) return matches(shownAfter, after);

  const [wasShown, was] = [itemsOf(shownBefore), itemsOf(before)];
  if (
    [wasShown, shownAfter, was].every(({ length }) => length === after.length) &&
    after.every((_, index) => inside(index))
  )
    return true;
  const [had, has, hadShown, hasShown] = [was, after, wasShown, shownAfter].map((items) => new Set(items.map(textOf)));
  const dropsUnseen = [...(had ?? [])].some((item) => !has?.has(item) && !hadShown?.has(item));
  const restoresUnseen = [...(has ?? [])].some((item) => !had?.has(item) && hadShown?.has(item) && hasShown?.has(item));
  return !dropsUnseen && !restoresUnseen && matches(shownAfter, after);
}

/** Whether `value` is one that `pattern` can turn out to be. */
function matches(pattern: Value, value: Value): boolean {
  if (pattern === NOT_KNOWN) return true;
  if (isMap(pattern) && isMap(value))
    return namesIn(pattern, value).every((key) => matches(at(pattern, key), at(value, key)));
  if (!Array.isArray(pattern) || !Array.isArray(value)) return pattern === value;
  if (pattern.length !== value.length) return false;
  return pattern.every((item, index) => matches(item, at(value, index))) || matchesAsSet(pattern, value);
}

/** A plan lists a set in the order of its values, so members that become known move. The others keep their order. */
function matchesAsSet(pattern: Value[], values: Value[]): boolean {
  const known = pattern.filter(isKnown).map(textOf);
  const open = pattern.filter((item) => !isKnown(item));
  let next = 0;
  const rest = values.filter((value) => {
    const isNext = textOf(value) === known[next];
    if (isNext) next += 1;
    return !isNext;
  });
  if (next < known.length) return false;

  // Each open member takes a value of its own, and gives it up where it can take another.
  const takenBy = new Map<number, Value>();
  const place = (member: Value, tried: Set<number>): boolean =>
    rest.some((value, index) => {
      if (tried.has(index) || !matches(member, value)) return false;
      tried.add(index);
      const rival = takenBy.get(index);
      if (rival !== undefined && !place(rival, tried)) return false;
      takenBy.set(index, member);
      return true;
    });
  return open.every((member) => place(member, new Set()));
}

const isMap = (value: Value): value is Members => isObject(value);
const itemsOf = (value: Value): Value[] => (Array.isArray(value) ? value : []);
const textOf = (value: Value): string => JSON.stringify(value);
const idOf = ({ before }: Mark): Value => at(before, 'id');
const same = (a: Value, b: Value): boolean => isKnown(a) && isKnown(b) && matches(a, b);

const isKnown = (value: Value): boolean =>
  typeof value === 'object' && value !== null ? Object.values(value).every(isKnown) : value !== NOT_KNOWN;

/** What is absent counts as null. */
const at = (value: Value, key: string | number): Value =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, key) ? ((value as Members)[key] ?? null) : null;

const namesIn = (...values: Value[]): string[] => [
  ...new Set(values.flatMap((one) => (isMap(one) ? Object.keys(one) : []))),
];
