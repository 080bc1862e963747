import { after, type Model, modelOf, type Request, type Settings, type Step } from './model.js';

export const FIRST_VALUES = ['first'];
const STEPS = 24;
const LONGEST_QUEUE = 3;

type Weighted<T> = [weight: number | false | undefined, value: T][];

class Dice {
  constructor(private state: number) {}

  /** Mulberry32, so that a seed means the same steps everywhere. */
  #next(): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  }

  pick<const T>(values: readonly T[]): T {
    return values[Math.floor(this.#next() * values.length)];
  }

  weigh<T>(choices: Weighted<T>): T {
    return this.pick(choices.flatMap(([weight, value]) => Array<T>(weight || 0).fill(value)));
  }
}

/** A seed's steps, each with the instance as it should be afterwards. None of them tries a case in `without`. */
export function stepsOf(seed: number, without: string[] = []): { step: Step; expected: Model }[] {
  const dice = new Dice(seed);
  const steps = [];
  for (let model = modelOf(FIRST_VALUES); steps.length < STEPS || model.queue.length > 0; ) {
    const step = drawStep(dice, model, `r${steps.length + 1}`, steps.length >= STEPS);
    const expected = after(model, step);
    if (!expected || expected.cases.some((tried) => without.includes(tried))) continue;
    steps.push({ step, expected });
    model = expected;
  }
  return steps;
}

function drawStep(dice: Dice, model: Model, id: string, ending: boolean): Step {
  const { queue, pending } = model;
  const idle = queue.length === 0;
  const request = drawRequest(dice, model, id);
  const { kind, raw, plan } = request;
  // Waiting refreshes are merged, and a cancelled expiry comes back at a time of its own.
  const hasRoom = queue.length < LONGEST_QUEUE && !(kind === 'refresh' && queue.some((other) => other.kind === kind));
  const other = dice.pick(queue.filter((queued) => queued.kind !== 'expiry'));
  const pendingId = typeof pending === 'object' ? pending.id : undefined;
  const previewed = dice.pick<Omit<Request, 'id'>>([
    { kind: 'approve', plan: pendingId ?? plan ?? 'none' },
    { kind: pendingId ? 'approve' : 'apply', plan: pendingId, consent: 'blanket' },
    { kind: 'destroy', consent: 'blanket' },
  ]);
  return dice.weigh<Step>([
    [!ending && hasRoom && (idle ? 16 : 5), { do: 'send', request }],
    [!ending && !raw && 1, { do: 'send-aborted', request }],
    [idle && (pendingId ? 4 : 1), { do: 'send-as-preview', request: { id, raw: true, ...previewed } }],
    [idle && pendingId !== undefined && 3, { do: 'cancel-plan', id: pendingId as string }],
    [idle ? 5 : 9, { do: 'set', settings: drawSettings(dice, model) }],
    [other && 2, { do: 'cancel', id: other?.id }],
    [other && !other.raw && !other.aborted && 1, { do: 'abort', id: other?.id }],
    [!idle && (ending ? 30 : 11), { do: 'release' }],
  ]);
}

function drawRequest(dice: Dice, model: Model, id: string): Request {
  const { live, plans, pending, queue } = model;
  const values = dice.pick<string[]>([[id], [...live, id]]);
  const settings = dice.pick([
    undefined,
    { protect: dice.pick([true, false]) },
    { ttl: dice.pick(['long', 'off', 'short']) },
  ]);
  const known = plans.filter((plan) => plan.id !== queue[0]?.id).map((plan) => plan.id);
  const latest = typeof pending === 'object' ? pending.id : known.at(-1);
  const plan = dice.pick([latest, latest, dice.pick(known)]) ?? 'none';
  const approvals = typeof pending === 'object' ? 6 : 1;
  const request = dice.weigh<Omit<Request, 'id'>>([
    [4, { kind: 'plan', values, settings }],
    [1, { kind: 'preview', values, settings }],
    [6, { kind: 'apply', values, settings, consent: 'blanket' }],
    [2, { kind: 'apply', values, settings, consent: dice.pick(['yes', 'no']) }],
    [1, { kind: 'apply', raw: true, consent: dice.pick(['blanket', undefined]) }],
    [live.length > 0 ? 3 : 1, { kind: 'destroy', consent: dice.pick(['blanket', 'blanket', 'yes', 'no']) }],
    [1, { kind: 'destroy', raw: true, consent: dice.pick(['blanket', undefined]) }],
    [2 * approvals, { kind: 'approve', plan }],
    [approvals, { kind: 'approve', plan, raw: true, consent: dice.pick(['blanket', undefined]) }],
    [1, { kind: 'reject', plan, raw: true }],
    [1, { kind: 'refresh' }],
  ]);
  return { id, ...request };
}

/** Mostly those that bear on what is under way. */
function drawSettings(dice: Dice, { protect, queue, live }: Model): Settings {
  const contested = (key: keyof Settings) => queue.some(({ settings }) => settings && key in settings);
  return dice.weigh<Settings>([
    [queue[0]?.consent === 'blanket' && !protect ? 6 : 3, { protect: !protect }],
    [contested('protect') && 4, { protect: dice.pick([true, false]) }],
    [queue[0]?.kind === 'expiry' || contested('ttl') ? 6 : 1, { ttl: dice.pick(['long', 'off']) }],
    [live.length > 0 && queue.length === 0 ? 5 : 1, { ttl: 'short' }],
  ]);
}
