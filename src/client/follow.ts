import { messageOf, TempehError } from '../model/errors.js';
import type { Stream } from '../service/backend.js';

/** Hands each event of a stream to `onEvent`, and returns its result. If `onEvent` fails, the stream is left. */
export async function follow<E extends { type: string }, R>(
  stream: Stream<E, R>,
  onEvent?: (event: E) => unknown,
): Promise<R> {
  // By hand, since `for await` would drop what leaving has to tell.
  const events = stream[Symbol.asyncIterator]();
  for (let next = await events.next(); !next.done; next = await events.next()) {
    const event = next.value;
    if (event.type === 'result') {
      await events.return?.();
      return (event as { result: R }).result;
    }
    try {
      await onEvent?.(event as E);
    } catch (error) {
      await events.return?.().catch((sequel) => Promise.reject(withSequel(error, sequel)));
      throw error;
    }
  }
  throw new TempehError('internal', 'A stream of events ended with no result. Please report it.');
}

/** A caller gets its own error back as it was, unless what it asked for may still run. */
function withSequel(error: unknown, sequel: unknown): unknown {
  if (!(sequel instanceof TempehError)) return error;
  const message = messageOf(error) + sequel.message;
  if (sequel.code !== 'cancelled') return new TempehError(sequel.code, message);
  return error instanceof TempehError ? new TempehError(error.code, message) : error;
}
