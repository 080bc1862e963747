import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { OperationResult } from '../model/messages.js';
import { STATUSES, type Status, statusOf } from '../model/status.js';
import type { BlobEntry } from '../store/blobs.js';
import { listRecords, scanRecords, stampOf } from '../store/records.js';
import type { Store } from '../store/store.js';

const BUCKETS = [0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 150, 300, 900, 3600];
/** A count lists every record, so scrapes that come closer together than this share one. */
const CENSUS_MS = 5000;

export function outcomeOf({ outcome, error }: OperationResult): string {
  return error?.code === 'cancelled' || error?.code === 'interrupted' ? error.code : outcome;
}

function createInstruments(registry: Registry) {
  const describe = <L extends string>(name: string, help: string, ...labelNames: L[]) => ({
    name,
    help,
    labelNames,
    registers: [registry],
  });
  const histogram = <L extends string>(name: string, help: string, label: L) =>
    new Histogram({ ...describe(name, help, label), buckets: BUCKETS });
  return {
    operations: new Counter(
      describe('tempeh_operations_total', 'Operations that ended on this worker.', 'kind', 'outcome'),
    ),
    quickChecks: new Counter(describe('tempeh_quick_checks_total', 'Quick checks on this worker.', 'outcome')),
    durations: histogram('tempeh_operation_duration_seconds', 'From turn to result.', 'kind'),
    waits: histogram('tempeh_queue_wait_seconds', 'The wait for a worker with room.', 'pool'),
    instances: new Gauge(describe('tempeh_instances', 'Instances in the store.', 'status')),
    drifted: new Gauge(describe('tempeh_instances_drifted', 'Instances with drift, in any status.')),
    storeUp: new Gauge(describe('tempeh_store_up', 'Whether the store could be read.')),
    busy: new Gauge(describe('tempeh_worker_busy', 'Operations that have a workdir here.')),
    capacity: new Gauge(describe('tempeh_worker_capacity', 'How many may.')),
    memory: new Gauge(describe('process_resident_memory_bytes', 'Without engines.')),
  };
}

/** One worker's figures, in Prometheus's text format. Each has its own registry, since a process may run several. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #instruments = createInstruments(this.#registry);
  /** By name. An idle instance is read once. */
  readonly #known = new Map<string, { stamp?: string; status: Status; drifted: boolean }>();
  #census: { at: number; counted: Promise<boolean> } | undefined;

  constructor(private readonly store: Store) {}

  ended(result: OperationResult): void {
    const { kind, seconds } = result;
    this.#instruments.operations.inc({ kind, outcome: outcomeOf(result) });
    if (seconds !== undefined) this.#instruments.durations.observe({ kind }, seconds);
  }

  /** Any that is not clean gets a full check, which counts as an operation. */
  checkedQuickly(clean: number, others: number): void {
    this.#instruments.quickChecks.inc({ outcome: 'clean' }, clean);
    this.#instruments.quickChecks.inc({ outcome: 'full-check' }, others);
  }

  admitted(pool: string, seconds: number): void {
    this.#instruments.waits.observe({ pool }, Math.max(seconds, 0));
  }

  async render(load: { busy: number; capacity: number }): Promise<string> {
    const { instances, drifted, storeUp, busy, capacity, memory } = this.#instruments;
    const counted = await this.#count();
    if (counted) {
      const known = [...this.#known.values()];
      for (const status of STATUSES) instances.set({ status }, known.filter((one) => one.status === status).length);
      drifted.set(known.filter((one) => one.drifted).length);
    } else {
      // No sample is better than a stale one, or than a zero that would clear an alert.
      instances.reset();
      drifted.remove();
    }
    storeUp.set(Number(counted));
    busy.set(load.busy);
    capacity.set(load.capacity);
    memory.set(process.memoryUsage.rss());
    return this.#registry.metrics();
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
    const listed = await listRecords(this.store);
    const changed = new Map([...listed].filter(([name, entry]) => this.#known.get(name)?.stamp !== stampOf(entry)));
    const { records, damaged } = await scanRecords(this.store, { only: changed });
    for (const name of this.#known.keys()) if (!listed.has(name) || changed.has(name)) this.#known.delete(name);
    for (const { name } of damaged) this.#known.set(name, { status: 'damaged', drifted: false });
    for (const record of records) {
      const stamp = stampOf(changed.get(record.name) as BlobEntry);
      this.#known.set(record.name, { stamp, status: statusOf(record), drifted: Boolean(record.drift) });
    }
  }
}
