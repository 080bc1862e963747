import { resolvePins, restorePins } from '../engine/init.js';
import { takeBaseline } from '../engine/written-files.js';
import { countCalls, pinnedVersions } from '../formats/pins.js';
import type { Configured, Prepared } from './stages.js';

/** Gives the workdir its providers and sub-modules: the pinned ones, or newly resolved ones, which it pins. */
export async function init(configured: Configured): Promise<Prepared> {
  const { workspace, context, pinned, options, request, replacedPins } = configured;
  const { store, workdir } = workspace;
  const state = await workspace.loadState(request.base);
  const varFiles = configured.varFiles.map(({ path }) => path);
  const previous = pinned.pins ? await store.getBlob(pinned.pins) : undefined;

  // An input can choose the source or the version of a sub-module.
  const ownCalls = pinned.spec.layout === 'wrapped' ? 1 : 0;
  const holds = configured.unchanged && (configured.sameInputs || (previous && countCalls(previous) <= ownCalls));
  const kept = holds || replacedPins !== undefined ? previous : undefined;
  if (kept) await restorePins(context, kept, state, varFiles);
  const pins = kept ?? (await resolvePins(context, { state, previous, varFiles, upgrade: options.upgrade ?? false }));
  const id = kept && pinned.pins ? pinned.pins : await store.putBlob(pins);
  const before = replacedPins === undefined ? previous : replacedPins && (await store.getBlob(replacedPins));
  const moves = before === pins ? [] : describeMoves(before ? pinnedVersions(before) : {}, pinnedVersions(pins));
  return {
    ...configured,
    pinned: { ...pinned, pins: id },
    stored: id === pinned.pins ? configured.stored : undefined,
    notes: [...configured.notes, ...moves],
    baseline: takeBaseline(workdir.path),
    state,
    stateRef: request.base,
  };
}

function describeMoves(before: Record<string, string>, after: Record<string, string>): string[] {
  return Object.entries(after)
    .filter(([name, version]) => before[name] !== version)
    .map(([name, version]) =>
      before[name] ? `The pin of ${name} changes from ${before[name]} to ${version}.` : `Pins ${name} at ${version}.`,
    );
}
