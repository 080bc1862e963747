import { expect, test } from 'vitest';
import { httpProxyVariables, proxyFor } from '../../src/model/http-proxy.js';

const ALL = { http_proxy: 'http://p:1', https_proxy: 'http://p:2', grpc_proxy: 'http://p:3', all_proxy: 'http://p:4' };
const originFor = (address: string, env: NodeJS.ProcessEnv) => proxyFor(address, env)?.origin;

test('each protocol takes its own variable, in lower case first', () => {
  expect(['http', 'https', 'grpc'].map((protocol) => originFor(`${protocol}://far`, ALL))).toEqual([
    'http://p:1',
    'http://p:2',
    'http://p:3',
  ]);
  expect(originFor('https://far', { https_proxy: 'lower:1', HTTPS_PROXY: 'upper:1' })).toBe('http://lower:1');
  expect(originFor('grpc://far', { https_proxy: '', HTTPS_PROXY: 'upper:1' })).toBe('http://upper:1');
  expect(originFor('http://far', { https_proxy: 'p:1', all_proxy: 'p:1' })).toBeUndefined();
  expect(httpProxyVariables({ no_proxy: 'far', all_proxy: 'p:1' })).toEqual({});
});

test.each([
  'localhost',
  'LocalHost.',
  'a.localhost',
  '127.0.0.1',
  '127.8.9.1',
  '[::1]',
  '[::ffff:127.0.0.1]',
  '0.0.0.0',
])('%s never goes through a proxy, even one that cannot be used', (host) => {
  for (const protocol of ['http', 'https', 'grpc']) {
    expect(proxyFor(`${protocol}://${host}:9`, ALL)).toBeUndefined();
    expect(proxyFor(`${protocol}://${host}:9`, { http_proxy: 'socks5://p', https_proxy: '://' })).toBeUndefined();
  }
});

test.each([
  ['*', 'any.example', true],
  ['example.com', 's3.example.com', true],
  ['.Example.com', 'example.com', true],
  ['a, *.example.com b', 's3.example.com', true],
  ['ample.com', 'example.com', false],
  ['other,', 'example.com', false],
  ['example.com:443', 'example.com', true],
  ['example.com:443', 'example.com:8443', false],
  ['10.0.0.0/8', '10.2.3.4', true],
  ['10.0.0.0/8,10.0.0.0/99,0.1', '11.0.0.1', false],
  ['10.2.3.4:9', '10.2.3.4:9', true],
  ['fd00::/8', '[fd00::5]', true],
  ['[fd00::5]:443', '[fd00::5]', true],
])('no_proxy=%s and %s: direct is %s', (NO_PROXY, host, direct) => {
  expect(proxyFor(`https://${host}`, { ...ALL, NO_PROXY }) === undefined).toBe(direct);
});

test('credentials are decoded and kept apart from the address', () => {
  expect(proxyFor('https://far', { HTTPS_PROXY: 'https://CORP%5Cme:p%40ss@proxy:3128/' })).toEqual({
    variable: 'HTTPS_PROXY',
    origin: 'https://proxy:3128',
    credentials: { username: 'CORP\\me', password: 'p@ss' },
  });
});

test.each([
  ['https', 'socks5://me:hunter2@p:1'],
  ['https', 'http://me:hunter2%@p:1'],
  ['https', 'http://me:hunter2/x@p:1'],
  ['https', 'http://hunter2:12#x@p:1'],
  ['grpc', 'https://me:hunter2@p:1'],
])('a proxy that %s cannot use is refused without being quoted: %s', (protocol, https_proxy) => {
  const use = () => proxyFor(`${protocol}://far`, { https_proxy });
  expect(use).toThrow(/^https_proxy names no proxy .* add far to no_proxy\.$/);
  expect(use).not.toThrow('hunter2');
});
