export const REQUESTED_KINDS = [
  'plan',
  'apply',
  'approve',
  'reject',
  'refresh',
  /** A scheduled refresh. */
  'check',
  'destroy',
  'recover',
  'adopt',
  'restore',
  /** `state rm`, `mv`, `taint` or `untaint`. */
  'edit',
  'forget',
  'checkout',
] as const;

/** A `push` is what a `newState` signal becomes when no operation awaits it. */
export type OperationKind = (typeof REQUESTED_KINDS)[number] | 'push';

/** The fields of a request that only some kinds have a use for. */
export type KindField = 'input' | 'planId' | 'consent' | 'preview' | 'oldState' | 'doubt';

/** All that the rules know of a kind. What it does is its case of `perform`, in `workflows/module-lifecycle.ts`. */
export interface KindTraits {
  /** What a message calls it, as in "The recovery of acme". */
  noun: string;
  takes: readonly KindField[];
  /** Fields that ask for less, or for something else, than it would do if it ignored them. Any other is harmless. */
  refuses: readonly KindField[];
  /** It runs the engine, and so needs a worker of the instance's pool. */
  engine?: true;
  /** It waits for nothing, so its start is its last moment. */
  instant?: true;
  /** It can bring an instance into being. */
  creates?: true;
  /** It ends the instance, which protection forbids. */
  ends?: 'destroying' | 'leaving its resources';
  /** It never applies its plan, so as a preview it may run whatever state the instance is in. */
  onlyPlans?: true;
  /** Its settings wait until its plan is applied. */
  defersSettings?: true;
  /** It looks for drift, so its failure is that of a check. A scheduled one gives way to any person's operation. */
  checks?: 'on request' | 'on schedule';
  /** Kinds that answer it too, if one is waiting already. */
  servedBy?: readonly OperationKind[];
  /** What the instance must have. */
  needs?: 'a state' | 'no live state' | 'the pending plan' | 'an interruption';
  /** The plan that it goes on with. */
  continues?: 'the pending plan' | 'the interrupted plan';
  /** What keeps other operations out, and not this one. */
  despite?: readonly ('interrupted' | 'checked out' | 'forgotten')[];
}

const KINDS = {
  plan: {
    noun: 'plan',
    takes: ['input', 'preview', 'oldState'],
    refuses: [],
    engine: true,
    creates: true,
    onlyPlans: true,
    defersSettings: true,
  },
  apply: {
    noun: 'apply',
    takes: ['input', 'consent', 'preview', 'oldState'],
    refuses: ['planId', 'doubt'],
    engine: true,
    creates: true,
    defersSettings: true,
  },
  approve: {
    noun: 'apply',
    takes: ['planId', 'consent'],
    refuses: ['preview', 'input', 'oldState', 'doubt'],
    engine: true,
    needs: 'the pending plan',
    continues: 'the pending plan',
  },
  reject: {
    noun: 'rejection',
    takes: ['planId'],
    refuses: ['preview'],
    instant: true,
    needs: 'the pending plan',
    despite: ['interrupted'],
  },
  refresh: {
    noun: 'refresh',
    takes: ['input', 'oldState'],
    refuses: ['preview'],
    engine: true,
    checks: 'on request',
    servedBy: ['refresh'],
  },
  check: {
    noun: 'check',
    takes: ['input', 'oldState'],
    refuses: ['preview'],
    engine: true,
    checks: 'on schedule',
    servedBy: ['check', 'refresh'],
  },
  destroy: {
    noun: 'destroy',
    takes: ['input', 'consent', 'preview', 'oldState'],
    refuses: ['planId', 'doubt'],
    engine: true,
    ends: 'destroying',
  },
  recover: {
    noun: 'recovery',
    takes: ['input', 'consent', 'doubt'],
    refuses: ['preview', 'planId', 'oldState'],
    engine: true,
    needs: 'an interruption',
    continues: 'the interrupted plan',
    despite: ['interrupted'],
  },
  adopt: {
    noun: 'adoption',
    takes: ['input', 'oldState'],
    refuses: ['preview', 'planId'],
    engine: true,
    creates: true,
    needs: 'no live state',
    despite: ['forgotten'],
  },
  restore: {
    noun: 'state restore',
    takes: ['oldState'],
    refuses: ['preview', 'planId', 'input'],
    despite: ['interrupted'],
  },
  edit: {
    noun: 'state edit',
    takes: ['input', 'preview'],
    refuses: ['planId', 'oldState', 'doubt'],
    engine: true,
    needs: 'a state',
  },
  forget: {
    noun: 'forgetting',
    takes: [],
    refuses: ['preview', 'planId', 'input'],
    instant: true,
    ends: 'leaving its resources',
    despite: ['interrupted', 'checked out', 'forgotten'],
  },
  checkout: {
    noun: 'check-out',
    takes: [],
    refuses: ['preview'],
    instant: true,
    needs: 'a state',
    despite: ['interrupted'],
  },
  push: { noun: 'state push', takes: [], refuses: [], instant: true, despite: ['interrupted', 'checked out'] },
} as const satisfies Record<OperationKind, KindTraits>;

export const traitsOf = (kind: OperationKind): KindTraits => KINDS[kind];

/** What to call an operation. Workers are upgraded first, so a record may name a kind that this client lacks. */
export const nounOf = (kind: string): string => traitsOf(kind as OperationKind)?.noun ?? kind;

export const needsEngine = (kind: OperationKind): boolean => traitsOf(kind).engine ?? false;

export const isScheduled = (kind: OperationKind): boolean => traitsOf(kind).checks === 'on schedule';

/** The start of a message about an operation, such as "The recovery of acme". */
export const theOperation = (kind: OperationKind, name: string): string => `The ${traitsOf(kind).noun} of ${name}`;

type Taken<K extends OperationKind> = (typeof KINDS)[K]['takes'][number];

/**
 * A request as a union by `kind`. A sender can give each kind only the fields that it takes, and must give `planId`
 * where it takes one. `Fields` has every kind's fields.
 */
export type ByKind<Fields, Kinds extends OperationKind = OperationKind> = {
  [K in Kinds]: Omit<Fields, 'kind' | Exclude<KindField, Taken<K>>> & { kind: K } & {
    [F in Exclude<KindField, Taken<K>>]?: undefined;
  } & ('planId' extends Taken<K> ? { planId: string } : unknown);
}[Kinds];
