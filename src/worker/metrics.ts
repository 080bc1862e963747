import { unlessDamaged } from '../model/errors.js';
import type { OperationResult } from '../model/messages.js';
import { STATUSES, type Status, statusOf } from '../model/status.js';
import { each } from '../store/each.js';
import { latestRevisions, readRevision } from '../store/records.js';
import type { Store } from '../store/store.js';

const BUCKETS = [0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 150, 300, 900, 3600, Infinity];
/** A count lists every record, so scrapes that come closer together than this share one. */
const CENSUS_MS = 5000;

/** Label values are Tempeh's own words, never a user's, so none needs escaping and their number is bounded. */
type Samples = [suffix: string, value: number][];

function family(name: string, type: string, help: string, samples: Samples): string {
  const lines = samples.map(([suffix, value]) => `${name}${suffix} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join('')}`;
}

class Histogram {
  readonly #series = new Map<string, { counts: number[]; sum: number }>();

  observe(label: string, seconds: number): void {
    const { counts, sum } = this.#series.get(label) ?? { counts: [], sum: 0 };
    const counted = BUCKETS.map((bound, index) => (counts[index] ?? 0) + Number(seconds <= bound));
    this.#series.set(label, { counts: counted, sum: sum + seconds });
  }

  samples(): Samples {
    return [...this.#series].flatMap(([label, { counts, sum }]): Samples => {
      const bounds = BUCKETS.map((bound) => (bound === Infinity ? '+Inf' : bound));
      const buckets = counts.map((count, index): Samples[0] => [`_bucket{${label},le="${bounds[index]}"}`, count]);
      return [...buckets, [`_sum{${label}}`, sum], [`_count{${label}}`, counts.at(-1) ?? 0]];
    });
  }
}

export function outcomeOf({ outcome, error }: OperationResult): string {
  return error?.code === 'cancelled' || error?.code === 'interrupted' ? error.code : outcome;
}

/** One worker's figures, in Prometheus's text format. */
export class Metrics {
  readonly #operations = new Map<string, number>();
  readonly #durations = new Histogram();
  readonly #waits = new Histogram();
  /** By record key. A change takes a new key, so an idle instance is read once. */
  #known = new Map<string, { status: Status; drifted: boolean }>();
  #census: { at: number; counted: Promise<boolean> } | undefined;

  constructor(private readonly store: Store) {}

  ended(result: OperationResult): void {
    const { kind, seconds } = result;
    const labels = `{kind="${kind}",outcome="${outcomeOf(result)}"}`;
    this.#operations.set(labels, (this.#operations.get(labels) ?? 0) + 1);
    if (seconds !== undefined) this.#durations.observe(`kind="${kind}"`, seconds);
  }

  admitted(pool: string, seconds: number): void {
    this.#waits.observe(`pool="${pool}"`, Math.max(seconds, 0));
  }

  async render({ busy, capacity }: { busy: number; capacity: number }): Promise<string> {
    const storeUp = await this.#count();
    const instances = [...this.#known.values()];
    const having = (status: Status) => instances.filter((instance) => instance.status === status).length;
    const byStatus = STATUSES.map((status): Samples[0] => [`{status="${status}"}`, having(status)]);
    const drifted: Samples = [['', instances.filter((instance) => instance.drifted).length]];
    return [
      family('tempeh_operations_total', 'counter', 'Operations that ended on this worker.', [...this.#operations]),
      family('tempeh_operation_duration_seconds', 'histogram', 'From turn to result.', this.#durations.samples()),
      family('tempeh_queue_wait_seconds', 'histogram', 'The wait for a worker with room.', this.#waits.samples()),
      family('tempeh_instances', 'gauge', 'Instances in the store.', storeUp ? byStatus : []),
      family('tempeh_instances_drifted', 'gauge', 'Instances with drift, in any status.', storeUp ? drifted : []),
      family('tempeh_store_up', 'gauge', 'Whether the store could be read.', [['', Number(storeUp)]]),
      family('tempeh_worker_busy', 'gauge', 'Operations that have a workdir here.', [['', busy]]),
      family('tempeh_worker_capacity', 'gauge', 'How many may.', [['', capacity]]),
      family('process_resident_memory_bytes', 'gauge', 'Without engines.', [['', process.memoryUsage.rss()]]),
    ].join('');
  }

  #count(): Promise<boolean> {
    if (this.#census && Date.now() - this.#census.at < CENSUS_MS) return this.#census.counted;
    const counted = this.#read().then(
      () => true,
      () => false,
    );
    const census = { at: Infinity, counted };
    this.#census = census;
    return counted.finally(() => {
      census.at = Date.now();
    });
  }

  async #read(): Promise<void> {
    const latest = await latestRevisions(this.store);
    const known = new Map<string, { status: Status; drifted: boolean }>();
    await each(latest.values(), async (key) => {
      const read = async () => {
        const record = await readRevision(this.store, key);
        return record && { status: statusOf(record), drifted: Boolean(record.drift) };
      };
      // A damaged record may be restored under the same key.
      const cached = this.#known.get(key);
      const seen =
        cached && cached.status !== 'damaged'
          ? cached
          : await unlessDamaged(read(), () => ({ status: 'damaged' as const, drifted: false }));
      if (seen) known.set(key, seen);
    });
    this.#known = known;
  }
}
