import type { PaceOptions } from '../../model/fleet/pace.js';
import type { Credentials, PlanShape, ReasonOption, SpecOptions } from '../../model/options.js';
import type { Review, RunEvent } from '../../service/fleet/types.js';
import type { Plan } from '../../service/types.js';

export interface RunWatchOptions {
  onEvent?: ((event: RunEvent) => void | Promise<void>) | undefined;
  /** Stops the wait. A run that is approved and has a standing worker goes on, and any other is cancelled. */
  signal?: AbortSignal | undefined;
}

export interface RunOptions extends RunWatchOptions, ReasonOption {
  /**
   * Asked once, and again only for plans that could not be made before. Without it, the call itself is consent.
   * `answered` aborts if someone else approves or cancels the run first.
   */
  confirm?:
    | ((review: Review, planOf: (name: string) => Promise<Plan | null>, answered: AbortSignal) => Promise<boolean>)
    | undefined;
  /** Give no consent, and wait for someone to `approve` the run. */
  awaitApproval?: boolean | undefined;
  /** Put a pull request's comment in the report. */
  markdown?: boolean | undefined;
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

export interface UpOptions extends ManifestOptions, PaceOptions {
  /** Take only these instances, and only those with these labels. */
  names?: string[] | undefined;
  labels?: Record<string, string> | undefined;
  /** Take only the rows that differ from what is stored, or whose last apply did not succeed. */
  changed?: boolean | undefined;
  upgrade?: boolean | undefined;
  /** With `dryRun`, keep it as a review under this key. */
  saveAs?: string | undefined;
  /** A review's key or run id. Only what that review covers is applied. */
  reviewed?: string | undefined;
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
  } & Pick<PaceOptions, 'verify' | 'bake' | 'onFailure'>;

/** The credentials renew those of each instance. */
export type UndoOptions = RunOptions & Credentials;
