import { unlessDamaged, unlessInvalid } from '../../model/errors.js';
import { isSuccess } from '../../model/fleet/run.js';
import { each } from '../../store/each.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import type { RunSummary } from '../fleet/types.js';

const DAY_MS = 24 * 3_600_000;

interface Reach {
  names: string[];
  undoes?: string | undefined;
}

interface Leftovers {
  /** The instances that the run did not bring to what was asked. */
  names: string[];
  /** All that went wrong are plans left to approve, which are their instances' own concern. */
  arePlans: boolean;
}

/** Which of the runs that ended badly still need a person. What is read of a run never changes, so it is kept. */
export class BadEndings {
  readonly #reaches = new Map<string, Reach>();
  readonly #leftovers = new Map<string, Leftovers>();

  constructor(private readonly store: Store) {}

  /**
   * A run may leave no failure in any instance, so it counts for a day, or until it is undone or later runs have taken
   * up all that it left. `runs` is every run, oldest first.
   */
  async needsPerson(id: string, runs: RunSummary[]): Promise<boolean> {
    const recent = runs.filter(({ at, dryRun }) => !dryRun && Date.now() - Date.parse(at) < DAY_MS);
    this.#keepOnly(new Set(recent.map((run) => run.id)));
    const index = recent.findIndex((run) => run.id === id);
    if (index === -1) return false;
    const { names, arePlans } = await this.#leftoversOf(id);
    if (arePlans) return false;
    const later = recent.slice(index + 1).filter(({ status }) => status !== 'cancelled');
    const reaches = await each(later, (run) => this.#reachOf(run.id));
    if (reaches.some(({ undoes }) => undoes === id)) return false;
    const takenUp = new Set(reaches.flatMap((reach) => reach.names));
    return names.length === 0 || names.some((name) => !takenUp.has(name));
  }

  async #reachOf(id: string): Promise<Reach> {
    const known = this.#reaches.get(id);
    if (known) return known;
    // gc may have removed it since the runs were listed.
    const run = await unlessDamaged(new RunFolder(this.store, id).run()).catch(unlessInvalid);
    const reach = { names: run?.steps.map(({ name }) => name) ?? [], undoes: run?.undoes };
    this.#reaches.set(id, reach);
    return reach;
  }

  async #leftoversOf(id: string): Promise<Leftovers> {
    const known = this.#leftovers.get(id);
    if (known) return known;
    const { outcomes, revisions } = new RunFolder(this.store, id);
    await unlessDamaged(Promise.all([outcomes.load(), revisions.load()]));
    const results = new Map([...outcomes.known, ...revisions.known]);
    const undone = [...results.values()].filter((one) => !isSuccess(one));
    const isDone = (name: string) => {
      const result = results.get(name);
      return result !== undefined && isSuccess(result);
    };
    const leftovers = {
      names: (await this.#reachOf(id)).names.filter((name) => !isDone(name)),
      arePlans: undone.length > 0 && undone.every(({ outcome }) => outcome === 'awaiting-approval'),
    };
    this.#leftovers.set(id, leftovers);
    return leftovers;
  }

  #keepOnly(ids: Set<string>): void {
    for (const kept of [this.#reaches, this.#leftovers])
      for (const id of kept.keys()) if (!ids.has(id)) kept.delete(id);
  }
}
