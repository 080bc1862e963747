import { CancellationScope, setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { BeginRequest, WorkerFacts } from '../activities/index.js';
import { describeInstance, searchAttributesOf } from '../model/details.js';
import { TempehError } from '../model/errors.js';
import type { OperationResult } from '../model/messages.js';
import { noticesBetween } from '../model/notices.js';
import { type InstanceRecord, isStored, type StateVersion } from '../model/record.js';
import type { BlobId } from '../model/spec.js';
import { advance, type Transition, versionAdded } from '../model/transitions.js';
import { sendNotice } from './notify-webhook.js';
import { store } from './proxies.js';
import type { Withdrawals } from './withdrawals.js';

export const now = (): string => new Date().toISOString();

export function overtaken(name: string): TempehError {
  return new TempehError(
    'unavailable',
    `The store has a later record of ${name} than this Temporal, so another may be running it. Nothing is lost. ` +
      `See \`tempeh status ${name}\`, and run the command again.`,
  );
}

/** An instance's record, and the one way in which it reaches the store, the Temporal UI and the webhook. */
export class ManagedInstance {
  /**
   * The store has a later record than this one: another Temporal has run the instance, this Temporal was restored from
   * a backup, or a worker died in a workflow task that had saved. From then on this run of the workflow saves nothing.
   */
  overtaken = false;
  #record: InstanceRecord;
  #saved: InstanceRecord;
  #saving: Promise<unknown> = Promise.resolve();
  #indexed = '';

  constructor(
    record: InstanceRecord,
    public worker: WorkerFacts,
    readonly withdrawals: Withdrawals,
  ) {
    this.#record = record;
    this.#saved = record;
    this.show();
  }

  get name(): string {
    return this.record.name;
  }

  get record(): Readonly<InstanceRecord> {
    return this.#record;
  }

  /** The record as it was last stored. */
  get saved(): InstanceRecord {
    return this.#saved;
  }

  /** Claims a request. Unless an operation is running `beside` it, the store must be as this workflow left it. */
  begin(
    id: string,
    { ending = false, beside = false, audit }: Partial<BeginRequest> & { beside?: boolean },
  ): Promise<{ dependants: string[] }> {
    return this.#inTurn(async () => {
      const { name, storeId, revision, life } = this.#saved;
      const known = beside ? undefined : { revision, version: this.record.head?.version ?? 0, born: life !== 'unborn' };
      return (await store.beginOperation({ name, storeId, id, ending, known, audit })) ?? this.#giveUp();
    });
  }

  change(transition: Transition): void {
    this.#record = advance(this.#record, transition);
  }

  /** Changes the record and stores it, then the result if there is one: whoever sees a result sees its effects. */
  save(transition?: Transition, result?: OperationResult): Promise<void> {
    if (transition) this.change(transition);
    return this.#inTurn(() => this.#store(result));
  }

  /** Adds a state version, and keeps the `plan` that made it readable. The caller saves the record. */
  async addVersion(version: Omit<StateVersion, 'version' | 'at'>, plan?: BlobId): Promise<void> {
    const next = { ...version, version: (this.record.head?.version ?? 0) + 1, at: now() };
    const head = (await store.commitVersion({ name: this.name, version: next, plan })) ?? this.#giveUp();
    this.change(versionAdded(head));
  }

  /** For work outside an operation, where being overtaken is no error: the next turn gives way. */
  unlessOvertaken<T>(work: Promise<T>): Promise<T | undefined> {
    return work.catch((error) => (this.overtaken ? undefined : Promise.reject(error)));
  }

  /** Updates the workflow's page. `step` is what it does just now, in more detail than the record holds. */
  show(step?: string): void {
    setCurrentDetails(describeInstance(this.record, step));
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#saving.then(() => CancellationScope.nonCancellable(work));
    this.#saving = done.catch(() => undefined);
    return done;
  }

  #giveUp(): never {
    this.overtaken = true;
    throw overtaken(this.name);
  }

  async #store(result: OperationResult | undefined): Promise<void> {
    if (this.overtaken) this.#giveUp();
    const before = this.#saved;
    const changed = JSON.stringify(before) !== JSON.stringify(this.record);
    const writer = workflowInfo().firstExecutionRunId;
    if (changed) this.#record = { ...this.#record, revision: before.revision + 1, writer };
    const { record, name } = this;
    const links = (record.settings.dependsOn ?? []).filter((other) => !before.settings.dependsOn?.includes(other));
    if (changed || result) {
      const request = { name, record: changed ? record : undefined, links, result };
      this.worker = (await store.saveRecord(request)) ?? this.#giveUp();
    }
    const revision = isStored(record) ? record.revision : 0;
    this.#saved = { ...record, revision };
    this.#record = { ...this.#record, revision };
    this.show();
    this.#index();
    if (!this.worker.webhook) return;
    for (const notice of noticesBetween(before, record, now())) await sendNotice(notice);
  }

  #index(): void {
    const attributes = searchAttributesOf(this.record);
    if (!this.worker.searchable || JSON.stringify(attributes) === this.#indexed) return;
    this.#indexed = JSON.stringify(attributes);
    upsertSearchAttributes(attributes);
  }
}
