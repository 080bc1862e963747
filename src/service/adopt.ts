import { readStateHeader } from '../formats/state/header.js';
import { lineagesOverlap } from '../formats/state/move.js';
import { stateOrigin } from '../formats/state/origin.js';
import { adoptionNotes, oldOwnerWarning } from '../model/adoption.js';
import { isInScope } from '../model/names.js';
import type { PinnedSpec } from '../model/pinned-spec.js';
import type { InstanceRecord, PlanRef } from '../model/record.js';
import { checkAllowed } from '../model/rules.js';
import { recordInScope } from './adoption/in-scope.js';
import { type Placed, place } from './adoption/place.js';
import { withPreviews } from './adoption/previews.js';
import type { AdoptCall, OperationEvent } from './backend.js';
import { runCall } from './operate.js';
import { readPinnedSpec, readPlan } from './reading.js';
import { outcomeOf } from './results.js';
import { selectInstances } from './select.js';
import type { Session } from './session.js';
import type { Emit } from './stream.js';
import type { AdoptResult } from './types.js';

/** Takes over a state that something else has managed. It changes no resource. */
export async function adopt(
  session: Session,
  call: AdoptCall,
  emit: Emit<OperationEvent>,
  signal?: AbortSignal,
): Promise<AdoptResult> {
  const { store } = session;
  const { name, settings, log, placing, fromPulumi } = call;
  const run = async ({ state, upload, outside, notes }: Placed) => {
    const result = await runCall(session, { kind: 'adopt', name, state, upload, settings, log }, emit, signal);
    return { result, state, outside, notes };
  };
  // The adoption would be refused too, but only after the plan that places its state.
  const record = placing && (await recordInScope(session, name));
  if (record && !record.running && !session.requests.repeats)
    checkAllowed(record, { id: '', by: '', kind: 'adopt', input: 'given' });
  const { result, state, outside, notes } = await (placing
    ? withPreviews(session, signal, async (previews) => run(await place(previews, call, placing)))
    : run({ ...call, outside: [], notes: [] }));

  const { blob, deployment } = result.plan as PlanRef;
  const pinned = await readPinnedSpec(store, deployment);
  const { lineage, resources } = readStateHeader(state);
  const { records } = await selectInstances(store, { live: true });
  return {
    ...outcomeOf(result),
    resources,
    plan: await readPlan(store, blob),
    outside,
    notes: [
      ...adoptionNotes(pinned.snapshot.info),
      ...call.notes,
      ...notes,
      ...engineNotes(pinned, state, `run \`tempeh apply ${name} --engine terraform\``),
      ...twinsOf(session, records, name, lineage).map(twinNote),
      ...(fromPulumi ? [] : [oldOwnerWarning(pinned.snapshot.info)]),
    ],
  };
}

export function engineNotes({ spec }: PinnedSpec, state: Uint8Array, remedy: string): string[] {
  const switches = spec.engine === 'tofu' && stateOrigin(state).byTerraform;
  return switches ? [`Terraform wrote this state, and OpenTofu runs it now. To stay, ${remedy}.`] : [];
}

/** The other instances whose states may hold the same objects. Hidden ones count as one. */
export function twinsOf({ bounds }: Session, live: InstanceRecord[], name: string, lineage: string): string[] {
  const names = live
    .filter((other) => other.name !== name && other.head && lineagesOverlap(other.head.state.lineage, lineage))
    .map((twin) => (isInScope(twin.settings.labels, bounds?.visible) ? twin.name : 'an instance that you may not see'));
  return [...new Set(names)];
}

/** Splitting a copy of a state is legitimate, so one adoption warns and does not refuse. */
const twinNote = (other: string) =>
  `Warning: ${other} manages a state of the same lineage, so the two may share resources, and either could ` +
  'destroy them. Unless you have split them, run `tempeh forget` on one.';
