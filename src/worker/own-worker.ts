import type { BringWorker } from '../service/own-worker.js';
import { createHost, DEFAULT_CONCURRENCY, serveHost } from './hosting.js';
import { connectWorker, type Log } from './runtime.js';

/** The worker that a command brings. It polls only a queue of its own, so its credentials serve no other command. */
export const startOwnWorker: BringWorker = async ({ settings, store }, server) => {
  // What matters to the command comes in its operation's log and result.
  const log: Log = () => undefined;
  const host = createHost(settings, store, DEFAULT_CONCURRENCY, log);
  const [target] = await Promise.all([server, host.options.cleanUp()]);
  const connection = await connectWorker(target, log);
  const polling = await serveHost(host, connection, target.namespace);
  return {
    host: host.options.id,
    async stop() {
      await Promise.all([polling.stop(), host.closeAll()]);
      await connection.close();
    },
  };
};
