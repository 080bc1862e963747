import type { ConnectionOptions } from '@temporalio/client';
import { TempehError } from '../model/errors.js';

/** A Temporal server and namespace, and how to reach them. */
export interface TemporalTarget {
  namespace: string;
  connection: Pick<ConnectionOptions, 'tls'> & { address: string; apiKey?: string; metadata?: Record<string, string> };
}

export function unreachable({ connection }: TemporalTarget, cause?: string): TempehError {
  return new TempehError(
    'unavailable',
    `Temporal at ${connection.address} cannot be reached${cause ? ` (${cause})` : ''}. Check that it runs, and ` +
      'TEMPORAL_ADDRESS and its TLS settings, or unset TEMPORAL_ADDRESS to use the embedded server.',
  );
}
