import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { savesEveryChange } from '../engine/probe.js';
import { PLATFORM } from '../engine/providers/package.js';
import { sees } from '../engine/sandbox/reach.js';
import { collectWrittenFiles } from '../engine/written-files.js';
import { failingInPlan, showChecks } from '../formats/checks.js';
import { displayModule } from '../formats/module/source.js';
import { refreshedState } from '../formats/plan/file.js';
import { footprintOf, outputsAfter } from '../formats/plan/footprint.js';
import { plannedAddresses, sensitiveAttributes } from '../formats/plan/steps.js';
import { sameState } from '../formats/state/diff.js';
import { toUser } from '../model/address.js';
import { countChanges, type PlannedStep, type PlanView, verbsOf, type Warning } from '../model/changes.js';
import { describeDifference } from '../model/differences.js';
import { readdress } from '../model/doubt.js';
import { invalid } from '../model/errors.js';
import { firstFew } from '../model/lists.js';
import type { PinnedSpec, PlanModifiers, SavedPlan } from '../model/pinned-spec.js';
import { coveringExemptions } from '../model/protection.js';
import type { BlobId } from '../model/spec.js';
import { pinnedDifferences } from '../service/pinned-differences.js';
import type { Planned, PlanRequest } from './contracts.js';
import type { Prepared } from './stages.js';
import { storeState } from './store-state.js';

/**
 * Each save sends the whole state, so saving after every change costs changes times size.
 * Past either bound that would be more than about 1.5 times the plain engine's time.
 */
const EVERY_CHANGE = { changesTimesObjects: 500 * 500, changesTimesBytes: 512 * 1024 * 1024 };

const SAVES_RARELY =
  'so the state is saved every 20 seconds rather than after each change. A crash would leave more in doubt.';

const MOST_DIFFERENCES = 100;

/** What the engine planned. */
export interface MadePlan {
  json: Uint8Array;
  view: PlanView;
  steps: PlannedStep[];
  options: PlanModifiers;
  owed: string[];
  warnings: Warning[];
  /** It started from an edited state, not the stored one. */
  edited: boolean;
}

/** Stores a plan with all that applying it on another host needs, and describes it for the workflow. */
export async function savePlan(prepared: Prepared, request: PlanRequest, made: MadePlan): Promise<Planned['plan']> {
  const { workspace, state, context, destroy } = prepared;
  const { store, planFile, workdir } = workspace;
  const { secrets } = workspace.view;
  const { json, view, steps, options, owed, warnings } = made;
  if (request.apart && !request.preview) refuseStoredCredentials(prepared);
  const file = await readFile(planFile);
  const refreshed = view.changed || destroy ? undefined : refreshedState(file);
  const prior = options.keepPrior ? refreshedState(file) : undefined;
  const rarely = await whySaveRarely(prepared, steps, plannedAddresses(json, workspace.view).length);

  const [deployment, fileId, viewId, stepsId, files, forRun] = await Promise.all([
    storePinnedSpec(prepared, sensitiveAttributes(json)),
    request.preview ? '' : store.putBlob(file),
    store.putJsonBlob(view),
    store.putJsonBlob(steps),
    keepWrittenFiles(prepared),
    options.footprint && storeFootprint(prepared, json),
  ]);
  const { base, history } = prepared.request;
  const differences = request.compares ? await pinnedDifferences(store, history.deployment, deployment) : [];
  const restated =
    history.deployment && differences.length > 0 && firstFew(differences.map(describeDifference), MOST_DIFFERENCES);
  const engine = { name: context.engine.name, version: context.engine.version, platform: PLATFORM };
  const blob = await store.putJsonBlob({
    deployment,
    base: made.edited && state ? await storeState(store, state) : base,
    vacated: made.edited || undefined,
    engine,
    file: fileId,
    view: viewId,
    steps: stepsId,
    files,
    workdir: workdir.path,
    destroy,
    options,
    idle: Boolean(state && refreshed && sameState(state, refreshed)),
    saveEveryChange: steps.length > 0 && !rarely,
    destroyProvisioners: steps.some((step) => step.provisioned) && hasDestroyProvisioners(prepared),
    secrets: secrets.values(),
    showsActions: true,
    owed: owed.length > 0 ? owed : undefined,
    notes: [
      ...prepared.notes,
      ...(restated ? [secrets.scrub(`Applying it stores a spec that differs in: ${restated}.`)] : []),
      ...(rarely ? [`${rarely}, ${SAVES_RARELY}`] : []),
    ],
    ...forRun,
    prior: prior && (await store.putBlob(prior)),
    warnings: warnings.length > 0 ? warnings : undefined,
    failingChecks: showChecks(failingInPlan(json), workspace.view),
  } satisfies SavedPlan);

  const verbs = verbsOf(view);
  return {
    id: blob.slice(0, 12),
    blob,
    deployment,
    module: displayModule(prepared.pinned),
    engine,
    base,
    destroy,
    partial: Boolean(options.targets?.length),
    unrefreshed: options.skipRefresh || undefined,
    counts: countChanges(verbs),
    first: verbs.slice(0, 8).map(({ action, address }) => secrets.scrub(`${action} ${address}`).slice(0, 150)),
    changed: view.changed,
    restates: differences.length > 0 || undefined,
    resumes: request.resume !== undefined,
    owes: owed.length > 0 || undefined,
    exemptedBy: coveringExemptions(
      steps.map((step) => readdress(step, (address) => toUser(address, workspace.view))),
      request.exemptions ?? [],
    ),
  };
}

