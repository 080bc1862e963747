// The world that the chaos run counts against: a REST API that gives every create a new id, and a log of actions.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../support.mjs';

/** @import { CloudObject, World, Write } from './types.js' */

/**
 * A write takes effect as it arrives. The chains differ, so that one is saved while the other has a call in flight.
 * @param {string} name
 */
const latencyMsOf = (name) => (name.startsWith('chain0') ? 60 : 130);

/**
 * The objects `given` must have the ids o0, o1 and so on.
 * @param {string} actionLog @param {CloudObject[]} given
 */
export async function startCloud(actionLog, given = []) {
  const objects = new Map(given.map((object) => [object.id, object]));
  /** @type {Write[]} */
  const writes = [];
  let nextId = given.length;
  /** @type {CloudObject[] | undefined} */
  let initial;
  writeFileSync(actionLog, '');

  const server = createServer(async (request, response) => {
    const { method = '', url = '' } = request;
    /** @param {number} status */
    const reply = (status, body = {}) => response.writeHead(status).end(JSON.stringify(body));
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const id = method === 'POST' ? `o${nextId++}` : url.replace(/.*\//, '');
    if (method !== 'POST' && !objects.has(id)) return reply(404);
    if (method === 'GET') return reply(200, objects.get(id));

    /** @type {CloudObject} */
    const object = method === 'DELETE' ? objects.get(id) : { ...JSON.parse(body), id };
    if (method === 'DELETE') objects.delete(id);
    else objects.set(id, object);
    if (initial) {
      writes.push({ method, id, name: object.name });
      await sleep(latencyMsOf(object.name));
    }
    reply(method === 'POST' ? 201 : 200, object);
  });
  const url = await listen(server);

  const actionEvents = () => readFileSync(actionLog, 'utf8').split('\n').filter(Boolean);
  const steps = () => writes.length + actionEvents().filter((event) => event.startsWith('began')).length;
  return {
    inputs: { url, action_log: actionLog },
    /** Until this is called, writes only make the starting point: they are answered at once, and not counted. */
    begin() {
      initial = [...objects.values()];
    },
    /** How many writes have arrived and actions begun. */
    steps,
    /** @returns {World} */
    world: () => ({
      initial: initial ?? [],
      live: [...objects.values()],
      writes: [...writes],
      actionEvents: actionEvents(),
    }),
    close() {
      server.close();
      server.closeAllConnections();
      rmSync(actionLog, { force: true });
    },
  };
}
