import { createHash } from 'node:crypto';
import { type AttributeChange, MASKED, type Sides, UNKNOWN } from '../../model/changes.js';
import { commonEnds } from '../../model/common-ends.js';
import { printable } from '../../model/printable.js';
import { stringifyJson } from '../state/json.js';
import { Hidden, type Mask, NOT_YET_KNOWN, type Shown, toJson } from '../state/mask.js';
import { plural, quote, shorten } from '../state/print.js';
import { align } from './align.js';
import type { Path, ValueChange } from './document.js';

const CONTEXT_CHARACTERS = 100;

/** How one masked value became another. `forces` says that this is why the object is replaced. */
export type Delta = { forces?: boolean } & (
  | { kind: 'same'; value: Shown }
  /** A side is absent where the value came or went. */
  | { kind: 'whole'; before?: Shown; after?: Shown }
  | { kind: 'map'; members: [string, Delta][] }
  | { kind: 'list'; members: [number, Delta][] }
);

export type MapDelta = Extract<Delta, { kind: 'map' }>;

/** The change to one object. What is sensitive on either side is hidden on both, as the engines do. */
export function objectDelta(change: Omit<ValueChange, 'actions'>, mask: Mask): MapDelta {
  const sensitive = [change.before_sensitive, change.after_sensitive];
  const before = mask.attributes(change.before, sensitive);
  const after = mask.attributes(change.after, sensitive, change.after_unknown);
  // An attribute that is null is not set, and so it comes or goes.
  for (const side of [before, after]) for (const [name, value] of side) if (value === null) side.delete(name);
  return mapDelta(before, after, change.replace_paths ?? []);
}

/** `forcing` holds the paths that force a replacement, relative to this value. */
export function deltaOf(before: Shown | undefined, after: Shown | undefined, forcing: Path[] = []): Delta {
  const nested = nestedDelta(before, after, forcing);
  if (nested?.members.some(([, member]) => member.kind !== 'same')) {
    const explained = nested.members.some(([, member]) => forcesReplacement(member));
    return { ...nested, forces: forcing.length > 0 && !explained };
  }
  if (after !== undefined && (nested || sameLeaf(before, after))) return { kind: 'same', value: after };
  // What takes a secret's place, or gave way to one, is very likely a secret too.
  const secret = before instanceof Hidden || after instanceof Hidden;
  const cover = (side: Shown | undefined) =>
    secret && side != null && side !== NOT_YET_KNOWN
      ? new Hidden(null, side instanceof Hidden ? side.why : undefined)
      : side;
  return { kind: 'whole', before: cover(before), after: cover(after), forces: forcing.length > 0 };
}

/** The leaves that differ. */
export function attributeChanges(delta: MapDelta): AttributeChange[] {
  const changes: AttributeChange[] = [];
  const visit = (node: Delta, path: string, forced: boolean): void => {
    if (node.kind === 'same') return;
    const forces = forced || node.forces === true;
    const members = node.kind === 'whole' ? membersOfOneSide(node.before, node.after) : node.members;
    if (node.kind !== 'whole' || members.length > 0) {
      for (const [key, member] of members) visit(member, extendPath(path, key), forces);
      return;
    }
    changes.push({ path, ...sidesOf(node), ...(forces ? { forcesReplacement: true } : {}) });
  };
  visit(delta, '', false);
  return changes;
}

export function sidesOf({ before, after }: { before?: Shown; after?: Shown }): Sides {
  const parts = typeof before === 'string' && typeof after === 'string' && changedParts(before, after);
  return {
    ...(before === undefined ? {} : { before: sideText(before) }),
    ...(after === undefined ? {} : { after: sideText(after) }),
    ...(parts ? { excerpt: { before: sideText(parts[0]), after: sideText(parts[1]) } } : {}),
  };
}

/** Of a very long string, both sides without the ends that stay as they are, if it has any to spare. */
export function changedParts(before: string, after: string): [string, string] | undefined {
  if (shorten(before) === before && shorten(after) === after) return undefined;
  const { start, end } = commonEnds(before, after);
  const [head, tail] = [Math.max(start - CONTEXT_CHARACTERS, 0), Math.max(end - CONTEXT_CHARACTERS, 0)];
  const same = (count: number) => (count > 0 ? `...(${plural(count, 'unchanged character')})...` : '');
  const show = (side: string) => same(head) + side.slice(head, side.length - tail) + same(tail);
  return head + tail > 0 ? [show(before), show(after)] : undefined;
}

