import { setMaxListeners } from 'node:events';
import { isBlank, readStateHeader } from '../../formats/state/header.js';
import { lineageAfter, lineagesOverlap } from '../../formats/state/move.js';
import { adoptionNotes, expiryNotes, oldOwnerWarning } from '../../model/adoption.js';
import { invalid, TempehError } from '../../model/errors.js';
import { firstFew } from '../../model/lists.js';
import { reasonOf } from '../../model/reasons.js';
import { type InstanceRecord, newRecord, type PlanRef, type StateVersion } from '../../model/record.js';
import { each } from '../../store/each.js';
import { readRecord } from '../../store/records.js';
import { engineNotes, twinsOf } from '../adopt.js';
import { noteFailure } from '../audit/record.js';
import { checkConcurrency } from '../fleet/new-run.js';
import { OutputReader } from '../fleet/outputs.js';
import { runCall } from '../operate.js';
import { readPinnedSpec, readPlan } from '../reading.js';
import { selectInstances } from '../select.js';
import type { Session } from '../session.js';
import type { Emit } from '../stream.js';
import { alreadyDone, leftBehindNotes } from './done.js';
import { inherit, readDonor } from './from-instance.js';
import { recordInScope } from './in-scope.js';
import { moveFor, place } from './place.js';
import { type Candidate, type Preview, type Previews, withPreviews } from './previews.js';
import type {
  AdoptedInstance,
  AdoptionEvent,
  AdoptionReport,
  AdoptionRow,
  AdoptRowsCall,
  Found,
  SoundRow,
} from './types.js';

const NOTHING = { reason: null, resources: null, plan: null, outside: [], notes: [] };

/** Adopts each row once those that it needs are in. Each adoption is an ordinary operation, whole or not at all. */
export async function adoptRows(
  session: Session,
  call: AdoptRowsCall,
  emit: Emit<AdoptionEvent>,
  leaving?: AbortSignal,
): Promise<AdoptionReport> {
  // Every row under way listens to it.
  const signal = leaving && AbortSignal.any([leaving]);
  if (signal) setMaxListeners(0, signal);
  const { rows, strayFiles, dryRun = false } = call;
  const concurrency = checkConcurrency(call.concurrency);
  const { records } = await selectInstances(session.store, { live: true });
  const instances = await withPreviews(session, signal, (previews) => {
    const adoption = new RowAdoption(session, previews, call, records, signal);
    const begun = new Map<string, Promise<AdoptedInstance>>();
    let told = Promise.resolve();
    const take = async (row: AdoptionRow) => {
      // Rows begin in order, so all that this one needs have begun.
      await Promise.all(row.needs.map((need) => begun.get(need)));
      const instance = { name: row.name, ...NOTHING, ...(await adoption.take(row)) };
      told = told.then(() => emit({ type: 'outcome', ...instance }));
      return told.then(() => instance);
    };
    const begin = (row: AdoptionRow) => {
      const taking = take(row);
      begun.set(row.name, taking);
      return taking;
    };
    return each(rows, begin, concurrency);
  });
  const ok = instances.every(({ outcome }) => ['adopted', 'planned', 'skipped'].includes(outcome));
  return { ok, dryRun, instances, strayFiles };
}

class RowAdoption {
  /** In a dry run, each planned instance's record as its adoption would leave it. */
  readonly #planned = new Map<string, InstanceRecord>();
  readonly #outputs: OutputReader;
  /** The names of the rows that it may act on. */
  readonly #own: Set<string>;
  /** Of the state that each row which is not in yet would have. */
  readonly #lineages: Map<string, string>;
  /** Those, and the lineages of live instances. */
  readonly #taken: Set<string>;

  constructor(
    private readonly session: Session,
    private readonly previews: Previews,
    private readonly call: AdoptRowsCall,
    private readonly live: InstanceRecord[],
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#outputs = new OutputReader(session.store, (name) => this.#recordOf(name));
    this.#own = new Set(call.rows.flatMap((row) => ('source' in row ? row.name : [])));
    const done = new Set(live.map(({ name }) => name));
    this.#lineages = new Map(call.rows.filter(({ name }) => !done.has(name)).flatMap(lineageOf));
    this.#taken = new Set([...this.#lineages.values(), ...live.flatMap(({ head }) => head?.state.lineage ?? [])]);
  }

  /** An error that is the row's own is its outcome. */
  async take(row: AdoptionRow): Promise<Found> {
    this.signal?.throwIfAborted();
    if ('fault' in row) return { outcome: 'failed', reason: row.fault };
    try {
      return await this.#takeOnce(row);
    } catch (error) {
      this.signal?.throwIfAborted();
      if (!(error instanceof TempehError) || error.code === 'key') throw error;
      // A pool with no worker holds up its own instances, not the fleet.
      if (error.code === 'unavailable' && reasonOf(error) !== 'no-pool-worker') throw error;
      return { outcome: 'failed', reason: error.message };
    }
  }

  async #takeOnce(row: SoundRow): Promise<Found> {
    const done = async () => alreadyDone(this.session, row, await this.#storedRecord(row.name));
    const adopt = () =>
      this.call.dryRun
        ? this.#adopt(row)
        : noteFailure(this.session, { action: 'adopt', instance: row.name }, () => this.#adopt(row));
    try {
      return (await done()) ?? (await this.#blocked(row)) ?? (await adopt());
    } catch (error) {
      // A command that was killed may have left the same adoption under way.
      const found = error instanceof TempehError && error.code === 'refused' && (await done());
      if (found) return found;
      throw error;
    }
  }

  async #recordOf(name: string): Promise<InstanceRecord | undefined> {
    return this.#planned.get(name) ?? this.#storedRecord(name);
  }

  /** A server lets rows read each other unchecked, and someone else may have taken a row's name since. */
  async #storedRecord(name: string): Promise<InstanceRecord | undefined> {
    return this.#own.has(name) ? recordInScope(this.session, name) : readRecord(this.session.store, name);
  }

