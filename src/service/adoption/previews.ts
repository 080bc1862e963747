import { randomUUID } from 'node:crypto';
import { parseState, serializeState } from '../../formats/state/file.js';
import { readStateHeader } from '../../formats/state/header.js';
import type { PinnedSpec, PlanModifiers, SavedPlan } from '../../model/pinned-spec.js';
import type { PlanRef } from '../../model/record.js';
import { each } from '../../store/each.js';
import { keys } from '../../store/layout.js';
import { isWithdrawn, readResult } from '../../store/operations.js';
import { blobKey } from '../../store/store.js';
import type { AdoptCall } from '../backend.js';
import { newId } from '../ids.js';
import { runCall } from '../operate.js';
import { readPinnedSpec, readPlan } from '../reading.js';
import type { Session } from '../session.js';
import type { Plan } from '../types.js';
import { recordInScope } from './in-scope.js';

export type Candidate = Pick<AdoptCall, 'name' | 'state' | 'upload' | 'settings'>;

export interface Preview {
  ref: PlanRef;
  plan: Plan;
  pinned: PinnedSpec;
  /** With `keepPrior`, the state as the engine read it. */
  prior: Uint8Array | undefined;
}

/** What one preview has put in the store, and nothing else can refer to. */
interface Trace {
  name: string;
  operation?: string;
  blobs: string[];
}

/**
 * Plans from states as their adoptions would, and makes no instance. A worker is reached only through the store, so
 * each state passes through that, and is taken out again when `work` ends. Specs and module copies stay until gc:
 * they are stored by content, so another command may be using the same ones.
 */
export async function withPreviews<T>(
  session: Session,
  signal: AbortSignal | undefined,
  work: (previews: Previews) => Promise<T>,
): Promise<T> {
  const previews = new Previews(session, signal);
  return session.worker.during(() => work(previews)).finally(() => previews.discard());
}

export class Previews {
  readonly #traces: Trace[] = [];

  constructor(
    private readonly session: Session,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async plan({ name, state, upload, settings }: Candidate, options: PlanModifiers = {}): Promise<Preview> {
    const { store } = this.session;
    const record = await recordInScope(this.session, name);
    const pool = settings?.pool === undefined ? record?.settings.pool : settings.pool;
    const planPool = record?.settings.planPool ?? settings?.planPool ?? undefined;
    // With a lineage of its own it shares no blob with an adoption, so it is safe to delete.
    const lineage = randomUUID();
    const copy = serializeState({ ...parseState(state), lineage });
    // An adoption starts afresh, where a plan would go on from the name's earlier life.
    const trace: Trace = {
      name: record?.head || record?.deployment ? `adopting-${newId()}` : name,
      blobs: [store.digest(copy)],
    };
    this.#traces.push(trace);
    const result = await runCall(
      this.session,
      {
        kind: 'plan',
        preview: true,
        name: trace.name,
        state: copy,
        upload: { ...upload, input: { ...upload.input, options } },
        settings: pool || planPool ? { pool: pool ?? undefined, planPool } : undefined,
      },
      async (event) => {
        if (event.type === 'submitted') trace.operation = event.operationId;
      },
      this.signal,
      // Its result is removed, so a later attempt must not wait for this one's.
      { previewId: newId() },
    );

    const ref = result.plan as PlanRef;
    const [plan, pinned, saved] = await Promise.all([
      readPlan(store, ref.blob),
      readPinnedSpec(store, ref.deployment),
      store.getJsonBlob<SavedPlan>(ref.blob),
    ]);
    const prior = saved.prior ? await store.getBlob(saved.prior) : undefined;
    trace.blobs.push(ref.blob);
    if (prior && readStateHeader(prior).lineage === lineage) trace.blobs.push(store.digest(prior));
    return { ref, plan, pinned, prior };
  }

  /** It never rejects, since gc removes whatever is left. */
  async discard(): Promise<void> {
    await each(this.#traces.splice(0), (trace) => this.#remove(trace).catch(() => undefined));
  }

  async #remove({ name, operation, blobs }: Trace): Promise<void> {
    const { store } = this.session;
    // A worker may yet turn to one that has not ended, and must then find that it was withdrawn.
    if (!operation || !(await readResult(store, name, operation)) || (await isWithdrawn(store, name, operation)))
      return;
    const entries = await store.list(keys.operation(name, operation));
    await each([...blobs.map(blobKey), ...entries.map(({ key }) => key)], (key) => store.delete(key));
  }
}
