import { healObjection } from '../formats/plan/heal.js';
import type { Change, Drift, PlanView } from '../model/changes.js';
import type { PlanOptions, SavedPlan } from '../model/deployment.js';
import { beyondApproval, type DoubtReport, mayBeHalfMade, needsDecision } from '../model/doubt.js';
import { invalid } from '../model/errors.js';
import type { Store } from '../store/store.js';
import type { PlanRequest } from './contracts.js';
import type { Workspace } from './workspace.js';

type Resume = NonNullable<PlanRequest['resume']>;

/** The options that finish a run which was cut off. Throws while a change in doubt has no decision. */
export async function optionsToResume({ store, config, id }: Workspace, resume: Resume): Promise<PlanOptions> {
  const report = await store.getJsonBlob<DoubtReport>(resume.doubt);
  const imported = new Set(config.options.imports?.map(({ address }) => address));
  const open = report.inDoubt.filter(
    (doubt) => needsDecision(doubt) && (doubt.recorded || !imported.has(doubt.address)),
  );
  if (open.length > 0 && !resume.retry) {
    const stray = [...imported].find((address) => !report.inDoubt.some((doubt) => doubt.address === address));
    throw invalid(
      (stray ? `--import names ${stray}, which is not in doubt. ` : '') +
        `These changes of ${id.instance} are still in doubt: ${open.map(({ address }) => address).join(', ')}. ` +
        'Give --import ADDRESS=ID for each object that exists and is not in the state, and --retry for the rest.',
    );
  }
  // Importing an object whose provisioner never finished would pass it off as healthy.
  const halfMade = report.inDoubt.filter((doubt) => mayBeHalfMade(doubt) && imported.has(doubt.address));
  // The change that set off a `replace_triggered_by` may be done, and then a new plan would drop the replacement.
  const triggered = (await approvedChanges(store, resume)).filter(({ reason }) => reason === 'replace_by_triggers');
  const owed = [...(config.options.replace ?? []), ...[...triggered, ...halfMade].map(({ address }) => address)];
  return { ...config.options, replace: [...new Set(owed)].filter((address) => !report.finished.includes(address)) };
}

async function approvedChanges(store: Store, resume: Resume): Promise<Change[]> {
  return (await store.getJsonBlob<PlanView>((await store.getJsonBlob<SavedPlan>(resume.plan)).view)).changes;
}

/** Why a plan that nobody asked for, a heal or the rest of a crashed run, may not go ahead by itself. */
export async function objectionTo(
  { store, view }: Workspace,
  { heal, resume }: PlanRequest,
  plan: PlanView,
): Promise<string | undefined> {
  if (heal) {
    const [drift, state] = await Promise.all([store.getJsonBlob<Drift[]>(heal.drift), store.getBlob(heal.applied)]);
    return healObjection({ plan, drift, state, addressing: view });
  }
  if (!resume) return undefined;
  const approved = await approvedChanges(store, resume);
  const beyond = beyondApproval(approved, await store.getJsonBlob<DoubtReport>(resume.doubt), plan.changes);
  const named = beyond.slice(0, 5).map(({ action, address }) => `${action} ${address}`);
  return named.length > 0 ? `what is left to do goes beyond the approved plan (${named.join(', ')})` : undefined;
}
