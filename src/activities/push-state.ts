import { unpackArchive, writeEntries } from '../formats/archive.js';
import type { StateRef } from '../model/succession.js';
import type { Workspace } from './workspace.js';

/** Readies the state that the engine will be served, and puts back the files that the module wrote beside it. */
export async function pushState(workspace: Workspace, state: StateRef | null): Promise<void> {
  const { config, store, baseline, workdir } = workspace;
  await workspace.loadState(state);
  if (!config.files) return;
  const written = unpackArchive(await store.getBlob(config.files));
  // Where the module once overwrote a file of its own, a newer copy of the module wins.
  const entries = config.pinned ? written : written.filter(({ path }) => !Object.hasOwn(baseline, path));
  await writeEntries(entries, workdir.path);
}
