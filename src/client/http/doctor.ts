import { type Caller, describeGrant } from '../../model/access.js';
import type { Check } from '../../model/check.js';
import { messageOf } from '../../model/errors.js';
import { decide } from '../../model/permissions.js';
import { serverOf } from '../login-file.js';

/** A server's client has no store, key or Temporal, so an administrator's asks the server. Nothing with direct access. */
export async function checkServer(
  env: NodeJS.ProcessEnv,
  notice: (text: string) => void,
): Promise<Check[] | undefined> {
  try {
    const login = await serverOf(env);
    if (!login) return undefined;
    const server = new (await import('./server.js')).ServerLink(login, env, notice);
    try {
      const caller = await server.get<Caller>('/whoami');
      const message = `${login.url} knows you as ${caller.name}: ${caller.grants.map(describeGrant).join('; ')}`;
      const isAdmin = decide(caller, { action: 'administer', on: 'store' }) === 'allowed';
      return [{ name: 'server', status: 'ok', message }, ...(isAdmin ? await server.get<Check[]>('/checks') : [])];
    } finally {
      await server.close();
    }
  } catch (error) {
    return [{ name: 'server', status: 'failed', message: messageOf(error) }];
  }
}
