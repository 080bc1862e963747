import type { AnyModule, ModuleTypes, ReasonOption } from '../model/options.js';
import type { LogEvent, Outcome, Plan } from '../service/types.js';

// What the library adds to the Backend's types: callbacks, and values that are not plain data.

export interface WatchOptions extends ReasonOption {
  /** Gets the operation's log as it is written. */
  onLog?: ((event: LogEvent) => void) | undefined;
  /** Gets each operation's id once its workflow has it. */
  onSubmit?: ((operationId: string) => void) | undefined;
  /** Stops the wait, not the operation. `cancel` does that. */
  signal?: AbortSignal | undefined;
}

export interface ConsentOptions {
  /** Asked before a plan that changes something is applied. Without it, the call itself is consent. */
  confirm?: ((plan: Plan) => Promise<boolean>) | undefined;
}

export interface LogOptions extends Omit<WatchOptions, 'onSubmit' | 'reason'> {
  /** Wait for the operation to end. */
  follow?: boolean | undefined;
  /** The latest by default. */
  operationId?: string | undefined;
}

export interface ApplyResult<M extends ModuleTypes = AnyModule> extends Outcome {
  /** Values by name. Sensitive ones are not enumerable, so logging or serialising this leaves them out. */
  outputs: M['outputs'];
  /** `null` where there was nothing to plan. */
  plan: Plan | null;
  partial: boolean;
}

export interface OutputValue {
  /** Absent for a sensitive output, unless secrets were asked for. An integer past 2^53 is a bigint. */
  value?: unknown;
  type?: unknown;
  sensitive: boolean;
  /** Why it is sensitive, where the module does not say so. */
  hiddenBecause?: string;
}
