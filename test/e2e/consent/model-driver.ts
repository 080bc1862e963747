import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { folderWith, until, type World } from '../../support/world.js';
import type { Model, Request, Settings, Step } from './model.js';

/** Far longer than any step takes. It only ends the wait for something that will never happen. */
const PATIENCE_MS = 40_000;
const HOUR_MS = 3_600_000;
const TTLS = { short: '1s', long: '30d', off: null };

/** Holds each plan for as long as a file of its own exists, in its instance's folder under `gates`. */
export function holdingPolicy(gates: string): string {
  return `cat > /dev/null; held="${gates}/$TEMPEH_INSTANCE/$$"; touch "$held"; while [ -e "$held" ]; do sleep 0.05; done`;
}

/** The engine itself writes each create and destroy to the ledger. */
const moduleWriting = (ledger: string) => `variable "values" { type = list(string) }

resource "terraform_data" "entry" {
  count            = length(var.values)
  triggers_replace = var.values[count.index]

  provisioner "local-exec" {
    command = "echo create \${self.triggers_replace} >> ${ledger}"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroy \${self.triggers_replace} >> ${ledger}"
  }
}
`;

interface Call {
  operation?: string;
  planId?: string;
  /** A library call's means to stop waiting, and what it has told its caller. */
  controller?: AbortController;
  told?: string;
  blanket?: boolean;
}

interface Result {
  outcome: string;
  error?: { code: string };
  plan?: { id: string };
}

/** Takes the model's steps on a real instance, and compares what happens with what the model expects. */
export class Driver {
  readonly #instance;
  readonly #workflow;
  readonly #module: string;
  readonly #ledger: string;
  readonly #gate: string;
  readonly #calls = new Map<string, Call>();
  #linesRead = 0;
  #held: { id: string; file: string } | undefined;

  constructor(world: World, gates: string, name: string) {
    this.#instance = world.tempeh.instance(name);
    this.#workflow = world.temporal.workflow.getHandle(`tempeh/${name}`);
    this.#ledger = join(folderWith({ ledger: '' }), 'ledger');
    this.#module = folderWith({ 'main.tf': moduleWriting(this.#ledger) });
    this.#gate = join(gates, name);
  }

