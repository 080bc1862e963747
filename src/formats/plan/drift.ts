import { compareAddresses } from '../../model/address.js';
import { type AttributeChange, type Drift, isShortened, MASKED } from '../../model/changes.js';
import { printable } from '../../model/printable.js';
import { attributesOf } from '../state/attributes.js';
import { objectsOf, parseState, type StateObject } from '../state/file.js';
import { canonicalJson } from '../state/json.js';
import { Mask, type View } from '../state/mask.js';

import { secretsInState } from '../state/secrets.js';
import { Consequences } from './consequences.js';
import { attributeChanges, objectDelta, stablePath } from './delta.js';
import { parsePlan } from './document.js';
import { secretsInPlan } from './secrets.js';

export interface DriftEvidence {
  /** The state before this refresh. */
  before: Uint8Array;
  /** The refreshed state. */
  after: Uint8Array;
  /** A normal plan against the refreshed state. */
  showJson: Uint8Array;
  /** What the last check found. A saved refresh has since erased it from the state. */
  earlier: Drift[];
  view: View;
}

/** Providers swap these for one another without the world having moved. */
const NOTHING = new Set([undefined, 'null', '""', '[]', '{}']);

/** Where the world has moved since the last apply, and a normal plan would now change something because of it. */
export function findDrift({ before, after, showJson, earlier, view }: DriftEvidence): Drift[] {
  const plan = parsePlan(showJson);
  view.secrets.add([...secretsInState(before), ...secretsInState(after), ...secretsInPlan(plan, view)]);
  const mask = new Mask(view);
  const [was, is] = [currentObjects(before), currentObjects(after)];
  const known = new Map(earlier.map((drift) => [drift.address, drift]));
  const consequences = new Consequences(plan, [...is.values()], mask, view);
  const found: Drift[] = [];

  for (const engineAddress of consequences.created()) {
    const address = mask.address(engineAddress);
    if (!is.has(engineAddress) && (was.has(engineAddress) || known.has(address))) {
      found.push({ address, kind: 'vanished', attributes: [] });
    }
  }
  for (const [engineAddress, object] of is) {
    const address = mask.address(engineAddress);
    const now = movement(was.get(engineAddress), object, consequences, mask);
    const past = known.get(address)?.attributes ?? [];
    if (now.length === 0 && past.length === 0) continue;
    const moved = merge(past, now, consequences.plannedFor(engineAddress));
    const attributes = consequences.actedOn(engineAddress, moved);
    if (attributes.length > 0) found.push({ address, kind: 'changed', attributes });
  }
  return found.sort((a, b) => compareAddresses(a.address, b.address));
}

export function renderDrift(drift: Drift[]): string {
  if (drift.length === 0) return 'No drift.';
  const lines = drift.flatMap(({ address, kind, deposed, attributes }) => {
    const subject = deposed ? `${address} (deposed object ${deposed})` : address;
    if (kind === 'vanished') return [`  - ${subject} has vanished`];
    return [`  ~ ${subject} has changed`, ...attributes.map((attribute) => `      ${renderAttribute(attribute)}`)];
  });
  return printable(lines.join('\n'));
}

function renderAttribute({ path, before, after }: AttributeChange): string {
  if (before === undefined) return `+ ${path} = ${after}`;
  if (after === undefined) return `- ${path} = ${before} -> null`;
  return `~ ${path} = ${before === MASKED && after === MASKED ? MASKED : `${before} -> ${after}`}`;
}

/** A deposed object is deleted whatever has become of it, so it cannot drift. */
function currentObjects(bytes: Uint8Array): Map<string, StateObject> {
  const objects = objectsOf(parseState(bytes)).filter(({ instance }) => !instance.deposed);
  return new Map(objects.map((object) => [object.address, object]));
}

function movement(old: StateObject | undefined, now: StateObject, plan: Consequences, mask: Mask): AttributeChange[] {
  if (!old || canonicalJson(old.instance.attributes) === canonicalJson(now.instance.attributes)) return [];
  // Where a state from an older engine lacks marks, the refreshed one has them.
  const [before, after] = [attributesOf(old.instance), attributesOf(now.instance, plan.sensitiveIn(now))];
  const delta = objectDelta(
    { before: before.value, before_sensitive: before.marks, after: after.value, after_sensitive: after.marks },
    mask,
  );
  // An excerpt would not hold once `merge` takes its two sides from different checks.
  const changes = attributeChanges(delta).map(({ excerpt: _, ...change }) => change);
  return changes.filter((change) => !NOTHING.has(change.before) || !NOTHING.has(change.after));
}

/** Keeps each value as last applied, brings what was found up to date, and drops what has been put back. */
function merge(past: AttributeChange[], now: AttributeChange[], planned: AttributeChange[]): AttributeChange[] {
  const byPath = (changes: AttributeChange[]) => new Map(changes.map((change) => [change.path, change]));
  const [fresh, pending] = [byPath(now), byPath(planned)];
  const kept = past.flatMap(({ path, before, after: last }): AttributeChange[] => {
    const [seen, plan] = [fresh.get(path), stablePath(path) === path ? pending.get(path) : undefined];
    fresh.delete(path);
    // If the last refresh was not saved, only the plan shows that a value is back as it was.
    const after = seen ? seen.after : plan ? plan.before : last;
    if (before === after && before !== MASKED && !isShortened(before ?? '')) return [];
    const cover = (side: string) => (before === MASKED || after === MASKED ? MASKED : side);
    return [
      {
        path,
        ...(before === undefined ? {} : { before: cover(before) }),
        ...(after === undefined ? {} : { after: cover(after) }),
      },
    ];
  });
  const paths = new Set(past.map(({ path }) => path));
  return [...kept, ...now.filter(({ path }) => !paths.has(path))].sort((a, b) => compareAddresses(a.path, b.path));
}
