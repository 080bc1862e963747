import { toUser } from '../model/address.js';
import type { PlannedStep, PlanView } from '../model/changes.js';
import {
  beyondApproval,
  type Doubt,
  type DoubtReport,
  mayBeHalfMade,
  mayBeUnrecorded,
  needsDecision,
  readdress,
  without,
} from '../model/doubt.js';
import { invalid } from '../model/errors.js';
import type { PlanModifiers, SavedPlan } from '../model/pinned-spec.js';
import { describePlanned } from '../model/unsettled.js';
import type { Resume } from './contracts.js';
import type { Prepared } from './stages.js';
import type { TakenIn } from './take-in.js';
import type { Workspace } from './workspace.js';

/** What is left of a run that was cut off. */
export interface Resumption {
  options: PlanModifiers;
  report: DoubtReport;
  approved: PlanView;
  /** An action's address for each approved run of it that has yet to finish. */
  owed: string[];
}

/** Throws while a change in doubt has no decision. */
export async function loadResumption({ workspace, options }: Prepared, resume: Resume): Promise<Resumption> {
  const { store, id, view } = workspace;
  const saved = await store.getJsonBlob<SavedPlan>(resume.plan);
  const [report, approved, steps] = await Promise.all([
    store.getJsonBlob<DoubtReport>(resume.doubt),
    store.getJsonBlob<PlanView>(saved.view),
    store.getJsonBlob<PlannedStep[]>(saved.steps),
  ]);
  if (report.unknown) {
    throw invalid(
      `What the last run of ${id.instance} did is not known, so a retry could make everything twice. Restore what ` +
        `\`tempeh status ${id.instance}\` names and recover again, or use --dismiss and import what exists.`,
    );
  }
  view.secrets.add(saved.secrets);
  const imported = new Set(options.imports?.map(({ address }) => address));
  const takenIn = report.inDoubt.filter((doubt) => mayBeUnrecorded(doubt) && imported.has(doubt.address));
  const open = report.inDoubt.filter((doubt) => needsDecision(doubt) && !takenIn.includes(doubt));
  if (open.length > 0 && !resume.retry) {
    const stray = [...imported].find((address) => !report.inDoubt.some((doubt) => doubt.address === address));
    const isMasked = open.some(({ address }) => address !== stray && view.secrets.scrubKeys(address) === stray);
    // Planned values tell apart those whose keys are masked.
    const describe = (doubt: Doubt) =>
      view.secrets.scrubKeys(doubt.address) === doubt.address
        ? doubt.address
        : `${doubt.address} (${describePlanned(doubt)})`;
    const why = isMasked ? 'whose key is masked. Write the address with the secret itself' : 'which is not in doubt';
    throw invalid(
      (stray ? `--import names ${stray}, ${why}. ` : '') +
        `These changes of ${id.instance} are still in doubt: ${open.map(describe).join(', ')}. ` +
        'Give --import ADDRESS=ID for each object that exists and is not in the state, and --retry for the rest.',
    );
  }

  // The change that set off a `replace_triggered_by` may be done, and then a new plan would drop the replacement.
  const shown = new Set(
    approved.changes.flatMap(({ reason, address }) => (reason === 'replace_by_triggers' ? address : [])),
  );
  const triggered = steps
    .flatMap(({ action, address }) => (action === 'replace' ? toUser(address, view) : []))
    .filter((address) => shown.has(view.secrets.scrubKeys(address)));
  const done = new Set([...report.finished, ...takenIn.map(({ address }) => address)]);
  const due = [...(options.replace ?? []), ...triggered].filter((address) => !done.has(address));
  // Importing an object whose provisioner never finished would pass it off as healthy.
  const halfMade = takenIn.filter(mayBeHalfMade).map(({ address }) => address);
  return {
    options: { ...options, replace: [...new Set([...due, ...halfMade])] },
    report,
    approved,
    owed: [...(saved.owed ?? []), ...(report.uninvoked ?? [])],
  };
}

/** Why the rest of a run may not go ahead on its first approval. `invoked` are the new plan's actions, unmasked. */
export function objectionToResuming(
  { view }: Workspace,
  { report, approved, owed }: Resumption,
  { changes, invoked, displaced }: Pick<PlanView, 'changes'> & Pick<TakenIn, 'displaced'> & { invoked: string[] },
): string | undefined {
  const mask = (address: string) => view.secrets.scrubKeys(address);
  const shown = { inDoubt: report.inDoubt.map((doubt) => readdress(doubt, mask)), finished: report.finished.map(mask) };
  // The approval knows an object that gave way to an import by the address that it had.
  const known = new Set(approved.changes.map(({ address }) => address));
  const asApproved = changes.map((change) => {
    const heir = known.has(change.address) ? undefined : displaced.get(change.deposed ?? '');
    return heir ? { ...change, address: mask(heir) } : change;
  });
  const beyond = [
    ...beyondApproval(approved.changes, shown, asApproved).map(({ action, address }) => `${action} ${address}`),
    ...without(invoked, owed).map((address) => `invoke ${mask(address)}`),
  ];
  return beyond.length > 0
    ? `what is left to do goes beyond the approved plan (${beyond.slice(0, 5).join(', ')})`
    : undefined;
}
