import type { Action, Change, PlannedStep, Verb } from './changes.js';
import type { JournalRecord, StepEvent } from './journal.js';

export interface Doubt {
  address: string;
  action: Verb;
  /** A provisioner may have run, in part or in full. */
  provisioner: boolean;
  /** The state has the object, tainted. Otherwise one that was being created may exist unrecorded. */
  recorded: boolean;
  /** Planned values by which the object can be found, such as its name and tags. Secrets are masked. */
  planned?: Record<string, string>;
  /** Where a `moved` block brought the object that it replaces from. */
  previousAddress?: string;
}

/** What a journal leaves open. Addresses are the user's. */
export interface DoubtReport {
  inDoubt: Doubt[];
  /** Creates and replacements that are known to be finished. */
  finished: string[];
  /** An action's address for each of its planned runs that is not known to have finished. */
  uninvoked?: string[];
  /** The journal could not be judged at all. */
  unknown?: true;
}

/** A refresh settles updates and deletes. It cannot find an unrecorded object, or tell what a program did. */
export const needsDecision = ({ provisioner, action }: Doubt): boolean =>
  provisioner || creates(action) || action === 'invoke';

export const mayBeUnrecorded = (doubt: Doubt): boolean => creates(doubt.action) && !doubt.recorded;

export const mayBeHalfMade = (doubt: Doubt): boolean => doubt.provisioner && creates(doubt.action);

export const creates = (action: Verb): boolean => action === 'create' || action === 'replace';

/** What the states in a journal show of its objects, by the engine's addresses. */
export interface Evidence {
  /** The last saved state has a current object there. */
  present(address: string, deposed?: string): boolean;
  /** That object is certainly not the one that was there before the apply. */
  isNew(address: string): boolean;
}

export interface Judgement {
  inDoubt: Doubt[];
  finished: string[];
  uninvoked: string[];
  /** What a cancel cut short. A person chose that, so nobody is asked to decide. */
  cutShort: Doubt[];
  /** Objects that the state calls healthy, though their provisioner never finished. */
  taint: string[];
  /** Addresses that a `moved` block has vacated. Left in, the next plan would delete the live object by them. */
  remove: string[];
}

export interface Run {
  steps: PlannedStep[];
  records: JournalRecord[];
  destroyProvisioners: boolean;
}

