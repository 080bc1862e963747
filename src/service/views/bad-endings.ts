import { unlessDamaged, unlessInvalid } from '../../model/errors.js';
import { isSuccess, isUnderWay } from '../../model/fleet/run.js';
import { each } from '../../store/each.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Store } from '../../store/store.js';
import type { RunSummary } from '../fleet/types.js';

const DAY_MS = 24 * 3_600_000;

/** What an ended run has left. */
interface Remains {
  id: string;
  /** The instances that are as it asked, and the others. */
  done: Set<string>;
  left: string[];
  /** All that went wrong are plans left to approve, which are their instances' own concern. */
  onlyPlans: boolean;
  /** The run that it has undone in full. */
  undid: string | undefined;
}

/** Which of the runs that ended badly still need a person. An ended run never changes, so each is read once. */
export class BadEndings {
  #known = new Map<string, Remains>();

  constructor(private readonly store: Store) {}

  /**
   * A run may leave no failure in any instance, so it counts for a day, or until it is undone or later runs have
   * succeeded with all that it left. `runs` is every run, oldest first.
   */
  async needingPerson(failed: Set<string>, runs: RunSummary[]): Promise<Set<string>> {
    const recent = runs.filter((run) => !run.dryRun && !isUnderWay(run) && Date.now() - Date.parse(run.at) < DAY_MS);
    const first = recent.findIndex(({ id }) => failed.has(id));
    const remains = await each(
      first === -1 ? [] : recent.slice(first),
      async (run) => this.#known.get(run.id) ?? readRemains(this.store, run),
    );
    this.#known = new Map(remains.map((one) => [one.id, one]));
    const open = remains.filter((one, index) => failed.has(one.id) && needsPerson(one, remains.slice(index + 1)));
    return new Set(open.map(({ id }) => id));
  }
}

function needsPerson({ id, left, onlyPlans }: Remains, later: Remains[]): boolean {
  if (onlyPlans || later.some(({ undid }) => undid === id)) return false;
  return left.length === 0 || left.some((name) => !later.some(({ done }) => done.has(name)));
}

async function readRemains(store: Store, { id, status }: RunSummary): Promise<Remains> {
  const folder = new RunFolder(store, id);
  // gc may have removed it since the runs were listed.
  const run = await unlessDamaged(folder.run()).catch(unlessInvalid);
  const names = run?.steps.map(({ name }) => name) ?? [];
  if (status === 'succeeded') return { id, done: new Set(names), left: [], onlyPlans: false, undid: run?.undoes };
  if (status === 'rolled-back') return { id, done: new Set(), left: names, onlyPlans: false, undid: undefined };

  const { outcomes, revisions } = folder;
  await unlessDamaged(Promise.all([outcomes.load(), revisions.load()]));
  const results = [...new Map([...outcomes.known, ...revisions.known])];
  const done = new Set(results.filter(([, result]) => isSuccess(result)).map(([name]) => name));
  const wrong = results.filter(([name]) => !done.has(name));
  return {
    id,
    done,
    left: names.filter((name) => !done.has(name)),
    onlyPlans: wrong.length > 0 && wrong.every(([, { outcome }]) => outcome === 'awaiting-approval'),
    undid: undefined,
  };
}
