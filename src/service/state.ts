import type { OperationResult } from '../model/messages.js';
import { readResult } from '../store/operations.js';
import { seal } from '../store/sealed.js';
import type { Store } from '../store/store.js';
import { listVersions } from '../store/versions.js';
import { audited } from './audit/record.js';
import { describeStateChange, detailOf } from './audit/requests.js';
import { awaitResult, runOperation, sendUpdate, stateSignal } from './operations.js';
import { findVersion, openVersion, stateChanges } from './reading.js';
import { errorOf, outcomeOf } from './results.js';
import { requireRecord } from './select.js';
import type { Session } from './session.js';
import type { ForceOption, StateChange } from './types.js';
import { orWithdraw } from './withdrawal.js';

export async function pullState(store: Store, name: string, version: number | undefined): Promise<Uint8Array> {
  return store.getBlob((await findVersion(store, await requireRecord(store, name), version)).state.blob);
}

export async function showState(store: Store, name: string, version: number | undefined): Promise<string> {
  const record = await requireRecord(store, name);
  const found = await findVersion(store, record, version);
  const [{ state, view }, { viewState }, { formatJson }] = await Promise.all([
    openVersion(store, found, record),
    import('../formats/state/view.js'),
    import('../formats/exact-json.js'),
  ]);
  return formatJson(viewState(state, view));
}

export function checkInState(
  session: Session,
  name: string,
  state: Uint8Array | string,
  options: ForceOption,
): Promise<StateChange> {
  const request = { action: 'state push', instance: name, detail: detailOf(options.force && 'forced') };
  return audited(session, request, (id) => push(session, name, id, state, options), describeStateChange);
}

export function restoreState(
  session: Session,
  name: string,
  version: number,
  options: ForceOption,
): Promise<StateChange> {
  const request = {
    action: 'state restore',
    instance: name,
    detail: detailOf(`version ${version}`, options.force && 'forced'),
  };
  return audited(session, request, (id) => restore(session, name, id, version, options), describeStateChange);
}

async function push(
  session: Session,
  name: string,
  id: string,
  state: Uint8Array | string,
  { force }: ForceOption,
): Promise<StateChange> {
  await requireRecord(session.store, name);
  const signal = await stateSignal(session, state);
  const temporal = await session.link.temporal();
  // A signal has no reply, and would be acted on by whichever worker came, however late. So ask for one first.
  await sendUpdate(session, name, 'set', { id: `${id}.probe`, settings: {} });
  const result = await session.requests.track({ name, id }, async () => {
    const ended = session.requests.repeats && (await readResult(session.store, name, id));
    if (ended) return ended;
    const body = { ...signal, id, force, by: session.by };
    // Always, since its sender would never hear that it was refused for want of a seal.
    await seal(session.store, { instance: name, type: 'newState', body });
    const sent = temporal.signal(name, 'newState', body);
    return orWithdraw(
      session,
      { name, id },
      sent.then(() => awaitResult(session, name, id)),
    );
  });
  if (result.error) throw await errorOf(session.store, result.error);
  return changeOf(session.store, name, result);
}

async function restore(
  session: Session,
  name: string,
  id: string,
  version: number,
  { force }: ForceOption,
): Promise<StateChange> {
  const { store } = session;
  const record = await requireRecord(store, name);
  const [old, head] = [await pullState(store, name, version), await findVersion(store, record)];
  const { withSerial } = await import('../formats/state/header.js');
  const state = withSerial(old, head.state.serial + 1);
  return changeOf(store, name, await runOperation(session, name, record, { id, kind: 'restore', state, force }));
}

async function changeOf(store: Store, name: string, result: OperationResult): Promise<StateChange> {
  const { changed, stateVersion } = result;
  const versions = changed && stateVersion ? await listVersions(store, name, Math.max(stateVersion - 2, 0)) : [];
  for await (const { stored, diff } of stateChanges(store, versions))
    if (stored.version === stateVersion) return { ...outcomeOf(result), added: diff.added, removed: diff.removed };
  return { ...outcomeOf(result), added: [], removed: [] };
}
