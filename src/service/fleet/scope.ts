import { type Difference, isCredential, isSecretValue, specDifferences } from '../../model/differences.js';
import { invalid, TempehError } from '../../model/errors.js';
import { linksOf } from '../../model/fleet/links.js';
import { narrow } from '../../model/fleet/order.js';
import { settingDifferences } from '../../model/fleet/row-differences.js';
import type { Step } from '../../model/fleet/run.js';
import { type OperationInput, resolveSpec } from '../../model/pinned-spec.js';
import type { InstanceRecord } from '../../model/record.js';
import type { Spec } from '../../model/spec.js';
import { each } from '../../store/each.js';
import { readRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { readPinnedSpec } from '../reading.js';
import { selectInstances } from '../select.js';
import { OutputReader } from './outputs.js';

/** For more than these, one listing of all records is cheaper than a listing for each. */
const FEW_ROWS = 100;

/** A step whose input has yet to be stored. */
export type Candidate = Omit<Step, 'input'> & { input: OperationInput };

/** How a row stands to its instance. An `unfinished` one is the same, but its last apply fell short or a plan waits. */
export type RowStanding = 'differs' | 'new-secret' | 'unfinished' | 'same';

export interface Scope {
  /** Leave out the rows that are the same as their instances. */
  changed?: boolean | undefined;
  /**
   * The instances that a review has planned, and whether it changes each. Only these are taken, and any other row that
   * differs, to be refused.
   */
  reviewed?: Map<string, boolean> | undefined;
}

/** The rows that an `up` takes, in their order. Each says whether it is the same as its instance. */
export async function scopeRows(store: Store, rows: Candidate[], { changed, reviewed }: Scope): Promise<Candidate[]> {
  const all = rows.length > FEW_ROWS ? (await selectInstances(store)).records : [];
  const read = new Map(all.map((record) => [record.name, record]));
  const recordOf = async (name: string) => read.get(name) ?? readRecord(store, name);
  const outputs = new OutputReader(store, recordOf);
  const standings = await each(rows, (row) =>
    recordOf(row.name)
      .then((record) => standingOf(store, outputs, row, record))
      // The run reports the fault at this row's turn.
      .catch((error): RowStanding => {
        if (error instanceof TempehError && ['damaged', 'invalid-input'].includes(error.code)) return 'differs';
        throw error;
      }),
  );
  const [taken, mayChange] = [new Set<string>(), new Set<string>()];
  const marked = rows.map((row, index): Candidate => {
    const { name } = row;
    const standing = standings[index];
    const wanted = reviewed ? reviewed.has(name) || standing === 'differs' : !changed || standing !== 'same';
    const links = linksOf(row.templates).map(({ instance }) => instance);
    if (!wanted && !links.some((link) => taken.has(link))) return row;
    if (wanted && row.lacks && (reviewed?.has(name) ?? true)) throw invalid(row.lacks);
    taken.add(name);
    const movesPins = row.input.options?.upgrade || reviewed?.get(name);
    if (standing !== 'same' || movesPins || links.some((link) => mayChange.has(link))) mayChange.add(name);
    return { ...row, ...(!mayChange.has(name) && { same: true }), ...(!wanted && { onlyIfMoved: true }) };
  });
  return narrow(marked, ({ name }) => taken.has(name));
}

export async function standingOf(
  store: Store,
  outputs: OutputReader,
  row: Pick<Candidate, 'name' | 'input' | 'templates' | 'secrets' | 'settings'>,
  record: InstanceRecord | undefined,
): Promise<RowStanding> {
  if (record?.life !== 'live' || !record.deployment) return 'differs';
  const { settings, failure, interruption, pending, running, head } = record;
  if (settingDifferences(settings, row.settings).length > 0 || settings.manifest?.id !== row.settings?.manifest?.id)
    return 'differs';
  const differences = await fromStored(outputs, row, (await readPinnedSpec(store, record.deployment)).spec);
  if (!differences.every(isSecretValue)) return 'differs';
  if (failure || interruption || pending || running?.supervised || (head?.partial && head.inputsChanged))
    return 'unfinished';
  return differences.length > 0 ? 'new-secret' : 'same';
}

/** How a row differs from a stored spec, with its upstreams' outputs as they are now. */
async function fromStored(
  outputs: OutputReader,
  row: Parameters<typeof standingOf>[2],
  stored: Spec,
): Promise<Difference[]> {
  const { name, input, templates = {}, secrets = {} } = row;
  // A secret that is not at hand is taken to be as it was.
  const kept = Object.entries(stored.inputs).filter(([key, one]) => Object.hasOwn(secrets, key) && isCredential(one));
  const inputs = { ...Object.fromEntries(kept), ...input.spec?.inputs };
  const absent = Object.keys(secrets).filter((key) => !Object.hasOwn(inputs, key));
  Object.assign(inputs, await outputs.fill(templates));
  return [
    ...specDifferences(stored, resolveSpec(name, stored, { ...input.spec, inputs }, true)),
    ...absent.map((key): Difference => ({ kind: 'input', name: key })),
  ];
}
