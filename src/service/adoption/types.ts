import type { Step } from '../../model/fleet/run.js';
import type { OperationInput } from '../../model/pinned-spec.js';
import type { Plan } from '../types.js';

/** Asks for a state's addresses to be moved to where the spec's layout has them. */
export interface Placing {
  /** The module's call in the state. Without it, the whole state is the module's. */
  fromModule?: string | undefined;
}

/** Where a row's state comes from. */
export type StateSource =
  /** As `plainState` gives it. `file` is only for messages. */
  | ({ state: Uint8Array; file: string } & Placing)
  /** An instance that has been forgotten. Its pins, settings and written files come too. */
  | { instance: string }
  /** Why its file cannot be read. */
  | { unread: string; missing: boolean };

export type AdoptionRow =
  | (Pick<Step, 'name' | 'needs' | 'templates' | 'settings' | 'lacks'> & { input: OperationInput; source: StateSource })
  /** Why the row itself cannot be used. */
  | { name: string; needs: string[]; fault: string };

export type SoundRow = Exclude<AdoptionRow, { fault: string }>;

export interface AdoptRowsCall {
  /** Each comes after those that it needs. It may also need instances that are not among them. */
  rows: AdoptionRow[];
  /** Module copies, under the keys that the rows' inputs have for them. */
  files: Record<string, Uint8Array>;
  /** For the report. */
  strayFiles: string[];
  dryRun?: boolean | undefined;
  concurrency?: number | undefined;
}

export interface AdoptedInstance {
  name: string;
  /**
   * `planned` stands for `adopted` in a dry run. One that manages a state already is `skipped`, or `differs` if that
   * did not come from its file. One that is `blocked` needs another that did not come in.
   */
  outcome: 'adopted' | 'planned' | 'skipped' | 'differs' | 'failed' | 'blocked';
  reason: string | null;
  resources: number | null;
  /** The first plan. For one that was there already, the plan that awaits approval, if any. */
  plan: Plan | null;
  /** With `fromModule`, the resources and other calls that were left out, and that no other row takes. */
  outside: string[];
  notes: string[];
}

export type Found = Pick<AdoptedInstance, 'outcome'> & Partial<AdoptedInstance>;

export interface AdoptionReport {
  /** Every instance is `adopted`, `planned` or `skipped`. Its plan may still have changes. */
  ok: boolean;
  dryRun: boolean;
  instances: AdoptedInstance[];
  /** State files in the folder that are named after no row of the manifest. */
  strayFiles: string[];
}

export type AdoptionEvent = { type: 'outcome' } & AdoptedInstance;
