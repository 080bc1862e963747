import { unzipSync } from 'fflate';
import { LIMITS } from '../../model/limits.js';
import { parseState } from '../state/file.js';

/**
 * The state as the engine refreshed it while it made a saved plan, or undefined if that cannot be read. The layout of
 * a plan file is no promise of the engines', so a caller must be able to do without.
 */
export function refreshedState(planFile: Uint8Array): Uint8Array | undefined {
  try {
    const { tfstate } = unzipSync(planFile, {
      filter: ({ name, originalSize }) => name === 'tfstate' && originalSize <= LIMITS.stateBytes,
    });
    if (tfstate) parseState(tfstate);
    return tfstate;
  } catch {
    return undefined;
  }
}
