import type { ReasonOption } from '../model/options.js';
import type { Backend } from '../service/backend.js';
import type { CheckOptions } from './options.js';

/** What the library's objects share. */
export interface Connection {
  backend: Backend;
  /** The caller's environment. */
  env: NodeJS.ProcessEnv;
  checkOptions: CheckOptions;
  /** Whether an apply's result holds its sensitive outputs, which the audit trail then notes. */
  secretsInResults: boolean;
}

/** The connection for one call, whose requests carry its reason. */
export function because(connection: Connection, { reason }: ReasonOption): Connection {
  return { ...connection, backend: connection.backend.because(reason) };
}
