import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { readSettings } from '../../src/model/settings.js';

test("everything defaults to the user's data directory", () => {
  expect(readSettings({ HOME: '/home/ada', TEMPEH_STORE: '' })).toMatchObject({
    home: '/home/ada/.local/share/tempeh',
    store: '/home/ada/.local/share/tempeh/store',
    workDir: '/home/ada/.local/share/tempeh/work',
    defaultStore: true,
    leaseMs: 30_000,
    idleMs: 60_000,
    proxy: true,
  });
  expect(readSettings({ XDG_DATA_HOME: '/data' }).home).toBe('/data/tempeh');
});

test('paths become absolute, and other values are parsed', () => {
  const paths = { HOME: '/home/ada', TEMPEH_HOME: 'here', TEMPEH_KEY_FILE: '~/key', TEMPEH_STORE: 's3://bucket/a/b/' };
  expect(readSettings({ ...paths, TEMPEH_LEASE_SECONDS: '1.5', TEMPEH_PROVIDER_PROXY: 'off' })).toMatchObject({
    home: resolve('here'),
    keyFile: '/home/ada/key',
    store: 's3://bucket/a/b',
    defaultStore: false,
    leaseMs: 1500,
    proxy: false,
  });
});

test.each([
  ['TEMPEH_STORE', 'gs://bucket'],
  ['TEMPEH_STORE', 's3://'],
  ['TEMPEH_STORE', 's3://bucket/../other'],
  ['TEMPEH_STORE_ENDPOINT', 'localhost:8333'],
  ['TEMPEH_STORE_ENDPOINT', 'http://127.0.0.1:8333'],
  ['TEMPEH_LEASE_SECONDS', '0'],
  ['TEMPEH_LEASE_SECONDS', '30s'],
  ['TEMPEH_IDLE_SECONDS', '-1'],
  ['TEMPEH_PROVIDER_PROXY', 'maybe'],
])('%s=%s alone is refused by name', (name, value) => {
  expect(() => readSettings({ [name]: value })).toThrow(name);
});
