import { describeGrant } from '../../model/access.js';
import type { Check } from '../../model/check.js';
import { messageOf } from '../../model/errors.js';
import type { Client } from '../client.js';
import { serverOf } from '../login-file.js';

/** All that a server's client can check, since it has no store, key or Temporal. Nothing with direct access. */
export async function checkServer(env: NodeJS.ProcessEnv, open: () => Promise<Client>): Promise<Check[] | undefined> {
  try {
    const server = await serverOf(env);
    if (!server) return undefined;
    const client = await open();
    const { name, grants } = await client.whoami().finally(() => client.close());
    const message = `${server.url} knows you as ${name}: ${grants.map(describeGrant).join('; ')}`;
    return [{ name: 'server', status: 'ok', message }];
  } catch (error) {
    return [{ name: 'server', status: 'failed', message: messageOf(error) }];
  }
}
