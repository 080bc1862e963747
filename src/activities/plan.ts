import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runPlan } from '../engine/plan.js';
import { savesEveryChange } from '../engine/probe.js';
import { PLATFORM } from '../engine/providers/package.js';
import { showPlan } from '../engine/show.js';
import { collectWrittenFiles } from '../engine/written-files.js';
import { displayModule } from '../formats/module/source.js';
import { refreshedState } from '../formats/plan/file.js';
import { healObjection } from '../formats/plan/heal.js';
import { plannedAddresses, plannedSteps, sensitiveAttributes } from '../formats/plan/steps.js';
import { viewPlan } from '../formats/plan/view.js';
import { sameState } from '../formats/state/diff.js';
import { addressCovers, toEngine, toUser } from '../model/address.js';
import { countChanges, type Drift, type PlannedStep, type PlanView, verbsOf } from '../model/changes.js';
import type { Deployment, PlanOptions, SavedPlan } from '../model/deployment.js';
import { without } from '../model/doubt.js';
import { invalid, unlessDamaged } from '../model/errors.js';
import type { BlobId } from '../model/spec.js';
import { describeUnsettled, NOTHING_UNSETTLED, shownDoubts, type Unsettled } from '../model/unsettled.js';
import { launchSupervisor } from '../supervisor/launch.js';
import type { Planned, PlanRequest } from './contracts.js';
import { enforcePolicy } from './policy.js';
import { loadResumption, objectionToResuming } from './resumption.js';
import { sealState } from './seal-state.js';
import { planTakingIn } from './take-in.js';
import type { Workspace } from './workspace.js';

/**
 * Each save sends the whole state, so saving after every change costs changes times size.
 * Past either bound that would be more than about 1.5 times the plain engine's time.
 */
const EVERY_CHANGE = { changesTimesObjects: 500 * 500, changesTimesBytes: 512 * 1024 * 1024 };

/** Plans an apply or a destroy, and saves the plan with all that applying it on another host needs. */
export async function plan(workspace: Workspace, request: PlanRequest): Promise<Planned> {
  const { config, store, planFile, state, workdir, notes } = workspace;
  const { context, destroy } = config;
  const resumption = request.resume && (await loadResumption(workspace, request.resume));
  const { options } = resumption ?? config;
  const unsettled = await loadUnsettled(workspace);
  if (request.eager) workspace.supervisor = launchSupervisor(workspace.host.options.settings.env, workdir.scratch);

  const invoke = request.resume?.invoke ? resumption?.owed[0] : undefined;
  const shape = invoke ? { invoke } : options;
  const doubts =
    destroy || invoke ? [] : [...(resumption?.report.inDoubt ?? []), ...unsettled.doubts.map(({ doubt }) => doubt)];
  const { json, displaced, hazard } = await planTakingIn(workspace, doubts, async () => {
    await runEnginePlan(workspace, destroy ? 'destroy' : 'normal', shape);
    return showPlan(context, { planFile, state: workspace.state });
  });
  if (!invoke) checkMatches(workspace, json, options);

  const view = viewPlan(json, workspace.learnSecrets());
  const steps = plannedSteps(json, workspace.view);
  const invoked = steps.flatMap(({ action, address }) => (action === 'invoke' ? toUser(address, workspace.view) : []));
  if (invoke && !invoked.includes(invoke)) throw invalid(`The engine did not plan ${invoke}, which is still owed.`);
  const owed = without(resumption?.owed ?? [], invoked);
  const importing = new Set(view.changes.flatMap(({ address, importing }) => (importing ? address : [])));
  const open = resumption ? [] : shownDoubts(unsettled).filter(({ address }) => !importing.has(address));
  notes.push(...open.map(describeUnsettled));
  if (owed.length > 0)
    notes.push(
      workspace.view.secrets.scrub(
        `After this plan, these actions of the interrupted run are invoked: ${owed.join(', ')}.`,
      ),
    );
  const file = await readFile(planFile);
  const refreshed = view.changed || destroy ? undefined : refreshedState(file);
  const partial = Boolean(options.targets?.length);
  const lastWorkdir = config.request.history.workdir;
  if (lastWorkdir && lastWorkdir !== workdir.path) {
    notes.push(
      `The workdir is ${workdir.path}, and was ${lastWorkdir} at the last apply. Values that hold its path will change.`,
    );
  }
  if (request.settings?.length) notes.push(`Applying it also sets: ${request.settings.join(', ')}.`);
  if (partial) notes.push('This plan is partial: it covers only its targets and what they need.');
  const saveEveryChange = await chooseSaving(workspace, steps, plannedAddresses(json, workspace.view).length);

  const [deployment, fileId, viewId, stepsId, files] = await Promise.all([
    storeDeployment(workspace, sensitiveAttributes(json)),
    request.preview ? '' : store.putBlob(file),
    store.putJsonBlob(view),
    store.putJsonBlob(steps),
    keepWrittenFiles(workspace),
  ]);
  const { base } = config.request;
  const served = workspace.state && workspace.state !== state ? await sealState(store, workspace.state) : base;
  const engine = { name: context.engine.name, version: context.engine.version, platform: PLATFORM };
  const saved: SavedPlan = {
    deployment,
    base: served,
    engine,
    file: fileId,
    view: viewId,
    steps: stepsId,
    files,
    workdir: workdir.path,
    destroy,
    options,
    idle: Boolean(state && refreshed && sameState(state, refreshed)),
    saveEveryChange,
    destroyProvisioners: steps.some((step) => step.provisioned) && hasDestroyProvisioners(workspace),
    secrets: workspace.view.secrets.values(),
    owed: owed.length > 0 ? owed : undefined,
    notes,
  };
  const blob = await store.putJsonBlob(saved);
  workspace.log.add({ type: 'plan', plan: blob });
  await enforcePolicy(workspace, json);

  const first = verbsOf(view)
    .slice(0, 8)
    .map(({ action, address }) => workspace.view.secrets.scrub(`${action} ${address}`).slice(0, 150));
  const about = {
    counts: countChanges(verbsOf(view)),
    first,
    changed: view.changed,
    resumes: request.resume !== undefined,
    owes: owed.length > 0 || undefined,
  };
  // The approval knows an object that gave way to an import by the address that it had.
  const changes = view.changes.map((change) => {
    const address = displaced.get(change.deposed ?? '');
    return address ? { ...change, address: workspace.view.secrets.scrubKeys(address) } : change;
  });
  return {
    plan: {
      id: blob.slice(0, 12),
      blob,
      deployment,
      module: displayModule(config.deployment),
      engine,
      base,
      destroy,
      partial,
      ...about,
    },
    objection: resumption
      ? objectionToResuming(workspace, resumption, { changes }, invoked)
      : await objectionToHealing(workspace, request, view),
    hazard,
  };
}

