import type { FailingCheck, Warning } from './changes.js';
import type { Edition } from './edition.js';
import { invalid } from './errors.js';
import { LIMITS, mebibytes } from './limits.js';
import type { Addressing, BlobId, Commit, EngineName, ImportRequest, Snapshot, Spec } from './spec.js';
import type { StateEditRequest } from './state-edit.js';
import type { StateRef } from './succession.js';

/** The name of the wrapping module call, unless an adopted state brings its own. */
export const DEFAULT_CALL = 'main';

/** Options that shape one plan and are never stored with the instance. */
export interface PlanModifiers {
  targets?: string[] | undefined;
  replace?: string[] | undefined;
  imports?: ImportRequest[] | undefined;
  parallelism?: number | undefined;
  upgrade?: boolean | undefined;
  skipRefresh?: boolean | undefined;
  /** Also store what a fleet run compares with a review, and previews dependants with. */
  footprint?: boolean | undefined;
  /** Also store the state as the engine read it. */
  keepPrior?: boolean | undefined;
}

/** All that was resolved for a spec. */
export type Resolved = Pick<PinnedSpec, 'snapshot' | 'moduleVersion' | 'pinnedAtMs' | 'pins' | 'edition'>;

/** The encrypted part of a request. */
export interface OperationInput {
  /** With `module` it is the whole spec; without, it amends the stored one. */
  spec?: Partial<Spec> | undefined;
  /** A new version of the stored registry module. */
  moduleVersion?: string | undefined;
  options?: PlanModifiers | undefined;
  /** Run with exactly this module copy and these pins, as a review or an earlier version had them. */
  resolved?: Resolved | undefined;
  /** For the reader of its plan. */
  note?: string | undefined;
  /** What an adopted state brings along. */
  adopted?: Adopted | undefined;
  edit?: StateEditRequest | undefined;
}

export interface Adopted {
  call?: string | undefined;
  pins?: BlobId | undefined;
  inputs?: Spec['inputs'] | undefined;
  /** Those that the module wrote for the instance that had the state. */
  files?: BlobId | undefined;
}

/**
 * A spec together with all that was resolved for it, so that it runs again with no source and no network.
 * Stored formats keep the id of one under the key `deployment`.
 */
export interface PinnedSpec {
  spec: Spec;
  snapshot: Snapshot;
  /** The version that a registry chose. */
  moduleVersion?: string | undefined;
  /** The time that the module's files carry in every workdir. */
  pinnedAtMs: number;
  /** The lock file and downloaded sub-modules. */
  pins: BlobId;
  edition?: Edition | undefined;
  call: string;
  /** Every secret value in the spec, for masking. */
  secrets: string[];
  /** Attributes that providers' schemas call sensitive, by resource type. Old states do not record them. */
  sensitive: Record<string, string[]>;
}

export interface SavedPlan {
  deployment: BlobId;
  /** The state that the engine is served. */
  base: StateRef | null;
  /** That is the stored one with addresses freed for imports, so it is no state to keep by itself. */
  vacated?: true | undefined;
  engine: { name: EngineName; version: string };
  /** The engine's plan file, a `PlanView` and a `PlannedStep[]`. */
  file: BlobId;
  view: BlobId;
  steps: BlobId;
  /** Files that the module had written when the plan ended. */
  files?: BlobId | undefined;
  workdir: string;
  destroy: boolean;
  options: PlanModifiers;
  /** Applying it would leave the state as it is, so no engine need run. */
  idle: boolean;
  saveEveryChange: boolean;
  /** Some provisioner in the configuration runs at destroy time. */
  destroyProvisioners: boolean;
  /** Secrets that the plan came to know. */
  secrets: string[];
  /** Absent from a plan of release 0.1.0, whose view and steps leave actions out. */
  showsActions?: true;
  /** Actions of a run that was cut off, which this plan does not set off again. They are invoked after it. */
  owed?: string[] | undefined;
  /** What the reader of the plan should know beside its changes. */
  notes: string[];
  warnings?: Warning[] | undefined;
  /** A `Footprint`, and a `PlannedOutputValue` by name, where they were asked for. */
  footprint?: BlobId | undefined;
  outputs?: BlobId | undefined;
  /** The state as the engine read it, where that was asked for and could be had. */
  prior?: BlobId | undefined;
  /** As the plan found them. They stand for the apply's where no engine runs. */
  failingChecks?: FailingCheck[] | undefined;
}

