import { secretInputs, showInputs } from '../formats/shown-inputs.js';
import { allSecretsInState } from '../formats/state/view.js';
import { MASKED } from '../model/changes.js';
import { type Difference, specDifferences } from '../model/differences.js';
import { unlessDamaged } from '../model/errors.js';
import { holdsMasked, type ShownValue } from '../model/inventory.js';
import type { PinnedSpec } from '../model/pinned-spec.js';
import { Secrets } from '../model/secrets.js';
import type { BlobId } from '../model/spec.js';
import { each, STATES_AT_ONCE } from '../store/each.js';
import type { Store } from '../store/store.js';
import { listVersions } from '../store/versions.js';
import { pinnedDifferences } from './pinned-differences.js';
import { readPinnedSpec, secretsOfUnfinished, stateChanges } from './reading.js';
import { requireRecord } from './select.js';
import type { HistoryEntry, SpecChange } from './types.js';

/** What any version knows to be secret is masked in all, since an input may be declared so only later. */
interface Secrecy {
  secrets: Secrets;
  inputs: Set<string>;
}

/** Every version, with what it changed in the state and in the spec. */
export async function readHistory(store: Store, name: string): Promise<HistoryEntry[]> {
  const record = await requireRecord(store, name);
  const secrecy: Secrecy = { secrets: new Secrets(), inputs: new Set() };
  const learn = (pinned: PinnedSpec | undefined) => {
    secrecy.secrets.add(pinned?.secrets ?? []);
    for (const input of pinned ? secretInputs(pinned) : []) secrecy.inputs.add(input);
  };
  // These only add to what the versions say, so history stays readable without them.
  learn(record.deployment ? await unlessDamaged(readPinnedSpec(store, record.deployment)) : undefined);
  secrecy.secrets.add((await unlessDamaged(secretsOfUnfinished(store, record))) ?? []);

  const versions = await listVersions(store, name);
  const entries: HistoryEntry[] = [];
  for await (const { stored, pinned, state, diff } of stateChanges(store, versions)) {
    const {
      version,
      at,
      by,
      why,
      operation: operationId,
      planId = null,
      stateChanged,
      inputsChanged,
      forced,
      partial,
    } = stored;
    learn(pinned);
    secrecy.secrets.add(allSecretsInState(state, pinned?.sensitive));
    entries.push({
      ...{ version, serial: stored.state.serial, at, by, why, operationId, planId },
      ...{ stateChanged, inputsChanged, forced, partial },
      ...diff,
      spec: [],
    });
  }
  const withSpec = async ([index, entry]: [number, HistoryEntry]) => {
    const [before, after] = [versions[index - 1]?.deployment, versions[index]?.deployment];
    return after ? { ...entry, spec: await specChanges(store, before, after, secrecy) } : entry;
  };
  return each(entries.entries(), withSpec, STATES_AT_ONCE);
}

async function specChanges(store: Store, beforeId: BlobId | undefined, afterId: BlobId, secrecy: Secrecy) {
  if (beforeId === afterId) return [];
  const [before, after, withPins] = await Promise.all([
    beforeId === undefined ? undefined : readPinnedSpec(store, beforeId),
    readPinnedSpec(store, afterId),
    unlessDamaged(pinnedDifferences(store, beforeId, afterId)),
  ]);
  const inSpec = specDifferences(before?.spec ?? { module: after.spec.module }, after.spec);
  const differences: Difference[] = before && withPins ? withPins : [...(withPins ?? []), ...inSpec];
  const show = async (pinned: PinnedSpec | undefined) =>
    new Map(pinned && Object.entries(await showInputs(pinned, secrecy.secrets, [...secrecy.inputs])));
  const [was, is] = await Promise.all([show(before), show(after)]);
  return differences.flatMap(({ kind, name, before, after }): SpecChange | [] => {
    if (name !== undefined && (kind === 'input' || kind === 'secret'))
      return inputChange(name, was.get(name), is.get(name));
    return { kind, ...(name && { name }), ...(before && { before }), ...(after && { after }) };
  });
}

/** An input that differs as it was given. Each side is absent where the module did not get it. */
function inputChange(name: string, before: ShownValue | undefined, after: ShownValue | undefined): SpecChange | [] {
  const looksSame = JSON.stringify(before) === JSON.stringify(after);
  if (before !== undefined && after !== undefined) {
    if ([before, after].includes(MASKED) || (looksSame && holdsMasked(after))) return { kind: 'secret', name };
  }
  if (looksSame) return [];
  return { kind: 'input', name, ...(before !== undefined && { before }), ...(after !== undefined && { after }) };
}