/** One side of an `AttributeChange`. A very long value is shortened, and stays JSON. */
export function sideText(value: Shown): string {
  if (value === NOT_YET_KNOWN) return UNKNOWN;
  if (value instanceof Hidden) return MASKED;
  const text = typeof value === 'string' ? value : stringifyJson(toJson(value));
  if (shorten(text) === text) return typeof value === 'string' ? quote(text) : printable(text);
  // Or a review would count two values that differ only in their middle as one. The text is masked already.
  const digest = createHash('sha256').update(text).digest('hex').slice(0, 12);
  return printable(JSON.stringify(shorten(text, undefined, `digest ${digest}, `)));
}

export function extendPath(path: string, key: string | number): string {
  if (typeof key === 'number') return `${path}[${key}]`;
  if (!/^[A-Za-z_][\w-]*$/.test(key)) return `${path}[${quote(key)}]`;
  return path === '' ? key : `${path}.${key}`;
}

/** A path up to its first index. The members of a set have no fixed places, so nothing finer can be compared. */
export function stablePath(path: string): string {
  return /^(?:[^["]|\["(?:[^"\\]|\\.)*"\])*/.exec(path)?.[0] ?? path;
}

/** Gives a test of whether a path is, holds or lies within one of these. */
export function overlapsAny(paths: readonly string[]): (path: string) => boolean {
  const exact = new Set(paths.map(stablePath));
  const enclosing = new Set([...exact].flatMap(prefixesOf));
  return (path) => enclosing.has(stablePath(path)) || prefixesOf(stablePath(path)).some((prefix) => exact.has(prefix));
}

function prefixesOf(path: string): string[] {
  return [...path.matchAll(/\["(?:[^"\\]|\\.)*"\]|\.?[^.[]+/g)].map((step) =>
    path.slice(0, step.index + step[0].length),
  );
}

function nestedDelta(before: Shown | undefined, after: Shown | undefined, forcing: Path[]) {
  if (before instanceof Map && after instanceof Map) return mapDelta(before, after, forcing);
  return Array.isArray(before) && Array.isArray(after) ? listDelta(before, after, forcing) : undefined;
}

function mapDelta(before: Map<string, Shown>, after: Map<string, Shown>, forcing: Path[]): MapDelta {
  const keys = [...new Set([...before.keys(), ...after.keys()])].sort();
  return {
    kind: 'map',
    members: keys.map((key) => [key, deltaOf(before.get(key), after.get(key), under(forcing, key))]),
  };
}

function listDelta(before: Shown[], after: Shown[], forcing: Path[]): Extract<Delta, { kind: 'list' }> {
  const related = (i: number, j: number) =>
    before.length === after.length || (before[i] instanceof Map && after[j] instanceof Map);
  const members = align(before.map(fingerprint), after.map(fingerprint), related).map((pair): [number, Delta] => {
    const index = pair.after ?? pair.before ?? 0;
    const old = pair.before === undefined ? undefined : before[pair.before];
    const now = pair.after === undefined ? undefined : after[pair.after];
    return [index, deltaOf(old, now, under(forcing, index))];
  });
  return { kind: 'list', members };
}

function under(paths: Path[], key: string | number): Path[] {
  return paths.filter(([first]) => first === key).map((path) => path.slice(1));
}

function forcesReplacement(delta: Delta): boolean {
  return delta.forces === true || ('members' in delta && delta.members.some(([, member]) => forcesReplacement(member)));
}

function sameLeaf(before: Shown | undefined, after: Shown): boolean {
  if (before === undefined || after === NOT_YET_KNOWN) return false;
  return typeof after === 'object' ? fingerprint(before) === fingerprint(after) : before === after;
}

function fingerprint(value: Shown): string {
  if (value === NOT_YET_KNOWN) return '?';
  if (value instanceof Hidden) return value.fingerprint();
  if (value instanceof Map)
    return `{${[...value].map(([key, item]) => `${JSON.stringify(key)}:${fingerprint(item)}`)}}`;
  if (Array.isArray(value)) return `[${value.map(fingerprint)}]`;
  return typeof value === 'string' ? JSON.stringify(value) : String(value);
}

/** The members of a collection that came or went as a whole. */
function membersOfOneSide(before: Shown | undefined, after: Shown | undefined): [string | number, Delta][] {
  if (before != null && after != null) return [];
  const side = before ?? after;
  const members = side instanceof Map || Array.isArray(side) ? [...side.entries()] : [];
  return members
    .filter(([, item]) => item !== null)
    .map(([key, item]) => [key, before == null ? { kind: 'whole', after: item } : { kind: 'whole', before: item }]);
}
