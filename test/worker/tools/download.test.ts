import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { expect, test } from 'vitest';
import { download } from '../../../src/worker/tools/download.js';
import { listen, PROXY_SECRET, startHttpProxy } from '../../support/http-proxy.js';

const port: number = await listen(
  createServer((request, response) => {
    if (request.url === '/asset') return response.end('the program');
    response.writeHead(302, { location: `http://${request.url?.slice(1)}:${port}/asset` }).end();
  }),
);

test('each step of a redirected download takes its own way, and loopback goes direct', async () => {
  const proxy = await startHttpProxy();
  const get = async (url: string) => String(await download(url, { HTTP_PROXY: proxy.url }));
  expect(await get(`http://releases.test.invalid:${port}/127.0.0.1`)).toBe('the program');
  expect(await get(`http://127.0.0.1:${port}/assets.test.invalid`)).toBe('the program');
  expect(proxy.asked).toEqual([`GET releases.test.invalid:${port}`, `GET assets.test.invalid:${port}`]);
});

test.each(['http', 'https'])(
  'a proxy that refuses or hangs up on %s is named, without its password',
  async (scheme) => {
    const proxy = await startHttpProxy();
    const failure = (url: string) =>
      download(`${scheme}://releases.test.invalid:${port}/asset`, { [`${scheme}_proxy`]: url }).catch(String);
    const refused = await failure(proxy.wrongUrl);
    expect(refused).toMatch(
      new RegExp(`407.*${proxy.origin}, from ${scheme}_proxy.*releases.test.invalid to no_proxy`),
    );
    expect(refused).not.toContain(PROXY_SECRET);

    let tries = 0;
    const rude = await listen(
      createTcpServer((socket) => socket.once('data', () => socket.end())).on('connection', () => tries++),
    );
    expect(await failure(`127.0.0.1:${rude}`)).toContain(`the proxy http://127.0.0.1:${rude}`);
    expect(tries).toBeLessThan(3);
    expect(await failure('socks5://127.0.0.1:1')).toContain(`${scheme}_proxy names no proxy`);
  },
);
