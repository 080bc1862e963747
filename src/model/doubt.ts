import type { Action, Change, PlannedStep } from './changes.js';
import type { JournalRecord } from './journal.js';

export interface Doubt {
  address: string;
  action: Action;
  /** A provisioner may have run, in part or in full. */
  provisioner: boolean;
  /** The state has the object, tainted. Otherwise one that was being created may exist unrecorded. */
  recorded: boolean;
}

/** What a journal leaves open. Addresses are the user's. */
export interface DoubtReport {
  inDoubt: Doubt[];
  /** Creates and replacements that are known to be finished. */
  finished: string[];
}

/** A refresh settles updates and deletes. It cannot find an unrecorded object, or tell what a provisioner did. */
export const needsDecision = (doubt: Doubt): boolean => doubt.provisioner || creates(doubt.action);

export const mayBeHalfMade = (doubt: Doubt): boolean => doubt.provisioner && creates(doubt.action);

const creates = (action: Action): boolean => action === 'create' || action === 'replace';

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

  // Even a plain create may have an old object at its address: one that the plan found to have vanished.
  const isMade = (step: PlannedStep) => evidence.present(step.address) && evidence.isNew(step.address);
  const isFinished = (step: PlannedStep): boolean => {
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
    if (started.has(step.address)) return true;
    // A supervisor that saw its engine die has read every event.
    if (ending || !began) return false;
    if (!holding) return true;
    // Built-in resources, and destroy-time provisioners, run before any call that the proxy could hold.
    if (step.provisioned && destroyProvisioners && step.action !== 'create') return true;
    return step.builtin && step.after.every((address) => !held.has(address) || started.has(address));
  };
  const hasEffect = (step: PlannedStep) =>
    step.builtin ? runsProvisioner(step) : ['create', 'replace', 'update', 'delete'].includes(step.action);

  const doubted = steps.filter((step) => hasEffect(step) && mayHaveBegun(step) && !isFinished(step));
  // A new object may have the old one's id, so whatever is there is suspect. An old one was to go anyway.
  const suspects = doubted.filter((step) => creates(step.action) && step.provisioned && evidence.present(step.address));
  const halfMade = new Set(suspects.filter(isMade));
  const planned = new Set(steps.map((step) => step.address));
  return {
    inDoubt: doubted.map((step) => ({
      address: step.address,
      action: step.action,
      provisioner: runsProvisioner(step),
      recorded: halfMade.has(step),
    })),
    finished: steps.filter((step) => creates(step.action) && isFinished(step)).map((step) => step.address),
    taint: orderly ? [] : suspects.map((step) => step.address),
    remove: steps.flatMap(({ address, previousAddress: from }) =>
      !orderly && from && !planned.has(from) && evidence.present(from) && evidence.present(address) ? [from] : [],
    ),
  };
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
