import type { EngineContext } from '../engine/engine.js';
import type { Baseline } from '../engine/written-files.js';
import type { BlobId } from '../model/spec.js';
import type { StoreAccess } from '../store/store.js';

/** All that a supervisor needs. It holds keys and secrets, so it goes over a pipe. */
export interface Job {
  store: StoreAccess;
  instance: string;
  operation: string;
  journal: string;
  /** A `SavedPlan`, already laid out in the workdir. */
  plan: BlobId;
  planFile: string;
  varFiles: string[];
  context: Omit<EngineContext, 'notice' | 'signal'>;
  workdir: { root: string; run: string };
  baseline: Baseline;
  view: { call?: string | undefined; moduleDir: string; secrets: string[] };
  leaseMs: number;
}
