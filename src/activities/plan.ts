import { showPlan } from '../engine/show.js';
import { warningsOf } from '../formats/diagnostics.js';
import { healObjection } from '../formats/plan/heal.js';
import { plannedSteps } from '../formats/plan/steps.js';
import { viewPlan } from '../formats/plan/view.js';
import { toUser } from '../model/address.js';
import type { Drift, PlanView } from '../model/changes.js';
import { without } from '../model/doubt.js';
import { invalid, unlessDamaged } from '../model/errors.js';
import type { Diagnostic } from '../model/events.js';
import { describeUnsettled, NOTHING_UNSETTLED, shownDoubts, type Unsettled } from '../model/unsettled.js';
import type { Planned, PlanRequest } from './contracts.js';
import { checkMatches, runEnginePlan } from './engine-plan.js';
import { enforcePolicy } from './policy.js';
import { loadResumption, objectionToResuming } from './resumption.js';
import { type MadePlan, savePlan } from './save-plan.js';
import type { Prepared } from './stages.js';
import { planTakingIn } from './take-in.js';

/** Plans an apply or a destroy, or what is left of one, and saves the plan. */
export async function plan(prepared: Prepared, request: PlanRequest): Promise<Planned> {
  const { workspace, context, destroy } = prepared;
  const { planFile, store, signal, id } = workspace;
  const { policy, settings } = workspace.host.options;
  if (!request.preview && Object.values(prepared.pinned.spec.inputs).some(({ unknownAt }) => unknownAt))
    throw invalid(`An input of ${id.instance} is not known yet, so it can only be previewed.`);
  const resumption = request.resume && (await loadResumption(prepared, request.resume));
  const { options } = resumption ?? prepared;
  const { damage, ...unsettled } = await loadUnsettled(prepared);
  if (request.eager) workspace.startSupervisor();

  const invoke = request.resume?.invoke ? resumption?.owed[0] : undefined;
  const doubts = [...(resumption?.report.inDoubt ?? []), ...unsettled.doubts.map(({ doubt }) => doubt)];
  let diagnostics: Diagnostic[] = [];
  const { json, state, displaced, hazard } = await planTakingIn(
    prepared,
    destroy || invoke ? [] : doubts,
    async (state) => {
      const mode = destroy ? 'destroy' : 'normal';
      diagnostics = await runEnginePlan({ ...prepared, state }, mode, invoke ? { invoke } : options);
      return showPlan(context, { planFile, state });
    },
  );
  if (!invoke) checkMatches(workspace, json, options);

  const view = viewPlan(json, workspace.learnSecrets());
  const steps = plannedSteps(json, workspace.view);
  const invoked = steps.flatMap(({ action, address }) => (action === 'invoke' ? toUser(address, workspace.view) : []));
  if (invoke && !invoked.includes(invoke)) throw invalid(`The engine did not plan ${invoke}, which is still owed.`);
  const owed = without(resumption?.owed ?? [], invoked);
  const warnings = [...(destroy ? [] : prepared.warnings), ...warningsOf(diagnostics, workspace.view)];
  const made = { json, view, steps, options, owed, warnings, edited: state !== prepared.state };
  const notes = [...prepared.notes, ...(damage ? [damage] : []), ...notesOn(prepared, request, made, unsettled)];

  const saved = await savePlan({ ...prepared, state, notes }, request, made);
  workspace.log.add({ type: 'plan', plan: saved.blob });
  if (policy) {
    await enforcePolicy(policy, {
      instance: id.instance,
      json,
      view: workspace.view,
      env: settings.env,
      store,
      signal,
    });
  }
  const objection = resumption
    ? objectionToResuming(workspace, resumption, { changes: view.changes, invoked, displaced })
    : await objectionToHealing(prepared, request, view);
  return { plan: saved, objection, hazard };
}

function notesOn(
  { workspace, request: { history } }: Prepared,
  request: PlanRequest,
  made: MadePlan,
  unsettled: Unsettled,
): string[] {
  const { workdir, view } = workspace;
  const imported = new Set(made.view.changes.flatMap(({ address, importing }) => (importing ? address : [])));
  // A recovery has had its decision on each doubt.
  const open = request.resume ? [] : shownDoubts(unsettled).filter(({ address }) => !imported.has(address));
  const owed = made.owed.map((address) => view.secrets.scrubKeys(address)).join(', ');
  const lastWorkdir = history.workdir ?? workdir.path;
  return [
    ...open.map(describeUnsettled),
    owed && `After this plan, these actions of the interrupted run are invoked: ${owed}.`,
    lastWorkdir !== workdir.path &&
      `The workdir is ${workdir.path}, and was ${lastWorkdir} at the last apply. Values that hold its path will change.`,
    request.settings?.length && `Applying it also sets: ${request.settings.join(', ')}.`,
    made.options.skipRefresh && 'This plan did not read the real resources, so it knows of no drift.',
    made.options.targets?.length && 'This plan is partial: it covers only its targets and what they need.',
  ].flatMap((note) => note || []);
}

async function loadUnsettled({ workspace, request }: Prepared): Promise<Unsettled & { damage?: string }> {
  const { unsettled } = request.history;
  if (!unsettled) return NOTHING_UNSETTLED;
  return unlessDamaged(workspace.store.getJsonBlob<Unsettled>(unsettled), ({ message }) => ({
    ...NOTHING_UNSETTLED,
    damage: `An earlier run left changes in doubt, which \`tempeh status\` names. ${message}`,
  }));
}

/** Nobody asked for a heal, so it goes ahead by itself only where it plainly undoes the drift. */
async function objectionToHealing({ workspace, request }: Prepared, { heal }: PlanRequest, plan: PlanView) {
  const { store, view } = workspace;
  if (!heal) return undefined;
  if (request.history.unsettled) return 'an earlier run left changes in doubt';
  const [drift, state] = await Promise.all([store.getJsonBlob<Drift[]>(heal.drift), store.getBlob(heal.applied)]);
  return healObjection({ plan, drift, state, addressing: view });
}