/** Judges a journal that has ended or been sealed. It may name too many changes, and never too few. */
export function judgeDoubt({ steps, records, destroyProvisioners }: Run, evidence: Evidence): Judgement {
  const ending = records.findLast((record) => record.ending)?.ending;
  const orderly = ending !== undefined && !ending.killed;
  const began = records.some((record) => record.holding !== undefined);
  const holding = records.some((record) => record.holding);
  const started = new Set(records.flatMap((record) => record.started ?? []).map((event) => event.address));
  const completions = records.flatMap((record) => record.completed ?? []);
  const created = new Set(completions.filter((event) => event.action !== 'delete').map((event) => event.address));
  const unanswered = new Set(ending?.unanswered);
  const held = new Set(steps.filter((step) => !step.builtin && !step.deposed).map((step) => step.address));
  const invoked = (events: StepEvent[]) =>
    events.flatMap(({ action, address }) => (action === 'invoke' ? address : []));
  const uninvoked = orderly && !ending.failure ? [] : without(invoked(steps), invoked(completions));
  // One action may run several times, so its events are counted.
  const invoking = without(invoked(records.flatMap((record) => record.started ?? [])), invoked(completions));

  // Even a plain create may have an old object at its address: one that the plan found to have vanished.
  const isMade = (step: PlannedStep) => evidence.present(step.address) && evidence.isNew(step.address);
  const isFinished = (step: PlannedStep): boolean => {
    if (step.action === 'invoke') return !uninvoked.includes(step.address);
    if (creates(step.action)) {
      // A full disk loses events, and then only the state tells.
      return created.has(step.address) ? orderly || isMade(step) : !step.provisioned && isMade(step);
    }
    // An update's `apply_complete` comes before its save, and the state cannot show whether that save was made.
    const places = [step.address, step.previousAddress ?? step.address];
    return step.action === 'delete' && !places.some((address) => evidence.present(address, step.deposed));
  };
  const runsProvisioner = (step: PlannedStep) =>
    step.provisioned && (creates(step.action) || (step.action === 'delete' && destroyProvisioners));
  const mayHaveBegun = (step: PlannedStep): boolean => {
    if (orderly) return unanswered.has(step.address);
    if (step.action === 'invoke' ? invoking.includes(step.address) : started.has(step.address)) return true;
    // A supervisor that saw its engine die has read every event.
    if (ending || !began) return false;
    if (!holding) return true;
    // Built-in resources, and destroy-time provisioners, run before any call that the proxy could hold.
    if (step.provisioned && destroyProvisioners && step.action !== 'create') return true;
    return step.builtin && step.after.every((address) => !held.has(address) || started.has(address));
  };
  const hasEffect = (step: PlannedStep) =>
    step.builtin ? runsProvisioner(step) : ['create', 'replace', 'update', 'delete', 'invoke'].includes(step.action);

  const doubted = steps.filter((step) => hasEffect(step) && mayHaveBegun(step) && !isFinished(step));
  // A new object may have the old one's id, so whatever is there is suspect. An old one was to go anyway.
  const suspects = doubted.filter((step) => creates(step.action) && step.provisioned && evidence.present(step.address));
  const halfMade = new Set(suspects.filter(isMade));
  const planned = new Set(steps.map((step) => step.address));
  const describe = (some: PlannedStep[]) =>
    some
      .filter((step) => step.action !== 'invoke' || step === some.find(({ address }) => address === step.address))
      .map(
        (step): Doubt => ({
          address: step.address,
          action: step.action,
          provisioner: runsProvisioner(step),
          recorded: halfMade.has(step),
          ...(step.planned && { planned: step.planned }),
          ...(step.previousAddress && { previousAddress: step.previousAddress }),
        }),
      );
  const stopped = new Set(ending?.cutShort);
  const isCutShort = (step: PlannedStep) =>
    stopped.has(step.address) && (step.action === 'invoke' || (creates(step.action) && !isMade(step)));
  return {
    inDoubt: describe(doubted),
    uninvoked,
    cutShort: describe(steps.filter(isCutShort)),
    finished: steps.filter((step) => creates(step.action) && isFinished(step)).map((step) => step.address),
    taint: orderly ? [] : suspects.map((step) => step.address),
    remove: steps.flatMap(({ address, previousAddress: from }) =>
      !orderly && from && !planned.has(from) && evidence.present(from) && evidence.present(address) ? [from] : [],
    ),
  };
}

/** `items`, less one for each time that it is in `taken`. */
export function without(items: string[], taken: string[]): string[] {
  const left = [...items];
  for (const item of taken) if (left.includes(item)) left.splice(left.indexOf(item), 1);
  return left;
}

/** The same doubt under other addresses: the user's, or masked ones. */
export function readdress<T extends Pick<Doubt, 'address' | 'previousAddress'>>(
  doubt: T,
  rename: (address: string) => string,
): T {
  const { address, previousAddress } = doubt;
  return { ...doubt, address: rename(address), ...(previousAddress && { previousAddress: rename(previousAddress) }) };
}

/** What may remain to be done of each approved action. */
const REMAINS: Record<Action, Action[]> = {
  create: ['create', 'import', 'update'],
  replace: ['replace', 'create', 'delete', 'import', 'update', 'move'],
  update: ['update', 'move', 'import'],
  delete: ['delete'],
  forget: ['forget'],
  import: ['import'],
  move: ['move'],
  read: ['read'],
};

/** The changes of a plan made after a crash that the approval of the first plan does not cover. */
export function beyondApproval(approved: Change[], report: DoubtReport, changes: Change[]): Change[] {
  const byAddress = new Map<string, Change[]>();
  for (const change of approved) byAddress.set(change.address, [...(byAddress.get(change.address) ?? []), change]);
  const finished = new Set(report.finished);
  const tainted = new Set(report.inDoubt.filter(mayBeHalfMade).map((doubt) => doubt.address));
  const topLevel = (change: Change) => change.attributes.map(({ path }) => path.split(/[.[]/)[0]);

  const covers = (first: Change, change: Change): boolean => {
    if (creates(change.action) && finished.has(change.address)) return false;
    if (change.action === 'replace' && tainted.has(change.address) && !change.importing) return true;
    if (first.action === 'update' && change.action === 'update') {
      return topLevel(change).every((name) => topLevel(first).includes(name));
    }
    return REMAINS[first.action].includes(change.action) && !(change.importing && change.action === 'replace');
  };
  return changes.filter(
    (change) => change.action !== 'read' && !byAddress.get(change.address)?.some((first) => covers(first, change)),
  );
}
