export type Action = 'create' | 'update' | 'replace' | 'delete' | 'read' | 'import' | 'move' | 'forget';

/** What a plan does to an object, or to one of Terraform's actions. */
export type Verb = Action | 'invoke';

export const MASKED = '(sensitive value)';
export const maskedBecause = (why: string | undefined): string => (why ? `${MASKED} /* ${why} */` : MASKED);
export const UNKNOWN = '(known after apply)';

/** One differing leaf. Each side is JSON text, `MASKED` or `UNKNOWN`, and is absent where there is no value. */
export interface AttributeChange {
  /** Such as `tags.Name` or `ingress[0].port`. */
  path: string;
  before?: string;
  after?: string;
  /** Of a string so long that its sides are shortened: both again, without the ends that stay as they are. */
  excerpt?: { before: string; after: string };
  forcesReplacement?: true;
}

export type Sides = Pick<AttributeChange, 'before' | 'after' | 'excerpt'>;

/** A very long value has lost its middle. */
export const isShortened = (text: string): boolean => text.includes(' characters not shown)...');

/** Its two sides do not show all that differs. */
export function hidesPart(sides: Sides): boolean {
  const { before = '', after = '' } = sides.excerpt ?? sides;
  return isShortened(before) || isShortened(after);
}

/** A planned change to one object, with secrets masked. Addresses are relative to the user's module. */
export interface Change {
  address: string;
  action: Action;
  /** The engine's `action_reason`. */
  reason: string | null;
  /** The key of the deposed object that this change deletes. */
  deposed?: string;
  previousAddress?: string;
  /** The object is imported first, whatever else happens to it. */
  importing?: true;
  /** Of a replacement: the old object is forgotten, not destroyed. */
  forgetsOld?: true;
  attributes: AttributeChange[];
}

export interface OutputChange {
  name: string;
  action: 'create' | 'update' | 'delete';
  before?: string;
  after?: string;
  excerpt?: { before: string; after: string };
}

/** One planned run of an `action` block. An action that several changes set off has one for each. */
export interface Invocation {
  address: string;
  /** The resource that sets it off, and on which event, such as `after_create`. */
  trigger?: { address: string; event: string };
}

/** One of the engine's warnings, with secrets masked. */
export interface Warning {
  summary: string;
  detail: string;
  /** The resource or the line that it is about. */
  where?: string;
}

/** A `check` block that does not hold. */
export interface FailingCheck {
  address: string;
  messages: string[];
}

export const describeCheck = ({ address, messages }: FailingCheck): string =>
  `${address}: ${messages.join(' ') || 'It fails.'}`;

/** A plan as people and programs read it. It holds no secret. */
export interface PlanView {
  changed: boolean;
  changes: Change[];
  outputs: OutputChange[];
  /** Absent where there is none. */
  actions?: Invocation[];
  /** What each of them is given. */
  actionArguments?: Pick<Change, 'address' | 'attributes'>[];
  /** The whole plan, attribute by attribute, without colour. */
  text: string;
}

/** What the journal needs to know of one planned change in order to judge doubt. Addresses are the engine's. */
export interface PlannedStep {
  address: string;
  /** As the proxy names it. */
  type: string;
  action: Verb;
  deposed?: string;
  previousAddress?: string;
  /** Its provider is built into the engine, so its calls bypass the proxy. */
  builtin: boolean;
  /** Its resource block has a provisioner. */
  provisioned: boolean;
  /**
   * For a provisioned create: planned creates, updates and replacements that certainly finish before it starts.
   * It may lack some, and never holds one too many.
   */
  after: string[];
  /** For a create or replacement: a few planned values by which the object can be found. */
  planned?: Record<string, string>;
}

/** A difference between the world and the last apply that a normal plan would act on. Secrets are masked. */
export interface Drift {
  address: string;
  kind: 'changed' | 'vanished';
  deposed?: string;
  /** `before` is the value last applied, and `after` the one found. */
  attributes: AttributeChange[];
}

export type ChangeCounts = Partial<Record<Verb, number>>;

/** An action's type and a resource's may have the same name. */
export const actionType = (name: string): string => `action.${name}`;

/** All that a plan does: its changes, then its actions. */
export function verbsOf({
  changes,
  actions = [],
}: Pick<PlanView, 'changes' | 'actions'>): { action: Verb; address: string }[] {
  return [...changes, ...actions.map(({ address }) => ({ action: 'invoke' as const, address }))];
}

export function countChanges(changes: readonly { action: Verb }[]): ChangeCounts {
  const counts: ChangeCounts = {};
  for (const { action } of changes) counts[action] = (counts[action] ?? 0) + 1;
  return counts;
}

/** Such as `2 to create, 1 to delete`. */
export function describeCounts(counts: ChangeCounts): string {
  const parts = Object.entries(counts).map(([action, count]) => `${count} to ${action}`);
  return parts.length > 0 ? parts.join(', ') : 'no resource changes';
}
