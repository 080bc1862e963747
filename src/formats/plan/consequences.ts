import { addressCovers, toUser, withoutKeys } from '../../model/address.js';
import { type AttributeChange, MASKED, UNKNOWN } from '../../model/changes.js';
import type { Addressing } from '../../model/spec.js';
import type { StateObject } from '../state/file.js';
import { isObject, member } from '../state/json.js';
import type { Mask } from '../state/mask.js';
import { attributeChanges, extendPath, objectDelta, overlapsAny } from './delta.js';
import { actionOf, blockFinder, type PlanDocument, type ResourceChange, referencesIn } from './document.js';

/** Shorter values turn up in a plan by chance. */
const SHORTEST_TRACE = 4;

/** Tells which differences in the world a normal plan acts on. Addresses are the engine's. */
export class Consequences {
  readonly #plan: PlanDocument;
  readonly #mask: Mask;
  readonly #addressing: Addressing;
  readonly #blockOf: ReturnType<typeof blockFinder>;
  /** The creates, updates, replacements and deletes of current objects. */
  readonly #changes = new Map<string, ResourceChange>();
  /** Those changes, under each resource block that their own block depends on. */
  readonly #followers = new Map<string, ResourceChange[]>();
  readonly #attributes = new Map<string, AttributeChange[]>();

  constructor(plan: PlanDocument, objects: StateObject[], mask: Mask, addressing: Addressing) {
    this.#plan = plan;
    this.#mask = mask;
    this.#addressing = addressing;
    this.#blockOf = blockFinder(plan);
    const needs = new Map(objects.map(({ address, instance }) => [withoutKeys(address), instance.dependencies]));
    for (const resource of plan.resource_changes ?? []) {
      if (resource.deposed || !['create', 'update', 'replace', 'delete'].includes(actionOf(resource) ?? '')) continue;
      this.#changes.set(resource.address, resource);
      for (const need of needs.get(withoutKeys(resource.address)) ?? []) {
        const followers = this.#followers.get(need) ?? [];
        this.#followers.set(need, followers);
        followers.push(resource);
      }
    }
  }

  created(): string[] {
    return [...this.#changes.values()]
      .filter((resource) => actionOf(resource) === 'create')
      .map(({ address }) => address);
  }

  /** The attributes that the plan wholly marks sensitive in this object. */
  sensitiveIn({ address }: StateObject): string[] {
    const { before_sensitive, after_sensitive } = this.#changes.get(address)?.change ?? {};
    return [before_sensitive, after_sensitive].flatMap((marks) =>
      isObject(marks) ? Object.keys(marks).filter((name) => marks[name] === true) : [],
    );
  }

  /** What the plan does to an object that it keeps or replaces. */
  plannedFor(address: string): AttributeChange[] {
    const resource = this.#changes.get(address);
    if (!resource || !keepsObject(resource)) return [];
    const attributes = this.#attributes.get(address) ?? attributeChanges(objectDelta(resource.change, this.#mask));
    this.#attributes.set(address, attributes);
    return attributes;
  }

  /** Those of an object's moved attributes that the plan puts back, or carries into another resource. */
  actedOn(address: string, moved: AttributeChange[]): AttributeChange[] {
    const expressions = this.#blockOf(address)?.expressions;
    // A computed attribute turns unknown in any update, whatever the cause.
    const deliberate = this.plannedFor(address).filter(
      ({ path, after, forcesReplacement }) =>
        after !== UNKNOWN || forcesReplacement || member(expressions, nameOf(path)) !== undefined,
    );
    const isPutBack = overlapsAny(deliberate.map(({ path }) => path));
    const isCarried = this.#carriedFrom(address);
    return moved.filter((attribute) => isPutBack(attribute.path) || isCarried(attribute));
  }

  /**
   * The engine's relevant attributes are generous: they include what only outputs read, and a whole object wherever a
   * splat or a computed index is used. So a dependent resource must change too, in a way that fits.
   */
  #carriedFrom(address: string): (attribute: AttributeChange) => boolean {
    const followers = this.#followers.get(withoutKeys(address)) ?? [];
    if (followers.length === 0) return () => false;
    const paths = (this.#plan.relevant_attributes ?? [])
      .filter(({ resource }) => withoutKeys(resource) === withoutKeys(address))
      .filter(({ resource }) => resource === withoutKeys(resource) || addressCovers(resource, address))
      .map(({ attribute }) => (attribute ?? []).reduce<string>(extendPath, ''));
    const isNamed = overlapsAny(paths.filter((path) => path !== ''));
    const mayFollow = followers.some((follower) => this.#changesByReference(follower));
    return (attribute) => {
      const named = isNamed(attribute.path);
      if (named && mayFollow) return true;
      return (named || paths.includes('')) && followers.some((follower) => this.#showsTrace(follower, attribute));
    };
  }

  /** Whether a changing attribute is set from something other than constants and the instance's own inputs. */
  #changesByReference({ address }: ResourceChange): boolean {
    const expressions = this.#blockOf(address)?.expressions;
    const isNested = toUser(address, this.#addressing).startsWith('module.');
    const fixed = isNested ? /^(?:path|count|terraform)\./ : /^(?:path|count|terraform|var)\./;
    return this.plannedFor(address).some(({ path, after }) => {
      const expression = member(expressions, nameOf(path));
      // The plan leaves out the expressions of dynamic blocks.
      if (expression === undefined) return after !== UNKNOWN && path.includes('[');
      return referencesIn(expression).some((reference) => !fixed.test(reference));
    });
  }

  /** Whether the change takes up the moved attribute's new value, or gives up its old one. */
  #showsTrace(follower: ResourceChange, moved: AttributeChange): boolean {
    const action = actionOf(follower);
    if (action === 'create') return holds(follower.address, moved.after);
    if (action === 'delete') return holds(follower.address, moved.before);
    return this.plannedFor(follower.address).some(
      ({ before, after }) =>
        (moved.after !== undefined && moved.after === after && moved.before === before) ||
        (holds(after, moved.after) && !holds(before, moved.after)) ||
        (holds(before, moved.before) && !holds(after, moved.before) && after !== UNKNOWN),
    );
  }
}

function keepsObject(resource: ResourceChange): boolean {
  const action = actionOf(resource);
  return action === 'update' || action === 'replace';
}

function nameOf(path: string): string {
  return path.replace(/[.[].*/s, '');
}

function holds(text: string | undefined, side: string | undefined): boolean {
  if (text === undefined || side === undefined || side === MASKED) return false;
  const bare = side.replace(/^"|"$/g, '');
  return (
    text.includes(`["${bare}"]`) ||
    (bare.length >= SHORTEST_TRACE && !/^(?:true|false|null)$/.test(bare) && text.includes(bare))
  );
}
