import { ENV_FILE, engineSettings } from '../formats/root/standalone.js';
import { placeNotes } from '../model/adoption.js';
import { invalid } from '../model/errors.js';
import type { PinnedSpec } from '../model/pinned-spec.js';
import type { InstanceRecord } from '../model/record.js';
import type { Store } from '../store/store.js';
import type { ExportedInstance } from './backend.js';
import { findVersion, readPinnedSpec } from './reading.js';
import { requireRecord } from './select.js';

export async function exportInstance(store: Store, name: string): Promise<ExportedInstance> {
  const record = await requireRecord(store, name);
  const head = await findVersion(store, record);
  const id = record.deployment ?? head.deployment;
  if (!id) throw invalid(`${name} has a state but no stored spec. Get it with \`tempeh state pull ${name}\`.`);
  const pinned = await readPinnedSpec(store, id);
  const [module, pins, state, written] = await Promise.all([
    store.getBlob(pinned.snapshot.archive),
    store.getBlob(pinned.pins),
    store.getBlob(head.state.blob),
    head.files ? store.getBlob(head.files) : undefined,
  ]);
  return { pinned, module, written, pins, state, stateVersion: head.version, notes: notesOn(record, pinned) };
}

function notesOn(
  { name, running, interruption, failure, drift }: InstanceRecord,
  { spec, snapshot, call }: PinnedSpec,
) {
  const settings = Object.keys(engineSettings(spec.env));
  return [
    spec.layout === 'wrapped' && `Addresses there begin with module.${call}.`,
    settings.length > 0 && `The engine also needs ${settings.join(', ')}. Set them with \`. ./${ENV_FILE}\`.`,
    snapshot.info.backend &&
      spec.layout === 'root' &&
      "An override file keeps the state in that folder, and away from the module's own backend.",
    snapshot.info.hasEncryption && "The module's state encryption is turned off there.",
    running?.supervised && `${name} is being changed just now, so this state is about to be out of date.`,
    (interruption || failure) && `The last run of ${name} did not finish, so a plan there may show what is left.`,
    drift && `${name} has drifted, so a plan there may show changes.`,
    ...placeNotes({ ...snapshot.info, usesWorkspace: false }),
  ].filter((note) => typeof note === 'string');
}
