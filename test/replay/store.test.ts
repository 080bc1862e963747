import { describe, expect, test } from 'vitest';
import { readEverything } from '../../scripts/release-scenario.mjs';
import { folderWith, startWorld } from '../support/world.js';
import { RELEASES, recorded } from './releases.js';

describe.each(RELEASES)('the store of %s', (release) => {
  const { key, seen } = recorded<{ key: string; seen: object }>(release, 'expected.json');

  function unpack() {
    const files = Object.entries(recorded<Record<string, string>>(release, 'store.json.gz'));
    const store = folderWith(Object.fromEntries(files.map(([path, text]) => [path, Buffer.from(text, 'base64')])));
    return { TEMPEH_STORE: store, TEMPEH_KEY: key };
  }

  test('reads as it did then, and carries on: an instance changes, and an interrupted one recovers', async () => {
    const { tempeh } = await startWorld({ env: unpack() });
    expect(await readEverything(tempeh)).toMatchObject(seen);

    const [changed] = await Promise.all([
      tempeh.instance('kept').apply({ inputs: { value: 'upgraded' } }),
      tempeh.instance('interrupted').recover({ retry: true }),
    ]);
    expect(changed.outputs).toEqual({ value: 'upgraded' });
    expect(changed.plan?.changes).toMatchObject([{ address: 'terraform_data.value', action: 'update' }]);
    expect((await tempeh.instance('interrupted').status()).status).toBe('ready');
  });
});
