import { follow } from '../client/follow.js';
import type { OperationEvent, Stream } from '../service/backend.js';
import type { Call } from './route.js';

/**
 * Relays an operation. A lost connection stops only the wait, and only once the workflow has the request: any sooner it
 * would be withdrawn, and its caller could not come back to it.
 */
export function relayOperation<R>(
  { emit, signal }: Pick<Call, 'emit' | 'signal'>,
  start: (signal: AbortSignal) => Stream<OperationEvent, R>,
): Promise<R> {
  const waiting = new AbortController();
  const stop = () => waiting.abort(signal.reason);
  return follow<OperationEvent, R>(start(waiting.signal), (event) => {
    if (event.type === 'submitted' && signal.aborted) stop();
    else if (event.type === 'submitted') signal.addEventListener('abort', stop);
    return emit(event);
  });
}
