import { invalid, TempehError } from '../../model/errors.js';
import type { InstanceSettings, SettingsChange } from '../../model/instance-settings.js';
import { unknownInstance } from '../../model/rules.js';
import type { Store } from '../../store/store.js';
import { readPinnedSpec } from '../reading.js';
import type { Session } from '../session.js';
import { recordInScope } from './in-scope.js';
import type { Candidate } from './previews.js';

/** The stored instance that a state is to come from. Only a dry run may read one that could still change it. */
export async function readDonor(session: Session, name: string, dryRun: boolean) {
  const { store } = session;
  const record = await recordInScope(session, name);
  if (!record) throw unknownInstance(name);
  const { life, head, deployment, settings } = record;
  if (!head || !deployment || life === 'destroyed') throw invalid(`${name} manages no resources to take over.`);
  if (life !== 'forgotten' && !dryRun) {
    throw new TempehError(
      'refused',
      `${name} still manages its resources, and two instances must not. Run \`tempeh forget ${name}\` first, which keeps them.`,
    );
  }
  const [state, pinned] = await Promise.all([store.getBlob(head.state.blob), readPinnedSpec(store, deployment)]);
  return { name, state, pinned, settings, files: head.files };
}

export type Donor = Awaited<ReturnType<typeof readDonor>>;

/** Adds what an instance has beside its state: its pins, the files that it wrote, and settings that the row leaves out. */
export async function inherit(store: Store, candidate: Candidate, donor: Donor): Promise<Candidate> {
  const { input, files } = candidate.upload;
  const { spec, pins } = donor.pinned;
  // In the other layout the module would look for them elsewhere.
  const written = (input.spec?.layout ?? 'wrapped') === spec.layout ? donor.files : undefined;
  return {
    ...candidate,
    settings: inheritSettings(donor.settings, candidate.settings ?? {}),
    upload: {
      input: {
        ...input,
        spec: { ...(input.spec?.engine === spec.engine && { engineVersion: spec.engineVersion }), ...input.spec },
        adopted: { pins: 'pins', files: written && 'written' },
      },
      files: { ...files, pins: await store.getBlob(pins), ...(written && { written: await store.getBlob(written) }) },
    },
  };
}

/** The donor's plan pool binds the row, which could otherwise have its own code planned in the donor's other pool. */
function inheritSettings({ labels, manifest, expiry: _, ...rest }: InstanceSettings, row: SettingsChange) {
  const byHand = Object.entries(labels).filter(([key]) => !manifest?.labels.includes(key));
  const given = Object.entries(row).filter(([, value]) => value !== undefined);
  const planPool = rest.planPool ?? row.planPool;
  return { ...rest, ...Object.fromEntries(given), planPool, labels: { ...Object.fromEntries(byHand), ...row.labels } };
}