/** An engine without ephemeral variables keeps provider settings in the plan, and would apply it with this pool's. */
function refuseStoredCredentials({ context: { engine }, pinned: { spec }, request }: Prepared): void {
  const read = Object.values(spec.providers).flatMap((json) => [...json.matchAll(/"\$env"\s*:\s*"([^"]*)"/g)]);
  const variable = read.map(([, name = '']) => name).find((name) => !Object.hasOwn(spec.env, name));
  if (engine.supportsEphemeral || variable === undefined) return;
  throw invalid(
    `${request.instance} has a plan pool, and ${engine.name} ${engine.version} would carry that pool's ${variable} into the ` +
      'apply. Use OpenTofu 1.11 or Terraform 1.10 or later, or let the provider read its variables itself, without "$env".',
  );
}

async function storeFootprint({ workspace: { store, view } }: Prepared, json: Uint8Array) {
  const [footprint, outputs] = await Promise.all([
    store.putJsonBlob(footprintOf(json, view, (text) => store.digest(Buffer.from(`value ${text}`)))),
    store.putJsonBlob(outputsAfter(json, view)),
  ]);
  return { footprint, outputs };
}

/** Why the state cannot be saved after every change, if there is a change and it cannot. */
async function whySaveRarely({ context, state }: Prepared, { length }: PlannedStep[], objects: number) {
  if (length === 0) return undefined;
  const isLarge =
    length * objects > EVERY_CHANGE.changesTimesObjects ||
    length * (state?.length ?? 0) > EVERY_CHANGE.changesTimesBytes;
  if (isLarge) return 'This plan makes many changes to a large state';
  return (await savesEveryChange(context)) ? undefined : `This build of ${context.engine.name} cannot save more often`;
}

export function storePinnedSpec(
  { workspace, pinned, stored }: Prepared,
  found: Record<string, string[]> = {},
): Promise<BlobId> | BlobId {
  const sensitive = { ...pinned.sensitive, ...found };
  if (stored && JSON.stringify(sensitive) === JSON.stringify(pinned.sensitive)) return stored;
  return workspace.store.putJsonBlob({ ...pinned, sensitive } satisfies PinnedSpec);
}

export async function keepWrittenFiles({ workspace: { store, workdir }, baseline }: Prepared): Promise<BlobId> {
  return store.putBlob(await collectWrittenFiles(workdir.path, baseline));
}

/** A plan does not say when its provisioners run. A mention in a comment counts too, which errs on the safe side. */
function hasDestroyProvisioners({ workspace: { workdir }, context, baseline }: Prepared): boolean {
  return Object.keys(baseline)
    .filter((path) => /\.(tf|tofu)(\.json)?$/.test(path) && baseline[path] !== 'folder')
    .filter((path) => sees(context, join(workdir.path, path)))
    .some((path) => /\bwhen"?\s*[=:]\s*"?destroy/.test(readFileSync(join(workdir.path, path), 'utf8')));
}
