import { unpackArchive } from '../formats/archive.js';
import { failingInState, showChecks } from '../formats/checks.js';
import { describeWritten } from '../formats/module/written.js';
import { sameState } from '../formats/state/diff.js';
import { secretsInState } from '../formats/state/secrets.js';
import { toEngine, toUser } from '../model/address.js';
import type { PlannedStep } from '../model/changes.js';
import { type Doubt, type DoubtReport, needsDecision, readdress } from '../model/doubt.js';
import { unlessDamaged } from '../model/errors.js';
import { type Ending, withUnwritten } from '../model/journal.js';
import { addressingOf, type PinnedSpec, type SavedPlan } from '../model/pinned-spec.js';
import { type Listing, listing } from '../model/record.js';
import { Secrets } from '../model/secrets.js';
import type { Addressing, BlobId } from '../model/spec.js';
import type { StateRef } from '../model/succession.js';
import { NOTHING_UNSETTLED, shownDoubts, type Unsettled, unsettledAfter } from '../model/unsettled.js';
import { storeChecks } from '../store/checks.js';
import { Journal } from '../store/journal.js';
import { LogWriter } from '../store/log.js';
import type { Store } from '../store/store.js';
import { above, type Reached, replayJournal } from '../supervisor/outcome.js';
import type { ChainId, JournalSource, Pulled } from './contracts.js';
import { explain, mayPass } from './guard.js';
import { storeState } from './store-state.js';

/** `state` is absent where none could be had. */
type JournalOutcome = Omit<Pulled, 'signal'> & { state?: StateRef | null };

/** What a journal came to. It throws only what trying again may mend: any other fault is part of the outcome. */
export async function readJournalOutcome(store: Store, id: ChainId, source: JournalSource): Promise<JournalOutcome> {
  try {
    return await judgeJournal(store, id, source);
  } catch (error) {
    const known = explain(error);
    if (mayPass(known)) throw known;
    const cause = `its state cannot be read, and is not committed. ${known.message}`;
    const doubt = listing(await store.putJsonBlob({ inDoubt: [], finished: [], unknown: true } satisfies DoubtReport), [
      'all of its plan',
    ]);
    return { end: 'crashed', cause, faulty: true, doubt, needsDecision: true, stopRequested: false };
  }
}

async function judgeJournal(store: Store, id: ChainId, source: JournalSource): Promise<JournalOutcome> {
  const journal = new Journal(store, id.instance, source.journal);
  const plan = await store.getJsonBlob<SavedPlan>(source.plan);
  const [written, unwritten, stop, steps, base] = await Promise.all([
    journal.readAll(),
    journal.readUnwritten(),
    journal.requestedStop(),
    store.getJsonBlob<PlannedStep[]>(plan.steps),
    plan.base ? store.getBlob(plan.base.blob) : undefined,
  ]);
  const records = withUnwritten(written, unwritten);
  const ending = records.at(-1)?.ending;
  const damaged = records.some(({ kind }) => kind === 'damaged');
  const last = damaged && ending?.state ? await unlessDamaged(store.getBlob(ending.state)) : undefined;
  const reached = replayJournal({ base, steps, records, last, destroyProvisioners: plan.destroyProvisioners });
  const end = reached.fault ? 'crashed' : endOf(ending, reached.inDoubt.length);

  // An apply that ended well names nothing, and is spared reading its spec.
  const namesNothing = end === 'succeeded' && !plan.owed && !source.unsettled;
  const addressing = namesNothing ? {} : addressingOf(await store.getJsonBlob<PinnedSpec>(plan.deployment));
  const user = (address: string) => toUser(address, addressing);
  const report = {
    inDoubt: reached.inDoubt.map((doubt) => readdress(doubt, user)),
    finished: namesNothing ? [] : reached.finished.map(user),
    uninvoked: reached.uninvoked.map(user),
  } satisfies DoubtReport;
  const cutShort = reached.cutShort.map((doubt) => readdress(doubt, user));

  const secrets = new Secrets(plan.secrets);
  // These reach Temporal's history and the webhook, and a key may be a secret. Two that are masked alike stay two.
  const addresses = [...new Set(report.inDoubt.map(({ address }) => address))].map((one) => secrets.scrubKeys(one));
  const cause = reached.fault
    ? `its journal cannot be used in full. ${reached.fault}`
    : causeOf(written.at(-1)?.ending);
  const log = new LogWriter(store, id.instance, id.operation, { secrets });
  if (end !== 'crashed')
    tellWhatIsLeft(log, cutShort, [...report.uninvoked, ...(end === 'succeeded' ? [] : (plan.owed ?? []))]);
  else if (records !== written || !source.aside) {
    // The run may carry on, and then no result has the errors that it met.
    const detail = ending?.failure?.detail && (await unlessDamaged(store.getBlob(ending.failure.detail)));
    log.say(
      detail
        ? Buffer.from(detail).toString()
        : (ending?.failure?.code === 'unavailable' && ending.failure.message) || '',
    );
    const what = source.aside
      ? 'The supervisor that was cut off has since told what it knew'
      : `The run was cut off: ${cause}`;
    log.say(`${what.replace(/\.$/, '')}. In doubt: ${addresses.join(', ') || 'nothing'}.`);
  }
  if (ending?.files && ending.files !== plan.files) {
    const read = async (blob: BlobId | undefined) => (blob ? unpackArchive(await store.getBlob(blob)) : []);
    const files = await unlessDamaged(Promise.all([read(plan.files), read(ending.files)]));
    if (files) log.say(describeWritten(id.instance, ...files));
  }
  await log.flush();

  const state = plan.vacated && !reached.saved ? undefined : reached.state;
  const settles = settlerOf(plan, end, reached, addressing);
  return {
    state: state ? await storeFollowing(store, state, source.base) : source.base,
    end,
    cause,
    faulty: reached.fault ? true : undefined,
    doubt: listing(await store.putJsonBlob(report), addresses),
    unsettled: await storeUnsettled(store, source, {
      doubts: [...report.inDoubt, ...cutShort],
      secrets: plan.secrets,
      settles,
    }),
    needsDecision: report.inDoubt.some(needsDecision),
    stopRequested: stop !== undefined,
    failure: ending?.failure,
    files: ending?.files ?? plan.files,
    workdir: plan.workdir,
    failingChecks: end === 'succeeded' ? await checksAfter(store, plan, state) : undefined,
  };
}

