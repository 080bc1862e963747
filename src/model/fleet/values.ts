import { type PlanView, UNKNOWN } from '../changes.js';
import { commonEnds } from '../common-ends.js';

const MOST_ATTRIBUTES = 300;
const RAREST = 20;
const COMMONEST = 3;
const MOST_NAMES = 10;
const SHORT_VALUE = 120;
/** Characters on each side of a change. */
const CONTEXT = 30;
/** A line of a review may end before two values differ, if they begin with this many characters alike. */
const ALIKE = 60;

/** One value that an attribute is set to: JSON text, or the words for a secret or an unknown one. */
export interface ValueCount {
  value: string;
  /** Of a long value, the part that changes. */
  excerpt?: string;
  count: number;
  /** The first ten. */
  instances: string[];
}

/** What the instances of a group set one attribute to. */
export interface AttributeValues {
  /** Its index in `groups`. */
  group: number;
  address: string;
  /** A path such as `tags.Name`. It is empty for an output. */
  attribute: string;
  /** The rarest first. */
  values: ValueCount[];
  /** How many more distinct values it has, between the rarest and the commonest. */
  omitted: number;
}

/** Counts the values in one group's plans, which it takes one at a time. */
export class ValueTally {
  readonly #byAttribute = new Map<string, Map<string, ValueCount>>();

  constructor(private readonly group: number) {}

  add(
    name: string,
    { changes, outputs, actionArguments = [] }: Pick<PlanView, 'changes' | 'outputs' | 'actionArguments'>,
  ): void {
    const sets = changes.filter(({ action }) => !['delete', 'forget', 'read'].includes(action));
    const settings = [
      ...[...actionArguments, ...sets].flatMap(({ address, attributes }) =>
        attributes.map((one) => ({ ...one, address })),
      ),
      ...outputs.map(({ name, ...sides }) => ({ address: `output.${name}`, path: '', ...sides })),
    ];
    for (const { address, path, before = '', after: value = 'null', excerpt } of settings) {
      const key = JSON.stringify([address, path]);
      const values = this.#byAttribute.get(key) ?? new Map<string, ValueCount>();
      const part = () =>
        excerpt ? { excerpt: excerpt.after, ...excerptOf(excerpt.before, excerpt.after) } : excerptOf(before, value);
      const counted = values.get(value) ?? { value, ...part(), count: 0, instances: [] };
      // A list's members, or addresses whose keys are masked, may share a path within one plan.
      if (counted.instances.at(-1) === name) continue;
      counted.count += 1;
      counted.instances.push(name);
      this.#byAttribute.set(key, values.set(value, counted));
    }
  }

  /** Attributes in which a few instances stand out come first. One that no plan knows yet says nothing, and is left out. */
  result(): { attributes: AttributeValues[]; omitted: number } {
    const all = [...this.#byAttribute].flatMap(([key, counts]): AttributeValues[] => {
      if (counts.size === 1 && counts.has(UNKNOWN)) return [];
      const [address = '', attribute = ''] = JSON.parse(key) as string[];
      const sorted = [...counts.values()].sort((a, b) => a.count - b.count);
      const kept = sorted.filter((_, index) => index < RAREST || index >= sorted.length - COMMONEST);
      const values = toldApart(kept).map((one) => ({ ...one, instances: one.instances.slice(0, MOST_NAMES) }));
      return [{ group: this.group, address, attribute, values, omitted: sorted.length - kept.length }];
    });
    all.sort((a, b) => oddness(b) - oddness(a));
    return { attributes: all.slice(0, MOST_ATTRIBUTES), omitted: Math.max(all.length - MOST_ATTRIBUTES, 0) };
  }
}

/** Of values that begin alike, the part in which they differ from each other is shown. */
function toldApart(values: ValueCount[]): ValueCount[] {
  const shown = values.map(({ value, excerpt = value }) => excerpt);
  return values.map((one) => {
    const own = one.excerpt ?? one.value;
    const twin = shown.findLast((other) => other !== own && other.startsWith(own.slice(0, ALIKE)));
    return twin === undefined ? one : { ...one, ...excerptOf(twin, own) };
  });
}

function excerptOf(before: string, after: string): Pick<ValueCount, 'excerpt'> {
  if (after.length <= SHORT_VALUE) return {};
  const { start, end } = commonEnds(before, after);
  const [from, to] = [Math.max(start - CONTEXT, 0), Math.min(after.length - end + CONTEXT, after.length)];
  return to - from === after.length
    ? {}
    : { excerpt: `${from > 0 ? '...' : ''}${after.slice(from, to)}${to < after.length ? '...' : ''}` };
}

/** How far the commonest value outnumbers the rarest. It is 1 where all differ, and 0 where all agree. */
function oddness({ values }: AttributeValues): number {
  return values.length === 1 ? 0 : (values.at(-1)?.count ?? 0) / (values[0]?.count ?? 1);
}

/** Such as `acme sets size = "XL"; 48 set size = "large"`. `show` marks users' text. */
export function describeValues(
  { attribute, values, omitted }: AttributeValues,
  most: number,
  show: (text: string) => string = (text) => text,
): string {
  const shown = values.filter((_, index) => index < most - 1 || index === values.length - 1);
  const parts = shown.map(({ value: whole, excerpt: value = whole, count, instances }) => {
    const who = count <= 3 ? instances.map(show).join(', ') : String(count);
    return `${who} ${count === 1 ? 'sets' : 'set'} ${show(attribute ? `${attribute} = ${value}` : value)}`;
  });
  const rest = omitted + values.length - shown.length;
  return parts.join('; ') + (rest > 0 ? `; and ${rest} more value${rest === 1 ? '' : 's'}` : '');
}
