// The world that the chaos run counts against: a REST API that gives every create a new id, and a module that uses it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const CHAINS = 3;
const LINKS = 3;
/** An object exists from the moment it is asked for, and the answer takes this long. */
const LATENCY_MS = 80;

const links = Array.from({ length: CHAINS * LINKS }, (_, n) => ({ chain: n % CHAINS, link: Math.floor(n / CHAINS) }));
const nameOf = ({ chain, link }) => `chain${chain}_link${link}`;

export const NAMES = links.map(nameOf);

/** The resource that waits for this one, if any. */
export const dependantOf = (name) => NAMES[NAMES.indexOf(name) + CHAINS];

export const MODULE = JSON.stringify({
  terraform: { required_providers: { restapi: { source: 'hashicorp/restapi' } } },
  variable: { url: { type: 'string' } },
  provider: { restapi: { uri: '${var.url}', write_returns_object: true } },
  resource: {
    restapi_object: Object.fromEntries(
      links.map(({ chain, link }) => [
        nameOf({ chain, link }),
        {
          path: '/objects',
          data: JSON.stringify({ name: nameOf({ chain, link }) }),
          depends_on: link === 0 ? [] : [`restapi_object.${nameOf({ chain, link: link - 1 })}`],
        },
      ]),
    ),
  },
});

/** `objects` lists every create in order of arrival, as `{ id, name }`. */
export async function startCloud() {
  const objects = [];
  const server = createServer(async (request, response) => {
    const reply = (status, body = {}) => response.writeHead(status).end(JSON.stringify(body));
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    if (request.method === 'GET') {
      const found = objects.find(({ id }) => request.url === `/objects/${id}`);
      return found ? reply(200, { name: found.name }) : reply(404);
    }
    // Nothing in the module calls for an update or a delete.
    if (request.method !== 'POST') return reply(405);
    const object = { id: `o${objects.length}`, name: JSON.parse(body).name };
    objects.push(object);
    await sleep(LATENCY_MS);
    reply(201, object);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    objects,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** Compares the world with the final state, and with the names that the tool gave as in doubt. */
export function audit(objects, stateText, inDoubt) {
  const resources = JSON.parse(stateText || '{}').resources ?? [];
  const recorded = new Set(resources.flatMap(({ instances }) => instances.map(({ attributes }) => attributes.id)));
  const strays = objects.filter(({ id }) => !recorded.has(id));
  // An engine starts a dependant only after the save, so the order of arrival shows what had been finished.
  const wasFinished = (object) => {
    const later = objects.slice(objects.indexOf(object) + 1);
    return later.find(({ name }) => name === object.name || name === dependantOf(object.name))?.name !== object.name;
  };
  return {
    duplicates: strays.length,
    finishedLost: strays.filter(wasFinished).length,
    unnamed: strays.filter(({ name }) => !inDoubt.includes(`restapi_object.${name}`)).length,
    inDoubt: inDoubt.length,
    missing: NAMES.filter((name) => !objects.some((one) => one.name === name && recorded.has(one.id))).length,
  };
}