async function checksAfter(store: Store, plan: SavedPlan, state: Uint8Array | undefined) {
  if (plan.destroy || plan.options.targets?.length || !state) return undefined;
  if (plan.idle) return plan.failingChecks && storeChecks(store, plan.failingChecks);
  const failing = failingInState(state);
  if (failing.length === 0) return null;
  const addressing = addressingOf(await store.getJsonBlob<PinnedSpec>(plan.deployment));
  const secrets = new Secrets([...plan.secrets, ...secretsInState(state)]);
  return storeChecks(store, showChecks(failing, { ...addressing, secrets, moduleDir: '' }));
}

function tellWhatIsLeft(log: LogWriter, cutShort: Doubt[], uninvoked: string[]): void {
  const created = cutShort.flatMap(({ action, address }) => (action === 'invoke' ? [] : address)).join(', ');
  if (created)
    log.say(`Stopped while being created: ${created}. If one exists and is not in the state, apply with --import.`);
  if (uninvoked.length > 0) {
    log.say(
      `These actions did not finish, and run again only if a later plan sets them off: ${[...new Set(uninvoked)].join(', ')}.`,
    );
  }
}

/** A whole apply that succeeds settles every earlier doubt. Any other run settles what it made or took in. */
function settlerOf({ destroy, options }: SavedPlan, end: Pulled['end'], reached: Reached, addressing: Addressing) {
  return (address: string): boolean => {
    if (end === 'succeeded' && !destroy && !options.targets?.length) return true;
    const own = toEngine(address, addressing);
    const imported = options.imports?.some((one) => one.address === address) ?? false;
    return reached.finished.includes(own) || (imported && reached.present(own));
  };
}

async function storeUnsettled(
  store: Store,
  { unsettled: id, journal }: JournalSource,
  run: Omit<Parameters<typeof unsettledAfter>[1], 'journal'>,
): Promise<Listing | undefined> {
  const earlier = id ? await unlessDamaged(store.getJsonBlob<Unsettled>(id)) : undefined;
  const unsettled = unsettledAfter(earlier ?? NOTHING_UNSETTLED, { ...run, journal });
  if (unsettled.doubts.length === 0) return undefined;
  return listing(
    await store.putJsonBlob(unsettled),
    shownDoubts(unsettled).map(({ address }) => address),
  );
}

/** An earlier reading of the same journal may already be committed, under the serial that this one has. */
async function storeFollowing(store: Store, state: Uint8Array, base: StateRef | null): Promise<StateRef> {
  if (base?.blob === store.digest(state)) return base;
  const following = base ? above(state, base.serial) : state;
  if (base && following !== state && sameState(state, await store.getBlob(base.blob))) return base;
  return storeState(store, following);
}

function endOf(ending: Ending | undefined, inDoubt: number): Pulled['end'] {
  if (!ending || ending.killed || inDoubt > 0) return 'crashed';
  if (!ending.failure) return 'succeeded';
  if (ending.stopped === 'store' || ending.stopped === 'signal') return 'crashed';
  // As an ordinary failure it would lose the replacements and actions that finished changes had set off.
  if (ending.providerLost && !ending.stopped) return 'crashed';
  return ending.stopped && ending.stopped !== 'size' ? 'cancelled' : 'failed';
}

function causeOf(ending: Ending | undefined): string {
  if (!ending) return 'its supervisor or its host was lost';
  if (ending.stopped === 'store') return 'its supervisor could not write to the store';
  if (ending.stopped === 'signal') return 'a signal told its supervisor or its engine to stop';
  if (ending.stopped === 'size') return 'its state outgrew the limit';
  return ending.killed ? 'its engine was killed' : 'a provider died before it answered';
}
