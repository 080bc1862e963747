export type ErrorCode =
  /** The caller's own arguments, files or module are at fault. Nothing was changed. */
  | 'invalid-input'
  | 'unknown-instance'
  /** A server does not know who is asking: the token is missing, wrong, expired or revoked. */
  | 'unauthenticated'
  /** The caller's role does not allow it. */
  | 'forbidden'
  /** A rule forbids it just now: a stale plan, a protected or interrupted instance, a state that does not follow. */
  | 'refused'
  /** The engine ran and failed. */
  | 'engine'
  | 'cancelled'
  /** An apply or destroy was cut off and needs `recover`. */
  | 'interrupted'
  | 'key'
  /** A stored blob is missing, damaged or of a newer format. */
  | 'damaged'
  /** The store, Temporal, a worker or a program cannot be reached. Trying again may help. */
  | 'unavailable'
  | 'internal';

/** An error meant for people: it says what happened and what to do, and quotes no secret. */
export class TempehError extends Error {
  override readonly name = 'TempehError';

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** What a later release stored. It cannot be read here, but nothing is wrong with it, so it is never repaired. */
export class NewerFormat extends TempehError {
  constructor(message: string) {
    super('damaged', message);
  }
}

export function invalid(message: string): TempehError {
  return new TempehError('invalid-input', message);
}

/** What `work` gives, or what `instead` makes of the error where something that it reads is damaged. */
export function unlessDamaged<T, U = undefined>(work: Promise<T>, instead?: (error: TempehError) => U): Promise<T | U> {
  return work.catch((error) => {
    if (!(error instanceof TempehError && error.code === 'damaged')) throw error;
    return instead?.(error) as U;
  });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function errnoOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** For `catch`: lets a fault in the input pass, and throws any other. */
export function unlessInvalid(error: unknown): undefined {
  if (!(error instanceof TempehError && error.code === 'invalid-input')) throw error;
}
