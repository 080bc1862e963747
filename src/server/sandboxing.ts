import { TempehError } from '../model/errors.js';
import { firstFew } from '../model/lists.js';
import type { OperationInput } from '../model/pinned-spec.js';
import type { Session } from '../service/session.js';
import { presentWorkers, unsandboxedWorkers } from '../store/presence.js';
import { forbidden } from './errors.js';
import type { Gate } from './gate.js';
import type { Server } from './route.js';

/** Whether it chooses what a worker runs or reads. A variable can load a program, and a setting can name a file. */
export function bringsCode({ spec = {}, moduleVersion }: OperationInput): boolean {
  const { module, env = {}, providers = {} } = spec;
  return Boolean(module || moduleVersion) || Object.keys({ ...env, ...providers }).length > 0;
}

/** The workers that have none. Under the embedded default the server runs modules by itself. */
export async function lackingSandbox({ store, link }: Session): Promise<string[]> {
  return (await link.isStanding()) ? unsandboxedWorkers(store) : ["the server's own"];
}

/** A module on a worker with no sandbox can read the store's key, which is more than any other role may have. */
export async function requireSandbox({ session, allowUnsandboxed }: Server, gate: Gate): Promise<void> {
  if (allowUnsandboxed || gate.may({ action: 'administer', on: 'store' })) return;
  const lacking = await lackingSandbox(session);
  if (lacking.length > 0) {
    throw forbidden(
      `Only an administrator may bring a module, provider settings or an environment while a worker has no sandbox (${firstFew(lacking, 3)}). ` +
        'Start every worker with --sandbox, or the server with --allow-unsandboxed.',
    );
  }
  if ((await presentWorkers(session.store)).length === 0)
    throw new TempehError('unavailable', 'No worker is running. Start one with `tempeh worker --sandbox`.');
}
