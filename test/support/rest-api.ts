import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface RestApi {
  /** The `url` input of `test/fixtures/rest`. */
  url: string;
  /** The world itself, by id. Edit it to cause drift. The fixture makes `web`, as `{id, size}`. */
  objects: Map<string, Record<string, unknown>>;
  /** If it is set, a request without it in the header `Token` is refused. */
  token?: string;
  /** Awaited before each answer. A status that it gives is answered instead. */
  before?(method: string, id: string): Promise<number | undefined> | number | undefined;
  close(): Promise<void>;
}

/** A collection at `/objects` on loopback, for the `restapi` provider. */
export async function startRestApi(): Promise<RestApi> {
  const objects: RestApi['objects'] = new Map();
  const server = createServer(async (request, response) => {
    const reply = (status: number, body: unknown = {}) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    try {
      const [, collection, id = ''] = (request.url ?? '').replace(/\?.*/, '').split('/');
      const body = await text(request);
      if (collection !== 'objects') return reply(404);
      if (api.token && request.headers.token !== api.token) return reply(401);
      const refusal = await api.before?.(request.method ?? '', id);
      if (refusal) return reply(refusal);
      if (request.method === 'GET' && id === '') return reply(200, [...objects.values()]);
      if (request.method === 'POST') {
        const object = JSON.parse(body);
        objects.set(object.id, object);
        return reply(201, object);
      }
      if (!objects.has(id)) return reply(404);
      if (request.method === 'PUT') objects.set(id, JSON.parse(body));
      if (request.method === 'DELETE') objects.delete(id);
      return reply(200, objects.get(id));
    } catch {
      return reply(400);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const api: RestApi = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    objects,
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
  return api;
}
