import { TempehError, unlessDamaged } from '../../model/errors.js';
import type { SpecSummary } from '../../model/inventory.js';
import { isInScope } from '../../model/names.js';
import type { InstanceRecord } from '../../model/record.js';
import { statusOf } from '../../model/status.js';
import { each } from '../../store/each.js';
import { readRecord, scanRecords } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { listRuns } from '../fleet/run.js';
import type { RunSummary } from '../fleet/types.js';
import type { Bounds } from '../session.js';
import { SpecSummaries } from '../spec-summary.js';
import { BadEndings } from './bad-endings.js';
import type { FleetRow, ModuleVersion } from './types.js';

/** A count that takes no longer than this is waited for. */
const QUICK_MS = 100;
/** After a slower one the server rests this many times as long, so that open consoles cannot keep it busy. */
const REST = 4;
/** A page's first requests come together, and are answered before a slow count begins. */
const HEAD_START_MS = 1000;
/** With fewer instances than this, a slow count means a busy machine, and it is still waited for. */
const SMALL_FLEET = 50;

export interface Counted {
  row: FleetRow;
  /** Absent where it is damaged. */
  record?: InstanceRecord;
  damage?: string;
}

export interface Count {
  asOf: string;
  instances: Counted[];
  runs: RunSummary[];
  /** It was taken for this reader. */
  current: boolean;
}

/** The whole fleet, as a server last counted it. Of a large one, a reader gets the last count and sets off the next. */
export class Census {
  #last: { count: Count; tookMs: number; endedMs: number } | undefined;
  #counting: Promise<Count> | undefined;
  #due: NodeJS.Timeout | undefined;
  readonly badEndings: BadEndings;

  constructor(private readonly store: Store) {
    this.badEndings = new BadEndings(store);
  }

  async read(scope: Bounds['visible']): Promise<Count> {
    const count = this.#ifSlow() ?? (await this.take());
    if (!scope) return count;
    return { ...count, instances: count.instances.filter((one) => isVisible(one, scope)) };
  }

  /** Some of a count's instances as they are now, without those that have gone or left the scope. */
  async renew(count: Count, some: Counted[], scope: Bounds['visible']): Promise<Counted[]> {
    if (count.current) return some;
    const renewed = await each(some, async (old): Promise<Counted | undefined> => {
      const record = await unlessDamaged(readRecord(this.store, old.row.name), () => 'damaged' as const);
      if (!record || record === 'damaged') return record && old;
      const isSame = record.deployment === old.record?.deployment && record.life === old.record?.life;
      const read = async () => versionOf(record, await unlessDamaged(new SpecSummaries(this.store).of(record)));
      return { record, row: rowOf(record, isSame ? old.row.version : await read()) };
    });
    return renewed.filter((one): one is Counted => one !== undefined && (!scope || isVisible(one, scope)));
  }

  take(): Promise<Count> {
    this.#counting ??= this.#count().finally(() => {
      this.#counting = undefined;
    });
    return this.#counting;
  }

  close(): void {
    clearTimeout(this.#due);
  }

  #ifSlow(): Count | undefined {
    if (!this.#last) return undefined;
    const { count, tookMs, endedMs } = this.#last;
    if (tookMs <= QUICK_MS || count.instances.length < SMALL_FLEET) return undefined;
    if (!this.#due && !this.#counting && Date.now() - endedMs > Math.min(REST * tookMs, 15_000)) {
      this.#due = setTimeout(() => {
        this.#due = undefined;
        // The next reader then waits for a count of their own, and so hears what is wrong.
        this.take().catch(() => (this.#last = undefined));
      }, HEAD_START_MS).unref();
    }
    return { ...count, current: false };
  }

  async #count(): Promise<Count> {
    const began = Date.now();
    const [{ records, damaged }, runs] = await Promise.all([scanRecords(this.store), listRuns(this.store)]);
    const specs = await new SpecSummaries(this.store).ofEach(records);
    const instances = records.map(
      (record): Counted => ({ record, row: rowOf(record, versionOf(record, specs.get(record.name))) }),
    );
    const unknown = { version: null, labels: {}, stateVersion: null, changedAt: null, protect: false };
    for (const { name, error } of damaged)
      instances.push({ row: { name, status: 'damaged', ...unknown }, damage: error.message });
    instances.sort((a, b) => (a.row.name < b.row.name ? -1 : 1));
    const count = { asOf: new Date(began).toISOString(), instances, runs, current: true };
    this.#last = { count, tookMs: Date.now() - began, endedMs: Date.now() };
    return count;
  }
}

/** A damaged record has no labels to be seen by. */
const isVisible = ({ record }: Counted, scope: Bounds['visible']) =>
  record !== undefined && isInScope(record.settings.labels, scope);

function versionOf({ module, life }: InstanceRecord, spec: SpecSummary | TempehError | null | undefined) {
  const runsIt = spec && !(spec instanceof TempehError) && module && life !== 'destroyed';
  return runsIt ? { module, digest: spec.moduleDigest } : null;
}

function rowOf(record: InstanceRecord, version: ModuleVersion | null): FleetRow {
  const { name, settings, head } = record;
  return {
    name,
    status: statusOf(record),
    version,
    labels: settings.labels,
    stateVersion: head?.version ?? null,
    changedAt: head?.at ?? null,
    protect: Boolean(settings.protect),
  };
}
