import type { Backend } from '../service/backend.js';
import type { CheckOptions } from './options.js';

/** What the library's objects share. */
export interface Connection {
  backend: Backend;
  /** The caller's environment. */
  env: NodeJS.ProcessEnv;
  checkOptions: CheckOptions;
}