  async create(values: string[]): Promise<void> {
    await this.#instance.apply({ module: this.#module, inputs: { values } });
    expect(this.#newChanges()).toEqual(values.map((value) => `create ${value}`));
    mkdirSync(this.#gate);
  }

  async take(step: Step, expected: Model): Promise<void> {
    await this.#act(step);
    const outcomes: Record<string, string> = {};
    for (const id of Object.keys(expected.ended)) outcomes[id] = await this.#outcomeOf(id);
    const [next] = expected.queue;
    if (next && next.id !== this.#held?.id) await this.#awaitHeld(next.id);

    expect(this.#newChanges(), 'the changes in the ledger').toEqual(expected.changes.toSorted());
    const answered = Object.entries(expected.ended).filter(([id]) => !isExpiry(id));
    expect(outcomes, 'what each request was told').toMatchObject(Object.fromEntries(answered));
    const { protect, expiresAt, failure, pendingPlan } = await this.#instance.status();
    const ttl = expiresAt === null ? 'off' : Date.parse(expiresAt) > Date.now() + HOUR_MS ? 'long' : 'short';
    expect({ protect, ttl }, 'the settings').toEqual({ protect: expected.protect, ttl: expected.ttl });
    expect(failure, 'the failure in the status').toBeNull();
    if (expected.pending === 'unknown') return;
    expect(pendingPlan?.id, 'the pending plan').toBe(expected.pending && (await this.#planIdOf(expected.pending.id)));
  }

  /** A refresh takes its turn after any request that the instance has wrongly kept. */
  async expectNoLateChange(): Promise<void> {
    this.stopHolding();
    await this.#instance.refresh();
    expect(this.#newChanges(), 'the changes after the last step').toEqual([]);
  }

  stopHolding(): void {
    rmSync(this.#gate, { recursive: true, force: true, maxRetries: 10 });
  }

  async #act(step: Step): Promise<void> {
    const instance = this.#instance;
    switch (step.do) {
      case 'send':
        return step.request.raw ? this.#submit(step.request) : this.#call(step.request, new AbortController());
      case 'send-aborted': {
        const controller = new AbortController();
        controller.abort();
        await this.#call(step.request, controller);
        // The library may see from the store that the request would be refused before it looks at the signal.
        return expect(this.#callOf(step.request.id).told).toMatch(/^(aborted|refused)$/);
      }
      case 'send-as-preview':
        return this.#submitAsPreview(step.request);
      case 'cancel': {
        const running = step.id === this.#held?.id;
        const reply = await instance.cancel(running ? {} : { operationId: this.#callOf(step.id).operation });
        expect(reply).toEqual({ cancelled: 'operation' });
        return running ? this.#release() : undefined;
      }
      case 'cancel-plan':
        // A cancel that says that it found nothing must have left the plan there to reject.
        if (!(await instance.cancel()).cancelled) await instance.reject(await this.#planIdOf(step.id));
        return;
      case 'abort': {
        const call = this.#callOf(step.id);
        call.controller?.abort();
        return expect(await until(`${step.id} returns`, () => call.told, PATIENCE_MS)).toBe('aborted');
      }
      case 'set':
        return instance.set(optionsOf(step.settings));
      case 'release':
        return this.#release();
    }
  }

  /** Returns once the workflow has the request, or the call has ended. */
  async #call({ id, kind, consent, values, settings, plan }: Request, controller: AbortController): Promise<void> {
    const instance = this.#instance;
    const call = Object.assign(this.#callOf(id), { controller, blanket: consent === 'blanket' });
    const planId = plan ? await this.#planIdOf(plan) : '';
    const onSubmit = (operation: string) => {
      call.operation ??= operation;
    };
    const watch = { signal: controller.signal, onSubmit };
    const confirm = consent === 'blanket' ? undefined : async () => consent === 'yes';
    const spec = { module: this.#module, inputs: { values }, settings: settings && optionsOf(settings), ...watch };
    const start = (): Promise<unknown> => {
      if (kind === 'apply') return instance.apply({ ...spec, confirm });
      if (kind === 'destroy') return instance.destroy({ ...watch, confirm });
      if (kind === 'approve') return instance.approve(planId, watch);
      if (kind === 'refresh') return instance.refresh(watch);
      return instance.plan({ ...spec, preview: kind === 'preview' });
    };
    void start()
      .then(
        () => 'done',
        (error) => (error.name === 'AbortError' ? 'aborted' : (error.code ?? String(error))),
      )
      .then((told) => Object.assign(call, { told }));
    await until(`${id} is submitted`, () => call.operation ?? call.told, PATIENCE_MS);
  }

  async #submit({ id, kind, consent, plan }: Request, preview?: true): Promise<void> {
    const blanket = consent && true;
    const planId = plan && (await this.#planIdOf(plan));
    await this.#workflow.executeUpdate('submit', { args: [{ id, kind, planId, consent: blanket, preview }] });
    Object.assign(this.#callOf(id), { operation: id, blanket });
  }

  /** The workflow may refuse such a request or run it. Either way it must change nothing. */
  async #submitAsPreview(request: Request): Promise<void> {
    try {
      await this.#submit(request, true);
    } catch (error) {
      return expect(error).toMatchObject({ cause: { type: 'invalid-input' } });
    }
    const releaseUntilEnded = () => {
      for (const file of readdirSync(this.#gate)) rmSync(join(this.#gate, file));
      return this.#resultOf(request.id);
    };
    await until(`${request.id} ends`, releaseUntilEnded, PATIENCE_MS);
  }

  async #awaitHeld(id: string): Promise<void> {
    const file = await until(`${id} has planned`, () => readdirSync(this.#gate)[0], PATIENCE_MS);
    this.#held = { id, file };
    const running = (await this.#instance.status()).operation?.id;
    if (isExpiry(id)) this.#callOf(id).operation = running;
    expect(running, `the operation that has planned, which should be ${id}`).toBe(this.#callOf(id).operation);
  }

  #release(): void {
    rmSync(join(this.#gate, this.#held?.file as string));
    this.#held = undefined;
  }

  /** Waits for a request to end. It gives `done`, or an error's code. */
  async #outcomeOf(id: string): Promise<string> {
    const call = this.#callOf(id);
    const ended = <T>(look: () => T | Promise<T>) => until(`${id} ends`, look, PATIENCE_MS);
    if (call.controller && !call.controller.signal.aborted) await ended(() => call.told);
    if (!call.operation) {
      // An expiry with nothing to destroy never plans, and shows only in the settings.
      if (isExpiry(id)) await ended(async () => (await this.#instance.status()).expiresAt === null);
      return call.told ?? 'done';
    }
    const { outcome, error, plan } = await ended(() => this.#resultOf(call.operation as string));
    call.planId = plan?.id;
    if (call.told && call.told !== 'aborted') return call.told;
    return error?.code ?? (outcome === 'succeeded' || !call.blanket ? 'done' : 'refused');
  }

  #resultOf(operation: string): Promise<Result | null> {
    return this.#workflow.query<Result | null, [string]>('result', operation);
  }

  /** The result of a cancelled operation names no plan, but its log does. */
  async #planIdOf(id: string): Promise<string> {
    const { planId, operation } = this.#callOf(id);
    if (planId) return planId;
    const log = operation ? await this.#instance.logs({ operationId: operation }) : [];
    return log.find((event) => event.type === 'plan')?.plan.planId ?? '000000000000';
  }

  #callOf(id: string): Call {
    const call = this.#calls.get(id) ?? {};
    this.#calls.set(id, call);
    return call;
  }

  /** Sorted, since the engine makes a plan's changes in any order. */
  #newChanges(): string[] {
    const lines = readFileSync(this.#ledger, 'utf8').split('\n').slice(this.#linesRead, -1);
    this.#linesRead += lines.length;
    return lines.sort();
  }
}

function isExpiry(id: string): boolean {
  return id.startsWith('expiry');
}

function optionsOf({ protect, ttl }: Settings) {
  return { protect, ttl: ttl && TTLS[ttl] };
}
