import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from './support.mjs';

/** @import { Socket } from 'node:net' */

/**
 * A relay before a rig's S3 server. It counts requests, and `cut` drops every connection for a while.
 * @param {import('./rig.mjs').Env} env
 */
export async function startRelay({ TEMPEH_STORE_ENDPOINT: endpoint = '' }) {
  /** @type {Set<Socket>} */
  const sockets = new Set();
  let [down, requests] = [false, 0];
  /** @param {Socket} from @param {Socket} to */
  function forward(from, to) {
    sockets.add(from);
    from.on('error', () => to.destroy()).on('close', () => sockets.delete(from));
    from.pipe(to);
  }
  const server = createServer({ noDelay: true }, (near) => {
    if (down) return near.destroy();
    const far = connect({ port: Number(new URL(endpoint).port), host: '127.0.0.1', noDelay: true });
    forward(near, far);
    forward(far, near);
    // A client waits for each answer, so a request always starts a chunk.
    near.on('data', (chunk) => {
      if (/^(GET|PUT|DELETE) \//.test(chunk.toString('latin1', 0, 8))) requests += 1;
    });
  });
  return {
    url: await listen(server),
    requests: () => requests,
    /** @param {number} ms */
    async cut(ms) {
      down = true;
      for (const socket of sockets) socket.destroy();
      await sleep(ms);
      down = false;
    },
  };
}
