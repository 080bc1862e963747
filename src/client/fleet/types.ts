import type { PlanShape, SpecOptions } from '../../model/options.js';
import type { Review, RunEvent } from '../../service/fleet/types.js';
import type { Plan } from '../../service/types.js';

export interface RunWatchOptions {
  onEvent?: ((event: RunEvent) => void | Promise<void>) | undefined;
  /** Stops the wait. A run that is approved and has a standing worker goes on, and any other is cancelled. */
  signal?: AbortSignal | undefined;
}

export interface RunOptions extends RunWatchOptions {
  /** Asked once, and again only for plans that could not be made before. Without it, the call itself is consent. */
  confirm?: ((review: Review, planOf: (name: string) => Promise<Plan | null>) => Promise<boolean>) | undefined;
  /** Only plan. */
  dryRun?: boolean | undefined;
  /** Return once it is approved. It needs a standing worker. */
  detach?: boolean | undefined;
  /** How many instances are under way at once. 16 by default. */
  concurrency?: number | undefined;
}

export interface ManifestOptions extends RunOptions {
  /** `tempeh.yaml` by default. */
  file?: string | undefined;
}

export interface UpOptions extends ManifestOptions {
  /** Take the listed instances over, whatever manifest or module made them. */
  takeOver?: boolean | undefined;
}

/** The spec amends each instance's stored one, even where it has a `module`. */
export type RolloutOptions = RunOptions &
  SpecOptions &
  Omit<PlanShape, 'settings' | 'imports'> & {
    labels: Record<string, string>;
    /** Rising totals. `1,10%,100%` by default. */
    waves?: string | (string | number)[] | undefined;
    maxFailures?: number | undefined;
    /** Give `module` even to instances that run another module. */
    takeOver?: boolean | undefined;
  };
