// What a chain's activities make, each from the result of the one before.

import type { EngineContext } from '../engine/engine.js';
import type { Baseline } from '../engine/written-files.js';
import type { RenderedRoot } from '../formats/root/render.js';
import type { Warning } from '../model/changes.js';
import type { PinnedSpec, PlanModifiers } from '../model/pinned-spec.js';
import type { BlobId } from '../model/spec.js';
import type { StateRef } from '../model/succession.js';
import type { ConfigRequest } from './contracts.js';
import type { Workspace } from './workspace.js';

/** What `createTFFile` resolved and laid out. */
export interface Configured {
  readonly workspace: Workspace;
  readonly request: ConfigRequest;
  /** Its `pins` are those to start from, until `init` has run. */
  readonly pinned: Omit<PinnedSpec, 'pins'> & { pins?: BlobId | undefined };
  /** Nothing that could move a pin has changed, except perhaps an input. */
  readonly unchanged: boolean;
  readonly sameInputs: boolean;
  /** Where the request dictates its pins: those that the instance has, or null for none. */
  readonly replacedPins: BlobId | null | undefined;
  /** The id of `pinned`, where it is an unchanged stored one. */
  readonly stored: BlobId | undefined;
  readonly options: PlanModifiers;
  readonly destroy: boolean;
  readonly files: BlobId | undefined;
  readonly root: Pick<RenderedRoot, 'cwd' | 'moduleDir' | 'files'>;
  readonly context: EngineContext;
  readonly varFiles: { path: string; ephemeral: boolean }[];
  /** What the reader of a plan should know beside its changes. */
  readonly notes: readonly string[];
  readonly warnings: readonly Warning[];
}

/** A workdir that the engine can run in, as `init` leaves it. `pushState` and `refresh` give one with another state. */
export interface Prepared extends Configured {
  readonly pinned: PinnedSpec;
  readonly baseline: Baseline;
  /** The state that the engine is served, and the stored one that it came from while it is unchanged. */
  readonly state: Uint8Array | undefined;
  readonly stateRef: StateRef | null | undefined;
}

/** The variable files that must be given again to apply a plan. */
export const ephemeralFiles = ({ varFiles }: Configured): string[] =>
  varFiles.filter(({ ephemeral }) => ephemeral).map(({ path }) => path);
