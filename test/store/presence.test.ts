import { expect, test } from 'vitest';
import { readSettings } from '../../src/model/settings.js';
import { openStore } from '../../src/store/open.js';
import { announce, unsandboxedWorkers, WORKERS } from '../../src/store/presence.js';
import { scratch } from '../support/tools.js';

test('a worker counts as unsandboxed unless it is known to have a sandbox', async () => {
  const settings = readSettings({ TEMPEH_HOME: scratch() });
  const store = await openStore(settings);
  await announce(store, settings, 'with', true);
  expect(await unsandboxedWorkers(store)).toEqual([]);

  await announce(store, settings, 'without');
  await store.putJson(`${WORKERS}first-release`, { host: 'first-release', home: 'h:/', keyIds: [] });
  await store.blobs.put(`${WORKERS}damaged`, Buffer.from('garbled'));
  expect((await unsandboxedWorkers(store)).sort()).toEqual(['damaged', 'first-release', 'without']);
});
