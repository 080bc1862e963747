export type ErrorCode =
  /** The caller's own arguments, files or module are at fault. Nothing was changed. */
  | 'invalid-input'
  | 'unknown-instance'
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

export function invalid(message: string): TempehError {
  return new TempehError('invalid-input', message);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function errnoOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}
