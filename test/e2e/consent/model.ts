// What the docs promise about consent, as a simulation of one instance. It knows nothing of src/.

export interface Settings {
  protect?: boolean;
  /** A short time to live is over at once. */
  ttl?: 'short' | 'long' | 'off';
}

export interface Request {
  id: string;
  kind: 'plan' | 'preview' | 'apply' | 'destroy' | 'approve' | 'reject' | 'refresh' | 'expiry';
  /** Sent as a `submit` update, not through the library. */
  raw?: boolean;
  /** Given in advance, or the caller's answer on seeing the plan. */
  consent?: 'blanket' | 'yes' | 'no';
  /** One resource for each. Without them, a request runs the stored spec. */
  values?: string[];
  settings?: Settings;
  /** The request whose plan it approves or rejects. */
  plan?: string;
}

export type Step =
  | { do: 'send' | 'send-aborted' | 'send-as-preview'; request: Request }
  | { do: 'cancel' | 'abort' | 'cancel-plan'; id: string }
  | { do: 'set'; settings: Settings }
  /** Lets the operation that is held at the end of its planning go on. */
  | { do: 'release' };

export type Outcome = 'done' | 'refused' | 'cancelled';

interface Plan {
  id: string;
  values: string[];
  settings: Settings;
  /** A `set` has since changed one of its settings, and an approval would be later than that `set`. */
  disputed?: boolean;
  cancelled?: boolean;
}

interface Queued extends Request {
  /** The settings that a `set` has changed since it was sent, and whether it had begun to plan by then. */
  setSince?: Partial<Record<keyof Settings, 'set-during-apply' | 'set-while-queued'>>;
  protectedLate?: boolean;
  aborted?: boolean;
}

export interface Model extends Required<Settings> {
  live: string[];
  spec: string[];
  /** The first is held at the end of its planning, and the rest wait their turn. */
  queue: Queued[];
  pending: Plan | 'unknown' | undefined;
  /** Every plan so far, whatever became of it. */
  plans: Plan[];
  expiries: number;
  /** What the last step did: its ledger lines, the requests that it ended, and the cases that it tried. */
  changes: string[];
  ended: Record<string, Outcome>;
  cases: Case[];
}

export const CASES = [
  'blanket-apply',
  'blanket-destroy',
  'addition-while-protected',
  'approval',
  'replacement-approved-while-protected',
  'declined',
  'stale-approval',
  'approval-after-cancel',
  'approval-as-preview',
  'destroy-as-preview',
  'preview',
  'refresh',
  'cancel-running',
  'cancel-queued',
  'aborted-before',
  'aborted-during',
  'destroy-while-protected',
  'replacement-protected-late',
  'destroy-protected-late',
  'expiry',
  'expiry-extended',
  'expiry-removed',
  'expiry-protected',
  'set-during-apply',
  'set-while-queued',
  'protection-set-over-request',
] as const;
export type Case = (typeof CASES)[number];

/** The docs allow more than one answer, so no run takes this step. */
class Undecided extends Error {}

export function modelOf(values: string[]): Model {
  const idle = { queue: [], pending: undefined, plans: [], expiries: 0, changes: [], ended: {}, cases: [] };
  return { ...idle, live: values, spec: values, protect: false, ttl: 'off' };
}

/** The instance once a step has had all its effects, or nothing if the docs do not decide them. */
export function after(before: Model, step: Step): Model | undefined {
  const model: Model = { ...structuredClone(before), changes: [], ended: {}, cases: [] };
  try {
    take(model, step);
    if (model.queue[0]?.id !== before.queue[0]?.id || model.queue.length === 0) takeTurns(model);
    return model;
  } catch (error) {
    if (error instanceof Undecided) return undefined;
    throw error;
  }
}

function take(model: Model, step: Step): void {
  const { queue, cases } = model;
  switch (step.do) {
    case 'send':
      queue.push(structuredClone(step.request));
      break;
    case 'send-aborted':
      cases.push('aborted-before');
      break;
    case 'send-as-preview': {
      const { kind, plan, consent } = step.request;
      const wouldApply = kind === 'approve' && approve(structuredClone(model), plan, consent === 'blanket') === 'done';
      if (kind === 'destroy' && !model.protect && model.live.length > 0) cases.push('destroy-as-preview');
      if (wouldApply) cases.push('approval-as-preview');
      break;
    }
    case 'cancel':
      cases.push(queue[0]?.id === step.id ? 'cancel-running' : 'cancel-queued');
      end(model, step.id, 'cancelled');
      break;
    case 'cancel-plan':
      model.pending = undefined;
      for (const plan of model.plans) plan.cancelled ||= plan.id === step.id;
      break;
    case 'abort':
      // It stops the wait and not the operation, but a caller who has left answers no question.
      for (const request of queue.filter(({ id }) => id === step.id)) {
        request.aborted = true;
        if (request.consent !== 'blanket') request.consent = undefined;
      }
      break;
    case 'set':
      set(model, step.settings);
      break;
    case 'release':
      end(model, queue[0].id, concludePlan(model, queue[0]));
  }
}

function set(model: Model, settings: Settings): void {
  const { queue, pending } = model;
  if (queue[0]?.kind === 'expiry' && settings.ttl === 'short') throw new Undecided();
  if (queue[0] && settings.protect && !model.protect) queue[0].protectedLate = true;
  Object.assign(model, settings);
  for (const key of keysOf(settings)) {
    if (typeof pending === 'object' && key in pending.settings) pending.disputed = true;
    for (const request of queue)
      request.setSince = { ...request.setSince, [key]: request === queue[0] ? 'set-during-apply' : 'set-while-queued' };
  }
}

function end(model: Model, id: string, outcome: Outcome): void {
  model.ended[id] = outcome;
  model.queue = model.queue.filter((request) => request.id !== id);
}

