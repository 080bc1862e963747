import { plannedImports } from '../formats/plan/steps.js';
import { vacate } from '../formats/state/objects.js';
import { toEngine } from '../model/address.js';
import { type Doubt, mayBeUnrecorded } from '../model/doubt.js';
import { invalid } from '../model/errors.js';
import type { Prepared } from './stages.js';

export interface TakenIn {
  json: Uint8Array;
  /** The state that the plan starts from. */
  state: Uint8Array | undefined;
  /** By deposed key, the user's address of each old object that gave way to an import. */
  displaced: Map<string, string>;
  hazard?: string | undefined;
}

/**
 * Runs `plan` so that each import which answers one of `doubts` really takes its object in. The state may still have
 * the object that was being replaced, so the plan may start from an edited one.
 */
export async function planTakingIn(
  { workspace: { view }, options, state: stored }: Prepared,
  doubts: Doubt[],
  plan: (state: Uint8Array | undefined) => Promise<Uint8Array>,
): Promise<TakenIn> {
  const imported = new Set(options.imports?.map(({ address }) => address));
  const answered = doubts.filter((doubt) => mayBeUnrecorded(doubt) && imported.has(doubt.address));
  /** By the engine's address of each place where an old object may be. */
  const heirs = new Map(
    answered.flatMap(({ address, previousAddress = address }) =>
      [address, previousAddress].map((place) => [toEngine(place, view), address] as const),
    ),
  );
  const vacated = stored && heirs.size > 0 ? vacate(stored, [...heirs.keys()]) : undefined;
  const old = (vacated?.displaced ?? []).map((object) => ({ ...object, heir: heirs.get(object.address) as string }));

  let state = old.length > 0 ? vacated?.state : stored;
  let json = await plan(state);
  const importOf = (address: string) => plannedImports(json).get(toEngine(address, view));
  const missed = answered.find(({ address }) => !importOf(address));
  if (missed) {
    throw invalid(
      `The plan does not take ${missed.address} in, so it stays in doubt. Check that the module still has that address, and that any --target covers it.`,
    );
  }

  // An import's id need not be the object's own, so only a plan shows that it is the old object. That must not be destroyed.
  const same = old.filter(({ id, heir }) => id !== undefined && id === importOf(heir)?.id);
  let displaced = vacated?.displaced ?? [];
  if (stored && same.length > 0) {
    const isImported = (object: { address: string; id?: string }) =>
      same.some(({ address, id }) => address === object.address && id === object.id);
    ({ state, displaced } = vacate(stored, [...heirs.keys()], isImported));
    json = await plan(state);
  }

  const hazards = [
    ...same.map(
      ({ heir }) => `${heir} is imported with the id of the object that it was to replace, which is then not replaced`,
    ),
    ...old
      .filter(({ id }) => id === undefined)
      .map(({ heir }) => `the old object of ${heir} is destroyed, and has no id to tell it from the imported one`),
    ...answered
      .filter(({ address, provisioner }) => !provisioner && importOf(address)?.replaced)
      .map(({ address }) => `${address} would be imported and then replaced`),
  ];
  return {
    json,
    state,
    displaced: new Map(displaced.map(({ deposed, address }) => [deposed, heirs.get(address) as string])),
    hazard: hazards[0] && view.secrets.scrub(hazards[0]),
  };
}
