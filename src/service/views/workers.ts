import { TempehError } from '../../model/errors.js';
import type { TemporalLink } from '../temporal-link.js';
import type { WorkersView } from './types.js';

/** Any viewer reads it, so it names no address and no host. Temporal lists a worker for some minutes after its death. */
export async function viewWorkers(link: TemporalLink): Promise<WorkersView> {
  try {
    const seen = await link.requireSameStore();
    return { outage: seen ? null : 'No worker has been seen lately. Start one with `tempeh worker`.' };
  } catch (error) {
    if (!(error instanceof TempehError)) throw error;
    const cause = error.code === 'unavailable' ? 'Temporal does not answer.' : 'No worker serves this store.';
    return { outage: `${cause} An administrator can find the cause with \`tempeh doctor\`.` };
  }
}
