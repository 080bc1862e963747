import type { DiagnosticView } from '../formats/failure.js';
import { approvalsOf } from '../model/approvals.js';
import type { PlanView } from '../model/changes.js';
import { invalid, unlessDamaged } from '../model/errors.js';
import { firstFew } from '../model/lists.js';
import { quoted } from '../model/names.js';
import { addressingOf, type PinnedSpec, type SavedPlan } from '../model/pinned-spec.js';
import type { InstanceRecord, PlanRef, StateVersion } from '../model/record.js';
import { secretOrigin } from '../model/secret-origin.js';
import { Secrets } from '../model/secrets.js';
import type { BlobId } from '../model/spec.js';
import { readChecks } from '../store/checks.js';
import { STATES_AT_ONCE } from '../store/each.js';
import type { Store } from '../store/store.js';
import { readVersion } from '../store/versions.js';
import { requireRecord } from './select.js';
import type { OutputQuery, Plan, StoredOutput } from './types.js';

// Reading needs only the store, so all of this works while Temporal is down.

const OUTPUTS_NAMED = 40;

export const readPinnedSpec = (store: Store, id: BlobId): Promise<PinnedSpec> => store.getJsonBlob<PinnedSpec>(id);

export async function readPlan(store: Store, blob: BlobId): Promise<Plan> {
  const { view, file, destroy, options, notes, warnings = [] } = await store.getJsonBlob<SavedPlan>(blob);
  const { changed, changes, outputs, actions = [], actionArguments, text } = await store.getJsonBlob<PlanView>(view);
  const partial = Boolean(options.targets?.length);
  const planId = file ? blob.slice(0, 12) : null;
  const given = actionArguments && { actionArguments };
  return { planId, changed, changes, outputs, actions, ...given, destroy, partial, notes, warnings, text };
}

export async function pendingPlan(store: Store, name: string): Promise<Plan | null> {
  const record = await requireRecord(store, name);
  const approvals = approvalsOf(record, record.pending);
  return record.pending ? { ...(await readPlan(store, record.pending.blob)), ...(approvals && { approvals }) } : null;
}

/** A state version by its number, or the latest. */
export async function findVersion(
  store: Store,
  { name, head }: InstanceRecord,
  number?: number,
): Promise<StateVersion> {
  if (!head) throw invalid(`${name} has no state yet. Apply it first.`);
  if (number === undefined) return head;
  const version = Number.isInteger(number) && number > 0 ? await readVersion(store, name, number) : undefined;
  if (!version)
    throw invalid(
      `${name} has no state version ${number}. Its versions are 1 to ${head.version}: see \`tempeh history ${name}\`.`,
    );
  return version;
}

/**
 * A version's state, with what it takes to show it: its addressing and every secret known to be in it. With the
 * instance's `record`, those of an unfinished apply count too.
 */
export async function openVersion(store: Store, version: StateVersion, record?: InstanceRecord) {
  const [state, pinned, unfinished, { secretsInState }] = await Promise.all([
    store.getBlob(version.state.blob),
    version.deployment ? readPinnedSpec(store, version.deployment) : undefined,
    record && unlessDamaged(secretsOfUnfinished(store, record)),
    import('../formats/state/secrets.js'),
  ]);
  const secrets = new Secrets([...(pinned?.secrets ?? []), ...(unfinished ?? []), ...secretsInState(state)]);
  const view: Omit<DiagnosticView, 'moduleDir'> = {
    ...(pinned && { ...addressingOf(pinned), originOf: (secret) => secretOrigin(pinned, secret) }),
    secrets,
  };
  return { state, pinned, view: { ...view, sensitive: pinned?.sensitive ?? {} } };
}

export function unfinishedPlan({
  running,
  interruption,
  lastPlan,
  failure,
  head,
}: InstanceRecord): PlanRef | undefined {
  return running?.supervised?.plan ?? interruption?.plan ?? (failure || head?.partial ? lastPlan : undefined);
}

/** Only its plan knows of the sensitive attributes that an unfinished apply has yet to write. */
export async function secretsOfUnfinished(store: Store, record: InstanceRecord): Promise<string[]> {
  const plan = unfinishedPlan(record);
  return plan ? (await store.getJsonBlob<SavedPlan>(plan.blob)).secrets : [];
}

/** Until an apply or a refresh has put them in the record, the state says what its last writer found. */
export async function failingChecksOf(store: Store, { failingChecks, life, head }: InstanceRecord) {
  if (failingChecks !== undefined || life !== 'live' || !head) return readChecks(store, failingChecks);
  const [{ state, view }, { failingInState, showChecks }] = await Promise.all([
    openVersion(store, head),
    import('../formats/checks.js'),
  ]);
  return showChecks(failingInState(state), { ...view, moduleDir: '' });
}

export async function readOutputs(
  store: Store,
  name: string,
  { key, ...query }: OutputQuery,
): Promise<Record<string, StoredOutput>> {
  const all = await readAllOutputs(store, name, query);
  if (key === undefined) return all;
  const keys = Object.keys(all);
  if (keys.includes(key)) return { [key]: all[key] as StoredOutput };
  const known = keys.length > 0 ? `Its outputs are ${firstFew(keys, OUTPUTS_NAMED)}.` : 'It has none.';
  throw invalid(`${name} has no output ${quoted(key)}. ${known}`);
}

async function readAllOutputs(
  store: Store,
  name: string,
  { version: number, showSecrets }: OutputQuery,
): Promise<Record<string, StoredOutput>> {
  const record = await requireRecord(store, name);
  const version = number ? await readVersion(store, name, number) : record.head;
  if (!version) return {};
  const [{ state, view }, format] = await Promise.all([
    openVersion(store, version, record),
    import('../formats/state/outputs.js'),
  ]);
  const shown = Object.entries(format.readOutputs(state, view)).map(([key, { json, type, ...secrecy }]) => [
    key,
    secrecy.sensitive && !showSecrets ? secrecy : { json, ...(type !== undefined && { type }), ...secrecy },
  ]);
  return Object.fromEntries(shown);
}

/** Each of a run of versions, with how its state differs from the one before. The first is compared with none. */
export async function* stateChanges(store: Store, versions: StateVersion[]) {
  const { diffStates } = await import('../formats/state/diff.js');
  let before: { state: Uint8Array; secrets: string[] } | undefined;
  for await (const { stored, pinned, state, view } of openInOrder(store, versions)) {
    const secrets = view.secrets.values();
    // The key in a removed address may be a secret that only the version before knew.
    view.secrets.add(before?.secrets ?? []);
    yield { stored, pinned, state, diff: diffStates(before?.state, state, view) };
    before = { state, secrets };
  }
}

/** Reads a few versions ahead, since a remote store is slow to answer. */
async function* openInOrder(store: Store, versions: StateVersion[]) {
  for (let first = 0; first < versions.length; first += STATES_AT_ONCE) {
    const some = versions.slice(first, first + STATES_AT_ONCE);
    yield* await Promise.all(some.map(async (stored) => ({ stored, ...(await openVersion(store, stored)) })));
  }
}
