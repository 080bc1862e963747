import {
  CancellationScope,
  ParentClosePolicy,
  setCurrentDetails,
  startChild,
  upsertSearchAttributes,
  uuid4,
} from '@temporalio/workflow';
import type { WorkerFacts } from '../activities/index.js';
import { describeInstance, searchAttributesOf } from '../model/details.js';
import type { OperationResult } from '../model/messages.js';
import { noticesBetween } from '../model/notices.js';
import type { InstanceRecord, StateVersion } from '../model/record.js';
import { notifyWebhook } from './notify-webhook.js';
import { books } from './proxies.js';

export const now = (): string => new Date().toISOString();

/** An instance's record, and the one way in which it reaches the store, the Temporal UI and the webhook. */
export class Instance {
  #saved: InstanceRecord;
  #saving: Promise<unknown> = Promise.resolve();
  #indexed = '';

  constructor(
    public record: InstanceRecord,
    public worker: WorkerFacts,
  ) {
    this.#saved = record;
    this.show();
  }

  get name(): string {
    return this.record.name;
  }

  /** Claims a request, once the store is known to be the one that this workflow last wrote to. */
  begin(id: string, ending: boolean): Promise<{ dependants: string[] }> {
    const { name, storeId, revision, life } = this.#saved;
    return books.beginOperation({ name, storeId, id, ending, revision: life === 'unborn' ? 0 : revision });
  }

  change(change: Partial<InstanceRecord>): void {
    this.record = { ...this.record, ...change };
  }

  /** Changes the record and stores it, then the result if there is one: whoever sees a result sees its effects. */
  save(change: Partial<InstanceRecord> = {}, result?: OperationResult): Promise<void> {
    this.change(change);
    const saved = this.#saving.then(() => CancellationScope.nonCancellable(() => this.#store(result)));
    this.#saving = saved.catch(() => undefined);
    return saved;
  }

  /** Adds a state version, which voids any pending plan. The caller saves the record. */
  async addVersion(version: Omit<StateVersion, 'version' | 'at'>): Promise<void> {
    const next = { ...version, version: (this.record.head?.version ?? 0) + 1, at: now() };
    const head = await books.commitVersion({ name: this.name, version: next });
    this.change({ head, pending: undefined, life: 'live' });
  }

  /** Updates the workflow's page. `step` is what it does just now, in more detail than the record holds. */
  show(step?: string): void {
    setCurrentDetails(describeInstance(this.record, step));
  }

  async #store(result: OperationResult | undefined): Promise<void> {
    const before = this.#saved;
    const changed = JSON.stringify(before) !== JSON.stringify(this.record);
    if (changed) this.change({ revision: this.record.revision + 1 });
    const { record, name } = this;
    const links = (record.settings.dependsOn ?? []).filter((other) => !before.settings.dependsOn?.includes(other));
    if (changed || result) {
      this.worker = await books.saveRecord({ name, record: changed ? record : undefined, links, result });
    }
    this.#saved = record;
    this.show();
    this.#index();
    if (!this.worker.webhook) return;
    for (const notice of noticesBetween(before, record, now())) {
      const workflowId = `tempeh-webhook/${notice.id}/${uuid4().slice(0, 8)}`;
      await startChild(notifyWebhook, { workflowId, args: [notice], parentClosePolicy: ParentClosePolicy.ABANDON });
    }
  }

  #index(): void {
    const attributes = searchAttributesOf(this.record);
    if (!this.worker.searchable || JSON.stringify(attributes) === this.#indexed) return;
    this.#indexed = JSON.stringify(attributes);
    upsertSearchAttributes(attributes);
  }
}
