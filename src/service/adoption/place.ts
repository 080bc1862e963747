import { unpackArchive } from '../../formats/archive.js';
import { PADDING, placedName } from '../../formats/module/placement.js';
import { ownVariableFiles } from '../../formats/root/own-values.js';
import {
  checkCall,
  completeState,
  lineageAfter,
  type Move,
  moveState,
  outsideOf,
  requireCall,
} from '../../formats/state/move.js';
import { listObjects } from '../../formats/state/objects.js';
import { stateOrigin } from '../../formats/state/origin.js';
import { WRAPPED_VALUES } from '../../formats/state/outputs.js';
import { backendNotes, OUTPUTS_TO_COME, outsideNotes } from '../../model/adoption.js';
import { invalid, TempehError } from '../../model/errors.js';
import { firstFew } from '../../model/lists.js';
import { DEFAULT_CALL } from '../../model/pinned-spec.js';
import type { Spec } from '../../model/spec.js';
import type { Plan } from '../types.js';
import type { Candidate, Preview, Previews } from './previews.js';
import type { Placing } from './types.js';

const CHECK_THE_STATE =
  "Check that the state is this module's. If the old root called the module, name that call with --from-module.";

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

/**
 * Moves a state into its spec's layout, and has the engine check and complete it. It stores no instance.
 * `taken` has the lineages of other instances, so that a call which one of them has is not reported as left out.
 */
export async function place(
  previews: Previews,
  candidate: Candidate,
  placing: Placing,
  taken: ReadonlySet<string> = new Set(),
): Promise<Placed> {
  const { state: given, upload } = candidate;
  const { spec, adopted } = upload.input;
  const move = moveFor(given, spec, placing);
  if (!move) {
    const call = spec?.layout === 'root' ? undefined : stateOrigin(given).call;
    const unmoved = { ...candidate, upload: { ...upload, input: { ...upload.input, adopted: { ...adopted, call } } } };
    const { pinned } = await checkFit(previews, unmoved);
    return { ...unmoved, outside: [], notes: backendNotes(pinned.snapshot.info, pinned.spec) };
  }

  // A remote module is known only once a worker has planned with it.
  const draft = moveState(given, move, spec?.module?.kind === 'local' ? spec.module.snapshot.info : undefined);
  const { plan, prior, pinned } = await checkFit(previews, { ...candidate, state: draft });
  const { info } = pinned.snapshot;
  const moved = moveState(given, move, info);
  // The engine's outputs are those after the plan, so they hold today only if it changes nothing.
  const isSettled = plan.changes.every(({ action }) => action === 'read' || action === 'move');
  const state = prior ? completeState(moved, prior, move.to, !move.hasOutputs && isSettled) : moved;
  const notes = [...pathNotes(plan, move), ...variableFileNotes(candidate, move), ...backendNotes(info, pinned.spec)];
  if (move.hasOutputs) return { ...candidate, state, outside: [], notes };

  const all = outsideOf(given, move.from);
  const outside = all.resources.filter((from) => !taken.has(lineageAfter(given, { ...move, from })));
  if (!isSettled && Object.keys(info.outputs).length > 0) notes.push(OUTPUTS_TO_COME);
  return { ...candidate, state, outside, notes: [...outsideNotes({ ...all, resources: outside }), ...notes] };
}

/** Refuses the state of another configuration, whose first plan would be one approval from destroying everything. */
async function checkFit(previews: Previews, candidate: Candidate): Promise<Preview> {
  // Without a refresh it is quick, and the outputs are those of the state as it came.
  const trial = await previews.plan(candidate, { skipRefresh: true, keepPrior: true }).catch((error) => {
    // The engine's word for an object that the configuration lacks. It fails on one whose provider is lacking too.
    const hasOrphans = error instanceof TempehError && error.message.includes('(orphan)');
    throw hasOrphans ? new TempehError(error.code, `${error.message}\n\n${CHECK_THE_STATE}`) : error;
  });
  const deleted = trial.plan.changes.filter(({ action, deposed }) => action === 'delete' && !deposed);
  const current = listObjects(candidate.state).filter(({ deposed }) => !deposed);
  if (deleted.length === 0 || deleted.length < current.length) return trial;
  const addresses = deleted.map(({ address }) => address);
  throw invalid(
    `The module has none of the state's resources (${firstFew(addresses, 3)}), so its plan would destroy them all. ${CHECK_THE_STATE}`,
  );
}

function pathNotes({ changes }: Plan, { from, to }: Move): string[] {
  const folder = `${PADDING}/${placedName('wrapped', '')}`;
  const holders = changes.filter(({ attributes }) => attributes.some(({ after }) => after?.includes(folder)));
  if (to.call === undefined || holders.length === 0) return [];
  const addresses = holders.map(({ address }) => address);
  const remedy = from === '' ? ' To keep it as it was, adopt the module as a root (in a manifest, `root: true`).' : '';
  return [`path.module is another path now, which changes ${firstFew(addresses, 10)}.${remedy}`];
}

/** A root reads these files by itself, and a called module does not. */
function variableFileNotes({ upload: { input, files } }: Candidate, { from, to }: Move): string[] {
  const { module, inputs = {} } = input.spec ?? {};
  const archive = module?.kind === 'local' ? files[module.snapshot.archive] : undefined;
  if (!archive || from !== '' || to.call === undefined) return [];
  const given = new Set(Object.values(inputs).map(({ file }) => file));
  const unread = ownVariableFiles(unpackArchive(archive)).flatMap(({ path }) => (given.has(path) ? [] : path));
  if (unread.length === 0) return [];
  return [`Only a root reads ${unread.join(', ')} by itself. Give that with --var-file (in a manifest, \`varFiles\`).`];
}
