import { Context } from '@temporalio/activity';
import { sameState } from '../formats/state/diff.js';
import { Mask } from '../formats/state/mask.js';
import { toUser } from '../model/address.js';
import type { PlannedStep } from '../model/changes.js';
import { addressingOf, type Deployment, type SavedPlan } from '../model/deployment.js';
import { type DoubtReport, needsDecision } from '../model/doubt.js';
import { type Ending, withAside } from '../model/journal.js';
import type { StateSignal } from '../model/messages.js';
import { workflowIdOf } from '../model/names.js';
import { listing } from '../model/record.js';
import { Secrets } from '../model/secrets.js';
import type { StateRef } from '../model/succession.js';
import { Journal } from '../store/journal.js';
import { LogWriter } from '../store/operations.js';
import type { Store } from '../store/store.js';
import { above, replayJournal } from '../supervisor/outcome.js';
import type { ChainId, JournalSource, Pulled, Sent } from './contracts.js';
import { sealState } from './seal-state.js';
import type { Workspace } from './workspace.js';

/** Seals the workdir's state, and sends it to the workflow as `newState`. */
export async function pullFromWorkdir({ store, id, state, stateRef }: Workspace): Promise<Sent> {
  return sendNewState(store, id, stateRef ?? (state ? await sealState(store, state) : null));
}

/** The same for the state that a journal reached. It needs only the store, so any worker can do it. */
export async function pullFromJournal(store: Store, id: ChainId, source: JournalSource): Promise<Pulled> {
  const journal = new Journal(store, id.instance, source.journal);
  const plan = await store.getJsonBlob<SavedPlan>(source.plan);
  const [written, aside, stop, steps, base] = await Promise.all([
    journal.readAll(),
    journal.readAside(),
    journal.requestedStop(),
    store.getJsonBlob<PlannedStep[]>(plan.steps),
    plan.base ? store.getBlob(plan.base.blob) : undefined,
  ]);
  const records = withAside(written, aside);
  const reached = replayJournal({ base, steps, records, destroyProvisioners: plan.destroyProvisioners });

  const ending = records.at(-1)?.ending;
  const end = endOf(ending, reached.inDoubt.length);
  const addressing = end === 'crashed' ? addressingOf(await store.getJsonBlob<Deployment>(plan.deployment)) : {};
  const report: DoubtReport = {
    inDoubt: reached.inDoubt.map((doubt) => ({ ...doubt, address: toUser(doubt.address, addressing) })),
    finished: end === 'crashed' ? reached.finished.map((address) => toUser(address, addressing)) : [],
  };
  // These reach Temporal's history and the webhook, and a key may be a secret.
  const mask = new Mask({ ...addressing, secrets: new Secrets(plan.secrets) });
  const addresses = [...new Set(reached.inDoubt.map(({ address }) => mask.address(address)))];
  const cause = causeOf(written.at(-1)?.ending);
  if (end === 'crashed' && (records !== written || !source.aside)) {
    const log = new LogWriter(store, id.instance, id.operation);
    const what = source.aside
      ? 'The supervisor that was cut off has since told what it knew'
      : `The run was cut off: ${cause}`;
    log.say(`${what}. In doubt: ${addresses.join(', ') || 'nothing'}.`);
    await log.flush();
  }

  const state = reached.state ? await sealFollowing(store, reached.state, source.base) : source.base;
  const doubt = listing(await store.putJsonBlob(report), addresses);
  return {
    ...(await sendNewState(store, id, state)),
    end,
    cause,
    doubt,
    needsDecision: report.inDoubt.some(needsDecision),
    stopRequested: stop !== undefined,
    failure: ending?.failure,
    files: ending?.files ?? plan.files,
    workdir: plan.workdir,
  };
}

/** An earlier reading of the same journal may already be committed, under the serial that this one has. */
async function sealFollowing(store: Store, state: Uint8Array, base: StateRef | null): Promise<StateRef> {
  if (base?.blob === store.digest(state)) return base;
  const following = base ? above(state, base.serial) : state;
  if (base && following !== state && sameState(state, await store.getBlob(base.blob))) return base;
  return sealState(store, following);
}

function endOf(ending: Ending | undefined, inDoubt: number): Pulled['end'] {
  if (!ending || ending.killed || inDoubt > 0) return 'crashed';
  if (!ending.failure) return 'succeeded';
  if (ending.stopped === 'store' || ending.stopped === 'signal') return 'crashed';
  return ending.stopped ? 'cancelled' : 'failed';
}

function causeOf(ending: Ending | undefined): string {
  if (!ending) return 'its supervisor or its host was lost';
  if (ending.stopped === 'store') return 'its supervisor could not write to the store';
  if (ending.stopped === 'signal') return 'a signal told its supervisor or its engine to stop';
  return ending.killed ? 'its engine was killed' : 'a provider died before it answered';
}

export async function sendNewState(store: Store, id: ChainId, state: StateRef | null): Promise<Sent> {
  // The same on a retry, so that the workflow takes it for the same signal.
  const signal = store.digest(Buffer.from(`${id.operation} ${id.chain} ${state?.digest}`));
  const payload: StateSignal = { id: signal, operation: id.operation, ...(state ? { state } : { empty: true }) };
  await Context.current().client.workflow.getHandle(workflowIdOf(id.instance)).signal('newState', payload);
  return { signal };
}