export function addressingOf(pinned: Pick<PinnedSpec, 'spec' | 'call'>): Addressing {
  return pinned.spec.layout === 'wrapped' ? { call: pinned.call } : {};
}

/**
 * The git commit of the module that a pinned spec runs, or that an operation's input brings. An input that amends the
 * stored spec or names a remote module has none: its commit is that of the pinned spec in its plan.
 */
export function commitIn(source: Pick<PinnedSpec, 'snapshot'> | OperationInput): Commit | undefined {
  if ('snapshot' in source) return source.snapshot.commit;
  const module = source.spec?.module;
  return (source.resolved?.snapshot ?? (module?.kind === 'local' ? module.snapshot : undefined))?.commit;
}

/** The spec that a request means. `managing` says that the stored layout's addresses are in a state. */
export function resolveSpec(name: string, stored: Spec | undefined, change: Partial<Spec>, managing: boolean): Spec {
  const module = change.module ?? stored?.module;
  if (!module) throw invalid(`${name} has no stored spec, since it was never applied. Give one with --module.`);
  if (stored && managing && change.layout && change.layout !== stored.layout) {
    throw invalid(
      `${name} uses the ${stored.layout} layout, and the ${change.layout} one would replace all its resources. ` +
        'Keep the layout, or convert it as "Changing the layout" in docs/migrating.md describes.',
    );
  }
  const kept = change.module ? undefined : stored;
  const inputs = { ...kept?.inputs };
  for (const [key, input] of Object.entries(change.inputs ?? {})) {
    // Replacing a secret's value with --var must not unmask it.
    inputs[key] = Object.hasOwn(inputs, key) && inputs[key]?.secret ? { ...input, secret: true } : input;
  }
  // These decide the addresses in the state and what can read it, so they outlast a whole new spec that is silent.
  const lasting = managing || kept ? stored : undefined;
  const engine = change.engine ?? lasting?.engine ?? 'tofu';
  const engineVersion = change.engineVersion ?? (engine === lasting?.engine ? lasting.engineVersion : undefined);
  const stillPlain = kept?.plainEnv?.filter((key) => !Object.hasOwn(change.env ?? {}, key)) ?? [];
  const plainEnv = [...stillPlain, ...(change.plainEnv ?? [])].sort();
  const spec: Spec = {
    module,
    layout: change.layout ?? lasting?.layout ?? 'wrapped',
    engine,
    ...(engineVersion && { engineVersion }),
    inputs: sorted(inputs),
    providers: sorted({ ...kept?.providers, ...change.providers }),
    env: sorted({ ...kept?.env, ...change.env }),
    ...(plainEnv.length > 0 && { plainEnv }),
    ...((change.ignoreBackend ?? kept?.ignoreBackend) && { ignoreBackend: true }),
  };
  checkInputSize(spec);
  return spec;
}

/** A spec as a change that leaves nothing of the stored one, whose engine version would otherwise last. */
export const asWhole = (spec: Spec): Spec => ({ ...spec, engineVersion: spec.engineVersion ?? '' });

/** The part of a spec's environment that is treated as secret. */
export function secretEnv({ env = {}, plainEnv = [] }: Partial<Spec>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !plainEnv.includes(name)));
}

export function checkInputSize({ inputs = {} }: Partial<Spec>): void {
  const size = Object.values(inputs).reduce((sum, { value }) => sum + (Object.values(value)[0]?.length ?? 0), 0);
  if (size > LIMITS.inputBytes) {
    throw invalid(`The inputs come to ${mebibytes(size)}, and the limit is ${mebibytes(LIMITS.inputBytes)}.`);
  }
}

function sorted<T>(map: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1)));
}
