import { describeOrigin, type Origin, type PlanRef, type StateVersion } from '../model/record.js';
import { specStored } from '../model/transitions.js';
import type { Offered } from './mailbox.js';
import type { Operation } from './operation.js';
import { store } from './proxies.js';

type Provenance = Partial<Pick<StateVersion, 'deployment' | 'files' | 'workdir' | 'partial'>> & { plan?: PlanRef };

/** Records the state that an accepted `newState` carried, unless neither it nor the inputs differ from the last. */
export async function commit(
  op: Operation,
  offer: Offered,
  origin: Origin,
  provenance: Provenance = {},
): Promise<void> {
  const { instance } = op;
  const { head } = instance.record;
  const deployment = provenance.deployment ?? instance.record.deployment;
  const stateChanged = offer.state !== null && offer.state.digest !== head?.state.digest;
  const inputsChanged =
    deployment !== head?.deployment &&
    (!deployment || !head?.deployment || (await store.inputsDiffer([head.deployment, deployment])));

  // An adopted state owes nothing to the workdir of an earlier life.
  const last = origin.cause === 'adopt' ? undefined : head;
  if (offer.state && (stateChanged || inputsChanged)) {
    const version = {
      state: offer.state,
      deployment,
      files: provenance.files ?? last?.files,
      workdir: provenance.workdir ?? last?.workdir,
      operation: op.id,
      planId: provenance.plan?.id,
      by: op.request.by,
      why: describeOrigin(origin),
      origin,
      stateChanged,
      inputsChanged,
      forced: op.forced,
      partial: provenance.partial ?? false,
    };
    await instance.addVersion(version, provenance.plan?.blob);
  }
  instance.change(specStored(deployment));
  op.committed(offer.state, instance.record.head !== head);
  op.mailbox.accept(offer, stateChanged || inputsChanged);
  // A check-in that stood in for an overdue answer has no operation of its own to report to its sender.
  if (offer.operation === undefined && offer.id !== op.id) {
    const stateVersion = instance.record.head?.version;
    await instance.save(undefined, {
      id: offer.id,
      kind: 'push',
      asked: { by: offer.by },
      outcome: 'succeeded',
      changed: op.changed,
      stateVersion,
    });
  }
}
