import { describe, expect, test } from 'vitest';
import { MODULE, readEverything } from '../../scripts/release-scenario.mjs';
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
    expect((await tempeh.instance('kept').status()).spec).toMatchObject({
      inputs: { value: expect.any(String) },
      layout: 'wrapped',
      moduleDigest: expect.stringMatching(/^[0-9a-f]{12}$/),
      engine: { name: 'tofu', version: expect.stringMatching(/^1\./) },
    });
    expect(await tempeh.search('terraform_data.value')).toContainEqual(expect.objectContaining({ instance: 'kept' }));

    const [changed] = await Promise.all([
      tempeh.instance('kept').apply({ inputs: { value: 'upgraded' } }),
      tempeh.instance('interrupted').recover({ retry: true }),
    ]);
    expect(changed.outputs).toEqual({ value: 'upgraded' });
    expect(changed.plan?.changes).toMatchObject([{ address: 'terraform_data.value', action: 'update' }]);
    expect((await tempeh.instance('interrupted').status()).status).toBe('ready');
  });

  test('has its history in the audit trail, also once gc has run', async () => {
    const { tempeh } = await startWorld({ env: unpack(), worker: false });
    await tempeh.gc({ retention: '1s' });
    const entries = await tempeh.audit();
    for (const { name } of await tempeh.list()) {
      const versions = await tempeh.instance(name).history();
      const noted = await tempeh.audit({ instance: name });
      expect(noted).toEqual(entries.filter(({ instance }) => instance === name));
      for (const { operationId, by } of versions)
        expect(noted.filter((entry) => entry.operationId === operationId)).toMatchObject([{ by, outcome: 'accepted' }]);
    }
    const approved = entries.find(({ action, stateVersion }) => action === 'approve' && stateVersion);
    const plan = await tempeh.instance(approved?.instance as string).findPlan(approved?.planId as string);
    expect(plan).toMatchObject({ planId: approved?.planId, changed: true });
    expect(entries.map(({ action }) => action)).toEqual(expect.arrayContaining(['plan', 'rollout']));
  });

  test.runIf(release === '0.1.0')(
    'runs its modules by its own rules until --upgrade, and again after a rollback',
    async () => {
      const { tempeh } = await startWorld({ env: unpack() });
      const instance = tempeh.instance('rolled');
      const module = folderWith({
        'main.tf': `${MODULE}
        variable "dir" { default = "pages" }
        output "relative" { value = fileset(var.dir, "*") }
        output "copied" { value = fileset(path.module, "pages/*") }
        output "path" { value = path.module }`,
        '.terraformignore': '*.bak',
        'pages/a.html': '',
        'pages/a.bak': '',
      });
      const spec = { module, inputs: { value: 'rolled' } };
      const old = await instance.apply(spec);
      expect(old.outputs).toMatchObject({ relative: [], copied: ['pages/a.bak', 'pages/a.html'] });
      expect(old.plan?.notes).toContainEqual(expect.stringMatching(/as release 0.1.0 did. After --upgrade, relative/));
      expect((await instance.plan({ ...spec, preview: true })).changed).toBe(false);

      const { outputs, plan } = await instance.apply({ ...spec, upgrade: true });
      expect(outputs).toMatchObject({ relative: ['a.html'], copied: ['pages/a.html'], path: old.outputs.path });
      expect(plan?.changes).toEqual([]);
      expect(plan?.notes.join('\n')).toMatch(/These differ: pages\/a.bak.*From this plan on.*relative paths/s);
      expect(await instance.plan({ ...spec, preview: true })).toMatchObject({ changed: false, notes: [] });
      expect((await instance.rollback()).outputs).toEqual(old.outputs);
    },
  );
});
