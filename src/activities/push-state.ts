import { unpackArchive, writeEntries } from '../formats/archive.js';
import { rehome } from '../formats/root/working-directory.js';
import type { StateRef } from '../model/succession.js';
import type { Prepared } from './stages.js';

/** Readies the state that the engine will be served, and puts back the files that the module wrote beside it. */
export async function pushState(prepared: Prepared, stateRef: StateRef | null): Promise<Prepared> {
  const { workspace, files, unchanged, baseline } = prepared;
  const state = stateRef?.blob === prepared.stateRef?.blob ? prepared.state : await workspace.loadState(stateRef);
  if (files) {
    const written = rehome(unpackArchive(await workspace.store.getBlob(files)), prepared.root);
    // Where the module once overwrote a file of its own, a newer copy of the module wins.
    const entries = unchanged ? written : written.filter(({ path }) => !Object.hasOwn(baseline, path));
    await writeEntries(entries, workspace.workdir.path);
  }
  return { ...prepared, state, stateRef };
}
