import { Context } from '@temporalio/activity';
import { workflowIdOf } from '../model/names.js';
import type { ArgsOf, InstanceSignals } from '../model/protocol.js';
import type { StateRef } from '../model/succession.js';
import { answerOf } from '../store/sealed.js';
import type { Store } from '../store/store.js';
import type { ChainId, JournalSource, Pulled, Sent } from './contracts.js';
import { readJournalOutcome } from './journal-outcome.js';
import type { Prepared } from './stages.js';
import { storeState } from './store-state.js';

/** Stores the workdir's state, and sends it to the workflow as `newState`. */
export async function pullFromWorkdir({ workspace: { store, id }, state, stateRef, files }: Prepared): Promise<Sent> {
  return { ...(await sendNewState(store, id, stateRef ?? (state ? await storeState(store, state) : null))), files };
}

/** The same for the state that a journal reached. It needs only the store, so any worker can do it. */
export async function pullFromJournal(store: Store, id: ChainId, source: JournalSource): Promise<Pulled> {
  const { state, ...pulled } = await readJournalOutcome(store, id, source);
  return state === undefined ? pulled : { ...(await sendNewState(store, id, state)), ...pulled };
}

export async function sendNewState(store: Store, id: ChainId, state: StateRef | null): Promise<Sent> {
  // The same on a retry, so that the workflow takes it for the same signal.
  const nonce = store.digest(Buffer.from(id.chain)).slice(0, 16);
  const payload = answerOf(store, id.instance, id.operation, nonce, state) satisfies ArgsOf<
    InstanceSignals,
    'newState'
  >[0];
  await Context.current().client.workflow.getHandle(workflowIdOf(id.instance)).signal('newState', payload);
  return { signal: payload.id };
}
