import { PADDING, placedName } from '../../formats/module/placement.js';
import { checkCall, completeState, type Move, moveState, outsideOf, requireCall } from '../../formats/state/move.js';
import { listObjects } from '../../formats/state/objects.js';
import { stateOrigin } from '../../formats/state/origin.js';
import { WRAPPED_VALUES } from '../../formats/state/outputs.js';
import { backendNotes, outsideNotes } from '../../model/adoption.js';
import { invalid } from '../../model/errors.js';
import { firstFew } from '../../model/lists.js';
import { DEFAULT_CALL, type PlanModifiers, type SavedPlan } from '../../model/pinned-spec.js';
import type { PlanRef } from '../../model/record.js';
import type { Spec } from '../../model/spec.js';
import { readRecord } from '../../store/records.js';
import type { AdoptCall } from '../backend.js';
import { newId } from '../ids.js';
import { runCall } from '../operate.js';
import { readPinnedSpec, readPlan } from '../reading.js';
import type { Session } from '../session.js';
import type { Plan } from '../types.js';
import type { Placing } from './types.js';

export type Candidate = Pick<AdoptCall, 'name' | 'state' | 'upload' | 'settings'>;

/** A state under the addresses that its instance will use, and what there is to say of that. */
export interface Placed extends Candidate {
  outside: string[];
  notes: string[];
}

/** How a state has to move to fit a spec. Nothing where it fits as it is. */
export function moveFor(state: Uint8Array, spec: Partial<Spec> = {}, { fromModule }: Placing): Move | undefined {
  const isRoot = spec.layout === 'root';
  const to = isRoot ? {} : { call: DEFAULT_CALL };
  if (fromModule !== undefined) {
    checkCall(fromModule);
    requireCall(state, fromModule);
    return { from: fromModule, hasOutputs: false, to };
  }
  const { wrapped, call = DEFAULT_CALL } = stateOrigin(state);
  // An export is a root that wraps the module itself.
  const wraps = !isRoot || (spec.module?.kind === 'local' && WRAPPED_VALUES in spec.module.snapshot.info.outputs);
  return wrapped === wraps ? undefined : { from: wrapped ? `module.${call}` : '', hasOutputs: true, to };
}

/** Moves a state into its spec's layout, and has the engine check and complete it. It stores no instance. */
export async function place(
  session: Session,
  candidate: Candidate,
  placing: Placing,
  signal?: AbortSignal,
): Promise<Placed> {
  const { store } = session;
  const { state: given, upload } = candidate;
  const { spec, adopted } = upload.input;
  const move = moveFor(given, spec, placing);
  if (!move) {
    const call = spec?.layout === 'root' ? undefined : stateOrigin(given).call;
    const input = { ...upload.input, adopted: { ...adopted, call } };
    return { ...candidate, upload: { ...upload, input }, outside: [], notes: [] };
  }

  // Without a refresh it is quick, and the outputs are those of the state as it came.
  const draft = moveState(given, move, spec?.module?.kind === 'local' ? spec.module.snapshot.info : undefined);
  const trial = await preview(session, { ...candidate, state: draft }, { skipRefresh: true, keepPrior: true }, signal);
  const [plan, { prior }, pinned] = await Promise.all([
    readPlan(store, trial.blob),
    store.getJsonBlob<SavedPlan>(trial.blob),
    readPinnedSpec(store, trial.deployment),
  ]);
  refuseMisfit(draft, plan);
  const moved = moveState(given, move, pinned.snapshot.info);
  // The engine's outputs are those after the plan, so they hold today only if it changes nothing.
  const isSettled = plan.changes.every(({ action }) => action === 'read' || action === 'move');
  const state = prior
    ? completeState(moved, await store.getBlob(prior), move.to, !move.hasOutputs && isSettled)
    : moved;
  const outside = move.hasOutputs ? undefined : outsideOf(given, move.from);
  const notes = [
    ...(outside ? outsideNotes(outside) : []),
    ...pathNotes(plan, move),
    ...backendNotes(pinned.snapshot.info, pinned.spec),
  ];
  return { ...candidate, state, outside: outside?.resources ?? [], notes };
}

/** Plans from a state as an adoption would, and keeps nothing with any instance. */
export async function preview(
  session: Session,
  { name, state, upload, settings }: Candidate,
  options: PlanModifiers,
  signal?: AbortSignal,
): Promise<PlanRef> {
  const record = await readRecord(session.store, name);
  const pool = settings?.pool === undefined ? record?.settings.pool : settings.pool;
  const call = {
    kind: 'plan',
    preview: true,
    // An adoption starts afresh, where a plan would go on from the name's earlier life.
    name: record?.head || record?.deployment ? `adopting-${newId()}` : name,
    state,
    upload: { ...upload, input: { ...upload.input, options } },
    settings: pool ? { pool } : undefined,
  } as const;
  return (await runCall(session, call, async () => undefined, signal)).plan as PlanRef;
}

/** Such a state belongs to another configuration. Its first plan would be one approval from destroying everything. */
function refuseMisfit(state: Uint8Array, { changes }: Plan): void {
  const deleted = changes.filter(({ action, deposed }) => action === 'delete' && !deposed);
  if (deleted.length === 0 || deleted.length < listObjects(state).filter(({ deposed }) => !deposed).length) return;
  const addresses = deleted.map(({ address }) => address);
  throw invalid(
    `The module has none of the state's resources (${firstFew(addresses, 3)}), so its plan would destroy them all. ` +
      "Check that the state is this module's. If the old root only called the module, name that call with --from-module.",
  );
}

function pathNotes({ changes }: Plan, { from, to }: Move): string[] {
  const folder = `${PADDING}/${placedName('wrapped', '')}`;
  const holders = changes.filter(({ attributes }) => attributes.some(({ after }) => after?.includes(folder)));
  if (to.call === undefined || holders.length === 0) return [];
  const addresses = holders.map(({ address }) => address);
  const remedy = from === '' ? ' To keep it as it was, adopt the module as a root.' : '';
  return [`path.module is another path now, which changes ${firstFew(addresses, 10)}.${remedy}`];
}
