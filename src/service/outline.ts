import { editionOf } from '../model/edition.js';
import { unlessDamaged } from '../model/errors.js';
import type { PinnedSpec } from '../model/pinned-spec.js';
import type { InstanceRecord } from '../model/record.js';
import { each } from '../store/each.js';
import { readRecord } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { ManifestHeading, ManifestOutline, Outline, SpecOutline } from './backend.js';
import { readPinnedSpec } from './reading.js';
import { requireLive, selectVisible } from './select.js';
import type { Session } from './session.js';

export async function outline(store: Store, name: string): Promise<Outline | undefined> {
  const record = await readRecord(store, name);
  return record && outlineOf(store, record);
}

export async function outlineLive(session: Session, labels: Record<string, string>): Promise<Outline[]> {
  return each(await requireLive(session, labels), (record) => outlineOf(session.store, record));
}

export async function outlineManifest(session: Session, heading: ManifestHeading): Promise<ManifestOutline> {
  const { store } = session;
  const { name, origin, instances, takeOver } = heading;
  const { records } = await selectVisible(session);
  const byName = new Map(records.map((record) => [record.name, record]));
  const listed = instances.flatMap((instance) => byName.get(instance) ?? []);
  const id = name ?? (takeOver ? undefined : inheritedId(listed)) ?? store.digest(Buffer.from(origin));
  for (const instance of instances) byName.delete(instance);
  const orphans = [...byName.values()].filter(({ life, settings }) => life === 'live' && settings.manifest?.id === id);
  const reached = new Set(heading.upstream);
  for (const one of reached) for (const need of byName.get(one)?.settings.dependsOn ?? []) reached.add(need);
  const upstream = [...reached].flatMap((one) => byName.get(one) ?? []);
  return {
    id,
    upstream: upstream.map(({ name, life, settings }) => ({
      name,
      live: life === 'live',
      needs: settings.dependsOn ?? [],
    })),
    instances: await each(listed, (record) => outlineOf(store, record)),
    orphans: orphans.map((orphan) => orphan.name),
  };
}

/** A manifest with no name is known by the instances that it made, so that a checkout elsewhere is the same one. */
function inheritedId(listed: InstanceRecord[]): string | undefined {
  const votes = new Map<string, number>();
  for (const { settings } of listed) {
    const id = settings.manifest?.id;
    if (id) votes.set(id, (votes.get(id) ?? 0) + 1);
  }
  return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0];
}

async function outlineOf(store: Store, record: InstanceRecord): Promise<Outline> {
  const { name, life, module, settings, head, deployment } = record;
  const known = { name, life, module, settings, hasState: Boolean(head) };
  if (!deployment) return known;
  const reading = readPinnedSpec(store, deployment).then((pinned) => ({ spec: outlineSpec(pinned) }));
  return { ...known, ...(await unlessDamaged(reading, ({ message }) => ({ damage: message }))) };
}

function outlineSpec(pinned: PinnedSpec): SpecOutline {
  const { engine, layout, inputs, module } = pinned.spec;
  const { digest, include } = pinned.snapshot;
  const copy = module.kind === 'local' ? { path: module.path, digest, include } : undefined;
  return { engine, layout, edition: editionOf(pinned), inputs: Object.keys(inputs), ...(copy && { copy }) };
}
