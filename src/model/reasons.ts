import { type ErrorCode, TempehError } from './errors.js';

/** A cause that Tempeh's own code acts on. It is finer than an error's code, and no branch needs the message. */
export type Reason =
  /** The plan that was named is not the one that awaits approval. */
  | 'stale-plan'
  /** The operation's worker went away before any change began, and no other took over. */
  | 'worker-lost'
  | 'no-pool-worker'
  /** Consent had ended, or a guard forbade it, by the operation's last moment. */
  | 'lapsed';

export class ReasonedError extends TempehError {
  constructor(
    code: ErrorCode,
    message: string,
    readonly reason: Reason,
  ) {
    super(code, message);
  }
}

/** A result that release 0.1.0 stored has only its words. */
const WORDS_OF_0_1: [ErrorCode, string, Reason][] = [
  ['refused', 'does not await approval', 'stale-plan'],
  ['unavailable', 'worker was lost', 'worker-lost'],
];

/** The reason for a result's failure. Of an error that was thrown, ask whether it is a `ReasonedError`. */
export function reasonOf(failure?: { code: ErrorCode; message: string; reason?: Reason | undefined }) {
  const isTold = ([code, words]: [ErrorCode, string, Reason]) =>
    failure?.code === code && failure.message.includes(words);
  return failure?.reason ?? WORDS_OF_0_1.find(isTold)?.[2];
}