  async #blocked({ needs, source, lacks }: SoundRow): Promise<Found | undefined> {
    // Its own faults come first, so that one run shows them all.
    const fault = 'unread' in source ? source.unread : lacks;
    if (fault) return { outcome: 'failed', reason: fault };
    for (const need of needs) {
      if ((await this.#recordOf(need))?.life !== 'live')
        return { outcome: 'blocked', reason: `It depends on ${need}, which has not been adopted.` };
    }
    return undefined;
  }

  async #adopt(row: SoundRow): Promise<Found> {
    const { session, previews } = this;
    const { dryRun = false } = this.call;
    const { name, source, settings } = row;
    // A preview takes no settings, so a dry run would not find this out.
    if (settings?.ttlMs) await session.link.requireStanding('A ttl');
    const placed = await place(previews, await this.#candidate(row), 'file' in source ? source : {}, this.#taken);
    const { state, outside } = placed;
    const leftBehind = await leftBehindNotes(session, name, state);
    const { ref, plan, pinned } = await (dryRun ? previews.plan(placed) : this.#commit(placed, source));
    if (dryRun) this.#planned.set(name, asAdopted(name, session.store.id, ref));

    const { info } = pinned.snapshot;
    const notes = [
      ...leftBehind,
      ...expiryNotes(settings?.ttlMs),
      ...adoptionNotes(info),
      ...placed.notes,
      ...engineNotes(pinned, state, 'set `engine: terraform`'),
      ...(dryRun || 'instance' in source ? [] : [oldOwnerWarning(info)]),
    ];
    const { resources } = readStateHeader(state);
    return { outcome: dryRun ? 'planned' : 'adopted', resources, plan, outside, notes };
  }

  async #commit(
    { name, state, upload, settings }: Candidate,
    source: SoundRow['source'],
  ): Promise<Omit<Preview, 'prior'>> {
    const { session, signal } = this;
    const call = { kind: 'adopt', name, state, upload, settings } as const;
    const from = 'instance' in source ? source.instance : 'state' in source ? source.fromModule : undefined;
    const ref = (await runCall(session, call, async () => undefined, signal, { forAudit: from && `from ${from}` }))
      .plan as PlanRef;
    const { store } = session;
    const [plan, pinned] = await Promise.all([readPlan(store, ref.blob), readPinnedSpec(store, ref.deployment)]);
    return { ref, plan, pinned };
  }

  async #candidate(row: SoundRow): Promise<Candidate> {
    const { store } = this.session;
    const { name, source, input, settings, templates = {} } = row;
    const inputs = { ...input.spec?.inputs, ...(await this.#outputs.fill(templates)) };
    const archive = input.spec?.module?.kind === 'local' ? input.spec.module.snapshot.archive : undefined;
    const files = Object.fromEntries(Object.entries(this.call.files).filter(([key]) => key === archive));
    const upload = { input: { spec: { ...input.spec, inputs } }, files };
    if ('unread' in source) throw invalid(source.unread);
    if ('instance' in source) {
      const donor = await readDonor(this.session, source.instance, this.call.dryRun ?? false);
      this.#refuseTwins(
        name,
        donor.name,
        twinsOf(this.session, this.live, donor.name, readStateHeader(donor.state).lineage),
      );
      return inherit(store, { name, state: donor.state, upload, settings }, donor);
    }

    const { state, file } = source;
    if (isBlank(state))
      throw invalid(
        `${file} holds nothing. Check where it was pulled from, or leave ${name} for \`tempeh up\` to create.`,
      );
    const lineage = this.#lineages.get(name);
    if (lineage !== undefined) {
      const rivals = [...this.#lineages].filter(
        ([other, theirs]) => other !== name && lineagesOverlap(theirs, lineage),
      );
      this.#refuseTwins(name, file, [
        ...twinsOf(this.session, this.live, name, lineage),
        ...rivals.map(([other]) => other),
      ]);
    }
    return { name, state, upload, settings };
  }

  /** Among hundreds a warning would be missed, and nothing tells which of the two the state belongs to. */
  #refuseTwins(name: string, what: string, twins: string[]): void {
    if (twins.length === 0) return;
    throw invalid(
      `${what} has the same lineage as the state of ${firstFew(twins, 5)}, so they may share resources, and either ` +
        'could destroy them. Check that each has its own state. If they are copies that you have split, adopt each ' +
        `by itself, as with \`tempeh adopt ${name} --module DIR --state FILE --wrapped\`.`,
    );
  }
}

/** Nothing for a row that has no state to bring. Its turn says why. */
function lineageOf(row: AdoptionRow): [string, string][] {
  if ('fault' in row || !('state' in row.source)) return [];
  const { state } = row.source;
  try {
    return [[row.name, lineageAfter(state, moveFor(state, row.input.spec, row.source))]];
  } catch (error) {
    if (error instanceof TempehError) return [];
    throw error;
  }
}

/** As much of a record as its outputs are read from. */
function asAdopted(name: string, storeId: string, plan: PlanRef): InstanceRecord {
  const { base: state, deployment } = plan;
  const head = { state, deployment, why: 'adopt' } as StateVersion;
  return { ...newRecord(name, storeId), life: 'live', deployment, head, pending: plan.changed ? plan : undefined };
}