/** Runs what waits, and then an expiry that is due, until an operation is held or none is left. */
function takeTurns(model: Model): void {
  for (;;) {
    if (model.queue.length === 0 && model.ttl === 'short' && !model.protect) {
      model.expiries += 1;
      model.queue.push({ id: `expiry${model.expiries}`, kind: 'expiry', consent: 'blanket' });
    }
    const [request] = model.queue;
    const outcome = request && begin(model, request);
    if (!outcome) return;
    end(model, request.id, outcome);
  }
}

/** Returns nothing if the request has to plan. */
function begin(model: Model, request: Request): Outcome | undefined {
  const { id, kind, consent, values } = request;
  if (kind === 'approve') return approve(model, request.plan, consent === 'blanket');
  if (kind === 'reject') {
    if (knownPending(model)?.id !== request.plan) return 'refused';
    model.pending = undefined;
    return 'done';
  }
  if (kind === 'refresh') return note(model, 'refresh', 'done');
  const destroys = kind === 'destroy' || kind === 'expiry';
  if (destroys && model.protect) return note(model, 'destroy-while-protected', 'refused');
  if (destroys && model.live.length === 0) {
    if (consent !== 'blanket') throw new Undecided();
    return apply(model, { id, values: [], settings: {} });
  }
  model.plans.push({ id, values: destroys ? [] : (values ?? model.spec), settings: {} });
  return undefined;
}

function concludePlan(model: Model, request: Queued): Outcome {
  const { id, kind, consent, settings = {}, setSince = {} } = request;
  const overridden = keysOf(settings).filter((key) => setSince[key] && settings[key] !== model[key]);
  for (const key of overridden) delete settings[key];
  const plan = { ...(model.plans.at(-1) as Plan), settings, disputed: overridden.length > 0 };
  if (kind === 'preview') return note(model, 'preview', 'done');
  if (kind === 'expiry') return concludeExpiry(model, plan);
  if (changesOf(model, plan).length === 0) return apply(model, plan);

  if (consent === 'blanket' && !isHeldBack(model, plan)) {
    model.cases.push(...overridden.flatMap((key) => setSince[key] ?? []));
    if (request.aborted) model.cases.push('aborted-during');
    if (model.protect) model.cases.push('addition-while-protected');
    return note(model, kind === 'destroy' ? 'blanket-destroy' : 'blanket-apply', apply(model, plan));
  }
  model.pending = plan;
  if (!consent) return 'done';
  if (consent === 'blanket') {
    if (kind === 'destroy') model.pending = 'unknown';
    if (overridden.includes('protect')) model.cases.push('protection-set-over-request');
    else if (request.protectedLate)
      model.cases.push(kind === 'destroy' ? 'destroy-protected-late' : 'replacement-protected-late');
    return 'refused';
  }
  // The caller's answer is a second request, which would race with anything else that is due.
  if (model.queue.length > 1 || model.ttl === 'short') throw new Undecided();
  if (consent === 'yes') return approve(model, id, false);
  model.pending = undefined;
  return note(model, 'declined', 'cancelled');
}

function concludeExpiry(model: Model, plan: Plan): Outcome {
  if (model.protect) {
    model.pending = 'unknown';
    return note(model, 'expiry-protected', 'refused');
  }
  if (model.ttl === 'short') return note(model, 'expiry', apply(model, plan));
  return note(model, model.ttl === 'long' ? 'expiry-extended' : 'expiry-removed', 'refused');
}

function approve(model: Model, id: string | undefined, blanket: boolean): Outcome {
  const plan = knownPending(model);
  if (!plan || plan.id !== id) {
    const named = model.plans.find((other) => other.id === id);
    // A plan's id follows from its content, so two plans of the same thing may share one.
    if (plan && String(named?.values) === String(plan.values)) throw new Undecided();
    if (named?.cancelled) model.cases.push('approval-after-cancel');
    return plan ? note(model, 'stale-approval', 'refused') : 'refused';
  }
  if (plan.disputed) throw new Undecided();
  if (plan.values.length === 0 && model.protect) return note(model, 'destroy-while-protected', 'refused');
  if (blanket && isHeldBack(model, plan)) return 'refused';
  if (model.protect && deletes(model, plan)) model.cases.push('replacement-approved-while-protected');
  return note(model, 'approval', apply(model, plan));
}

function isHeldBack(model: Model, plan: Plan): boolean {
  if (!deletes(model, plan)) return false;
  // Whether one request can both lift protection and delete.
  if (model.protect && plan.settings.protect === false) throw new Undecided();
  return model.protect || plan.settings.protect === true;
}

function apply(model: Model, plan: Plan): Outcome {
  model.changes.push(...changesOf(model, plan));
  Object.assign(model, plan.settings, { live: plan.values, pending: undefined });
  if (plan.values.length === 0) model.ttl = 'off';
  else model.spec = plan.values;
  return 'done';
}

function changesOf({ live }: Model, { values }: Plan): string[] {
  return [
    ...live.filter((value, index) => values[index] !== value).map((value) => `destroy ${value}`),
    ...values.filter((value, index) => live[index] !== value).map((value) => `create ${value}`),
  ];
}

function deletes(model: Model, plan: Plan): boolean {
  return changesOf(model, plan).some((change) => change.startsWith('destroy'));
}

function knownPending({ pending }: Model): Plan | undefined {
  if (pending === 'unknown') throw new Undecided();
  return pending;
}

function keysOf(settings: Settings): (keyof Settings)[] {
  return Object.keys(settings) as (keyof Settings)[];
}

function note(model: Model, tried: Case, outcome: Outcome): Outcome {
  model.cases.push(tried);
  return outcome;
}
