import type { SettingsOptions } from './instance-settings.js';
import type { EngineName } from './spec.js';

// What a caller says of a spec and a plan. Both the library and its activities take these.

/** The input and output types of a module, as `tempeh types` writes them. */
export interface ModuleTypes {
  inputs: object;
  outputs: object;
}

export interface AnyModule {
  inputs: Record<string, unknown>;
  outputs: Record<string, unknown>;
}

/** Credentials expire, so `refresh`, `destroy` and `recover` take new ones. They replace the stored ones. */
export interface Credentials {
  /** Inputs that are masked everywhere, whatever the module declares. Text is read by the declared type. */
  secrets?: Record<string, string> | undefined;
  /** Settings by a provider's local name, or `name.alias`. */
  providers?: Record<string, object> | undefined;
  providerFiles?: string[] | undefined;
  /** Variables for the engine alone. */
  env?: Record<string, string> | undefined;
}

interface SpecParts extends Credentials {
  version?: string | undefined;
  /** Read in order, before `vars`, `inputs` and `secrets`. */
  varFiles?: string[] | undefined;
  /** Inputs as text, read by their declared types, like `--var`. */
  vars?: Record<string, string> | undefined;
  include?: string[] | undefined;
  root?: boolean | undefined;
  engine?: EngineName | undefined;
  /** An exact version, which workers install on first need. `default` returns to whichever they have. */
  engineVersion?: string | undefined;
  /** As `env`, for values that are no secrets. */
  plainEnv?: Record<string, string> | undefined;
  /** The module's `backend` block never held a state, so there is none to adopt. */
  ignoreBackend?: boolean | undefined;
}

/** With `module` it is the whole spec. Without, it amends the stored one. */
export type SpecOptions<M extends ModuleTypes = AnyModule> = SpecParts &
  (
    | { module: string; inputs?: M['inputs'] | undefined }
    | { module?: undefined; inputs?: Partial<M['inputs']> | undefined }
  );

export interface PlanShape {
  targets?: string[] | undefined;
  replace?: string[] | undefined;
  /** Ids of existing objects, by address. */
  imports?: Record<string, string> | undefined;
  parallelism?: number | undefined;
  upgrade?: boolean | undefined;
  /** False plans from the stored state, and reads no resource. */
  refresh?: boolean | undefined;
  /** They take effect when the apply begins. A new instance has them from its first plan. */
  settings?: SettingsOptions | undefined;
}

export interface ReasonOption {
  /** Why, for the audit trail. */
  reason?: string | undefined;
}
