import { unpackArchive } from '../formats/archive.js';
import { displayModule } from '../formats/module/source.js';
import { pinnedVersions, unpackPins } from '../formats/pins.js';
import { type Difference, differingKeys, digestOf, sameCopy, specDifferences } from '../model/differences.js';
import { editionOf } from '../model/edition.js';
import type { PinnedSpec } from '../model/pinned-spec.js';
import type { BlobId, Snapshot } from '../model/spec.js';
import type { Store } from '../store/store.js';
import { readPinnedSpec } from './reading.js';

/** How one stored spec differs from another, pins included. With no `before`, it says what `after` runs. */
export async function pinnedDifferences(store: Store, beforeId: BlobId | undefined, afterId: BlobId) {
  if (beforeId === afterId) return [];
  const [before, after] = await Promise.all([
    beforeId === undefined ? undefined : readPinnedSpec(store, beforeId),
    readPinnedSpec(store, afterId),
  ]);
  const inSpec = before ? specDifferences(before.spec, after.spec) : [];
  const newModule =
    !before || !sameCopy(before.snapshot, after.snapshot) || inSpec.some(({ kind }) => kind === 'module');
  const inPins = before?.pins === after.pins ? [] : await pinDifferences(store, before?.pins, after.pins);
  return [
    ...(newModule ? moduleDifferences(before, after) : []),
    ...inSpec.filter(({ kind }) => kind !== 'module'),
    ...(before && editionOf(before) !== editionOf(after) ? [{ kind: 'edition' as const }] : []),
    // A new module has its own sub-modules and checksums.
    ...inPins.filter(({ kind }) => !newModule || kind === 'version'),
  ] satisfies Difference[];
}

/** The paths that only one of two module copies has, or that differ in them. */
export async function differingFiles(store: Store, before: Snapshot, after: Snapshot): Promise<string[]> {
  const read = async ({ archive }: Snapshot) =>
    Object.fromEntries(
      unpackArchive(await store.getBlob(archive)).map(({ path, mode, content, link }) => [
        path,
        [mode & 0o100, content && store.digest(content), link],
      ]),
    );
  return differingKeys(...(await Promise.all([read(before), read(after)])));
}

function moduleDifferences(before: PinnedSpec | undefined, after: PinnedSpec): Difference[] {
  const identify = (pinned: PinnedSpec) =>
    `${pinned.spec.module.kind === 'remote' ? `${displayModule(pinned)} ` : ''}${digestOf(pinned.snapshot)}`;
  const commitOf = ({ snapshot: { commit } }: PinnedSpec) =>
    commit && commit.id.slice(0, 12) + (commit.dirty ? ' with uncommitted changes' : '');
  const commits = { before: before && commitOf(before), after: commitOf(after) };
  return [
    { kind: 'module', before: before && identify(before), after: identify(after) },
    ...(commits.after ? [{ kind: 'commit' as const, ...commits }] : []),
  ];
}

async function pinDifferences(store: Store, beforeId: BlobId | undefined, afterId: BlobId): Promise<Difference[]> {
  const read = async (id: BlobId | undefined) => {
    const pins = id && (await store.getBlob(id));
    const files = pins
      ? unpackPins(pins).modules.map(({ path, content }) => [path, content && store.digest(content)])
      : [];
    return { versions: pins ? pinnedVersions(pins) : {}, files: Object.fromEntries(files) };
  };
  const [before, after] = await Promise.all([read(beforeId), read(afterId)]);
  const found = differingKeys(before.versions, after.versions).map(
    (name): Difference => ({ kind: 'version', name, before: before.versions[name], after: after.versions[name] }),
  );
  if (differingKeys(before.files, after.files).length > 0 && !found.some(({ name }) => name?.startsWith('module ')))
    found.push({ kind: 'sub-modules' });
  return found.length > 0 ? found : [{ kind: 'pins' }];
}
