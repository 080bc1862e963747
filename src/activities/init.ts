import { resolvePins, restorePins } from '../engine/init.js';
import { takeBaseline } from '../engine/written-files.js';
import { pinnedVersions } from '../formats/pins.js';
import type { Workspace } from './workspace.js';

/** Gives the workdir its providers and sub-modules: the pinned ones, or newly resolved ones, which it pins. */
export async function init(workspace: Workspace): Promise<void> {
  const { config, store } = workspace;
  const { context, deployment, options } = config;
  const state = await workspace.loadState(config.request.base);
  const varFiles = config.varFiles.map(({ path }) => path);
  const previous = deployment.pins ? await store.getBlob(deployment.pins) : undefined;

  if (previous && config.pinned) await restorePins(context, previous, state, varFiles);
  else {
    const pins = await resolvePins(context, { state, previous, varFiles, upgrade: options.upgrade ?? false });
    const id = await store.putBlob(pins);
    if (id !== deployment.pins) config.stored = undefined;
    deployment.pins = id;
    workspace.notes.push(...describeMoves(previous ? pinnedVersions(previous) : {}, pinnedVersions(pins)));
  }
  workspace.baseline = takeBaseline(workspace.workdir.path);
}

function describeMoves(before: Record<string, string>, after: Record<string, string>): string[] {
  return Object.entries(after)
    .filter(([name, version]) => before[name] !== version)
    .map(([name, version]) =>
      before[name] ? `The pin of ${name} changes from ${before[name]} to ${version}.` : `Pins ${name} at ${version}.`,
    );
}
