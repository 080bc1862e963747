import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { S3Blobs } from '../../src/store/s3.js';
import { listen, PROXY_SECRET, startHttpProxy } from '../support/http-proxy.js';

let stored: Buffer = Buffer.alloc(0);
const port = await listen(
  createServer(async (request, response) => {
    if (request.method === 'GET') return response.end(stored);
    stored = await buffer(request);
    response.end();
  }),
);
const keys = { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'secret' };
const connect = (endpoint: string, env: NodeJS.ProcessEnv) =>
  S3Blobs.connect({ location: 's3://bucket', endpoint: `${endpoint}:${port}`, env: { ...keys, ...env } });

test('a remote store is reached through the proxy, with large writes too, and one on loopback is not', async () => {
  const proxy = await startHttpProxy();
  // From 2 MiB the SDK sends `Expect: 100-continue`, and by default takes an agent of its own for that.
  const large = Buffer.alloc(3 * 1024 * 1024, 'x');
  const remote = await connect('http://s3.test.invalid', { http_proxy: proxy.url });
  // The later ones find a connection open.
  for (const bytes of [large, Buffer.from('small'), large]) await remote.put('blob', bytes);
  const read = await (await connect('http://127.0.0.1', { http_proxy: proxy.url })).get('blob');
  expect(read && large.equals(read)).toBe(true);
  expect(proxy.asked).toEqual(Array(3).fill(`PUT s3.test.invalid:${port}`));
});

test.each(['http', 'https'])('an error over %s names the proxy and no_proxy, and not the password', async (scheme) => {
  const proxy = await startHttpProxy();
  const failure = async (url: string) =>
    (await connect(`${scheme}://s3.test.invalid`, { [`${scheme}_proxy`]: url })).get('blob').catch(String);
  const refused = await failure(proxy.wrongUrl);
  expect(refused).toMatch(
    new RegExp(`407 Proxy Auth.*${proxy.origin}, from ${scheme}_proxy.*s3.test.invalid to no_proxy`),
  );
  expect(refused).not.toContain(PROXY_SECRET);
  expect(await failure('socks5://127.0.0.1:1')).toMatch(/could not read blob\. https?_proxy names no proxy.*no_proxy/);
});
