import { readStateHeader } from '../formats/state/header.js';
import { stateOrigin } from '../formats/state/origin.js';
import { adoptionNotes, oldOwnerWarning } from '../model/adoption.js';
import type { PlanRef } from '../model/record.js';
import type { Store } from '../store/store.js';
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
  const { name, state, upload, settings, log, fromPulumi } = call;
  const result = await runCall(session, { kind: 'adopt', name, state, upload, settings, log }, emit, signal);

  const notes = [...call.notes];
  const { blob, deployment } = result.plan as PlanRef;
  const { spec, snapshot } = await readPinnedSpec(store, deployment);
  if (spec.engine === 'tofu' && stateOrigin(state).byTerraform) {
    notes.push(
      `Terraform wrote this state, and OpenTofu runs it now. To stay, run \`tempeh apply ${name} --engine terraform\`.`,
    );
  }
  return {
    ...outcomeOf(result),
    resources: readStateHeader(state).resources,
    plan: await readPlan(store, blob),
    notes: [
      ...adoptionNotes(snapshot.info),
      ...notes,
      ...(await twinNotes(store, name, state)),
      ...(fromPulumi ? [] : [oldOwnerWarning(snapshot.info)]),
    ],
  };
}

/** Splitting a copy of a state is legitimate, so this warns and does not refuse. */
async function twinNotes(store: Store, name: string, state: Uint8Array): Promise<string[]> {
  const { lineage } = readStateHeader(state);
  return (await selectInstances(store, { live: true })).records
    .filter((other) => other.name !== name && other.head?.state.lineage === lineage)
    .map(
      (other) =>
        `Warning: ${other.name} manages a state of the same lineage, so the two may share resources, and either could ` +
        `destroy them. Unless you have split them, run \`tempeh forget\` on one.`,
    );
}
