import { type ErrorCode, invalid, TempehError } from '../model/errors.js';
import { mebibytes } from '../model/limits.js';

const STATUS: Record<ErrorCode, number> = {
  'invalid-input': 400,
  unauthenticated: 401,
  forbidden: 403,
  'unknown-instance': 404,
  refused: 409,
  cancelled: 409,
  interrupted: 409,
  engine: 422,
  key: 500,
  damaged: 500,
  internal: 500,
  unavailable: 503,
};

/** An error for which HTTP has a more exact status than its code gives. */
export class HttpError extends TempehError {
  constructor(
    readonly status: number,
    code: ErrorCode,
    message: string,
    /** The request was not begun, and may be sent again after this long. */
    readonly retryAfterSeconds?: number,
  ) {
    super(code, message);
  }
}

export const statusOf = (error: TempehError): number =>
  error instanceof HttpError ? error.status : (STATUS[error.code] ?? 500);

export const forbidden = (message: string): TempehError => new TempehError('forbidden', message);

export function tooLarge(limit: number): TempehError {
  const size = limit < 1024 * 1024 ? `${limit / 1024} KiB` : mebibytes(limit);
  return new HttpError(413, 'invalid-input', `The request is larger than the server's limit of ${size}.`);
}

/** What a caller may be told of an error. Nothing for a fault of the server's own, whose words may quote anything. */
export function forCaller(error: unknown, bodyLimit: number): TempehError | undefined {
  if (error instanceof TempehError) return error;
  const { statusCode = 500 } = Object(error) as { statusCode?: number };
  if (statusCode === 413) return tooLarge(bodyLimit);
  if (statusCode === 415)
    return new HttpError(415, 'invalid-input', 'Send the body as JSON, with Content-Type: application/json.');
  return statusCode < 500 ? invalid('The request is malformed. Its body must be one JSON object.') : undefined;
}