async function loadUnsettled({ store, config, notes }: Workspace): Promise<Unsettled> {
  const { unsettled } = config.request.history;
  if (!unsettled) return NOTHING_UNSETTLED;
  return unlessDamaged(store.getJsonBlob<Unsettled>(unsettled), ({ message }) => {
    notes.push(`An earlier run left changes in doubt, which \`tempeh status\` names. ${message}`);
    return NOTHING_UNSETTLED;
  });
}

/** Nobody asked for a heal, so it goes ahead by itself only where it plainly undoes the drift. */
async function objectionToHealing({ store, view, config }: Workspace, { heal }: PlanRequest, plan: PlanView) {
  if (!heal) return undefined;
  if (config.request.history.unsettled) return 'an earlier run left changes in doubt';
  const [drift, state] = await Promise.all([store.getJsonBlob<Drift[]>(heal.drift), store.getBlob(heal.applied)]);
  return healObjection({ plan, drift, state, addressing: view });
}

export async function runEnginePlan(
  workspace: Workspace,
  mode: 'normal' | 'refresh-only' | 'destroy',
  { targets, replace, parallelism, skipRefresh, invoke }: PlanOptions & { invoke?: string },
): Promise<void> {
  const { config, state, planFile, view } = workspace;
  const exit = await runPlan(config.context, {
    mode,
    state,
    planFile,
    varFiles: config.varFiles.map(({ path }) => path),
    refresh: !skipRefresh,
    targets: targets?.map((address) => toEngine(address, view)),
    replace: replace?.map((address) => toEngine(address, view)),
    invoke: invoke && toEngine(invoke, view),
    parallelism,
  });
  workspace.expectSuccess(exit);
}

/** The engine lets a target or replacement that matches nothing pass. */
export function checkMatches(
  { id, view }: Workspace,
  json: Uint8Array,
  { targets = [], replace = [] }: PlanOptions,
): void {
  if (targets.length + replace.length === 0) return;
  const known = plannedAddresses(json, view);
  const unmatched = (flag: string, address: string) =>
    invalid(
      `${flag} ${address} matches nothing in ${id.instance}. \`tempeh state show ${id.instance}\` lists its addresses.`,
    );
  for (const target of targets)
    if (!known.some((address) => addressCovers(target, address))) throw unmatched('--target', target);
  for (const address of replace) if (!known.includes(address)) throw unmatched('--replace', address);
}

async function chooseSaving(
  { config, state, notes }: Workspace,
  steps: PlannedStep[],
  objects: number,
): Promise<boolean> {
  if (steps.length === 0) return false;
  const fallback =
    'so the state is saved every 20 seconds rather than after each change. A crash would leave more in doubt.';
  const { length } = steps;
  if (
    length * objects > EVERY_CHANGE.changesTimesObjects ||
    length * (state?.length ?? 0) > EVERY_CHANGE.changesTimesBytes
  ) {
    notes.push(`This plan makes many changes to a large state, ${fallback}`);
    return false;
  }
  if (await savesEveryChange(config.context)) return true;
  notes.push(`This build of ${config.context.engine.name} cannot save more often, ${fallback}`);
  return false;
}

export function storeDeployment(
  { config, store }: Workspace,
  found: Record<string, string[]> = {},
): Promise<BlobId> | BlobId {
  const sensitive = { ...config.deployment.sensitive, ...found };
  if (config.stored && JSON.stringify(sensitive) === JSON.stringify(config.deployment.sensitive)) return config.stored;
  return store.putJsonBlob({ ...config.deployment, sensitive } as Deployment);
}

export async function keepWrittenFiles({ store, workdir, baseline }: Workspace): Promise<BlobId> {
  return store.putBlob(await collectWrittenFiles(workdir.path, baseline));
}

/** A plan does not say when its provisioners run. A mention in a comment counts too, which errs on the safe side. */
function hasDestroyProvisioners({ workdir, baseline }: Workspace): boolean {
  return Object.keys(baseline)
    .filter((path) => /\.(tf|tofu)(\.json)?$/.test(path) && baseline[path] !== 'folder')
    .some((path) => /\bwhen"?\s*[=:]\s*"?destroy/.test(readFileSync(join(workdir.path, path), 'utf8')));
}
