import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { Tempeh } from '../../dist/index.js';
import { readEverything } from '../../scripts/read-everything.mjs';
import { MODULE } from '../../scripts/scenarios/stage.mjs';
import { startServer } from '../support/team.js';
import { folderWith, startWorld } from '../support/world.js';
import { RELEASES, recorded } from './releases.js';

/** Release 0.1.0 left only `key` and `seen`, and nothing that expires. */
interface Expected {
  key: string;
  seen: object;
  at?: string;
  /** The files whose review is `open`. */
  repository: Record<string, string>;
  credentials: { live: string[]; dead: string[] };
}

const CLOCK = new URL('clock.mjs', import.meta.url);

describe.each(RELEASES)('the store of %s', (release) => {
  const { key, seen, at, repository, credentials } = recorded<Expected>(release, 'expected.json');

  // Tokens, sessions and reviews expire, so the caller's clock starts where the recording ended.
  beforeEach(() => void (at && vi.useFakeTimers({ toFake: ['Date'], now: new Date(at), shouldAdvanceTime: true })));
  afterEach(() => void vi.useRealTimers());

  function unpack() {
    const files = Object.entries(recorded<Record<string, string>>(release, 'store.json.gz'));
    const store = folderWith(Object.fromEntries(files.map(([path, text]) => [path, Buffer.from(text, 'base64')])));
    return { TEMPEH_STORE: store, TEMPEH_KEY: key };
  }

  // A worker would destroy what has expired since, and abandon the runs that its Temporal lacks.
  test('reads as it did then', async () => {
    const { tempeh } = await startWorld({ env: unpack(), worker: false });
    expect(await readEverything(tempeh)).toMatchObject(seen);
  });

  test('carries on: an instance changes, and an interrupted one recovers', async () => {
    const { tempeh } = await startWorld({ env: unpack() });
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
    // The files are as old as their unpacking.
    vi.setSystemTime(vi.getRealSystemTime() + 60_000);
    expect((await tempeh.gc({ retention: '1s' })).removed.operations.count).toBeGreaterThan(0);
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

  if (release !== '0.1.0')
    describe('with what a team left in it', () => {
      test('merges an open review, takes that back, and refuses a review that was rolled back', async () => {
        const { tempeh } = await startWorld({ env: unpack() });
        const file = join(folderWith(repository), 'tempeh.yaml');
        await expect(tempeh.up({ file, reviewed: 'undone' })).rejects.toThrow('and then rolled back');
        const merge = await tempeh.up({ file, reviewed: 'open' });
        expect(merge.instances).toMatchObject([{ outcome: 'applied' }, { outcome: 'applied' }]);
        expect(await tempeh.instance('shop-net').output('value')).toBe('merged');
        expect((await tempeh.run(merge.id).undo()).ok).toBe(true);
      });

      test('undoes a run that stopped, rolls an instance back, checks one, and takes a check-in', async () => {
        const { tempeh } = await startWorld({ env: unpack() });
        const stopped = (await tempeh.runs()).find(({ status }) => status === 'stopped');
        expect((await tempeh.run(stopped.id).undo()).instances).toMatchObject([
          { name: 'canary', outcome: 'rolled-back' },
        ]);
        const { plan, outputs } = await tempeh.instance('reverted').rollback();
        expect(plan?.changes).toMatchObject([{ address: 'terraform_data.page', action: 'update' }]);
        expect(outputs.password).toBe('throwaway-password');
        expect(await tempeh.instance('checked').check()).toMatchObject({ outcome: 'clean' });
        const lent = tempeh.instance('lent');
        await lent.state.push(await lent.state.pull());
        expect((await lent.status()).status).toBe('ready');
      });

      // A saved plan needs the engine that made it. Once scripts/tools.mjs has a later one, give this an `olderEngine`.
      test('applies a plan at its second approval, and not at the first again', async () => {
        const { tempeh, env } = await startWorld({ env: unpack() });
        const instance = tempeh.instance('half-approved');
        const { planId } = await instance.pendingPlan();
        const approve = async (person: string) => {
          const theirs = await Tempeh.connect({ env: { ...env, TEMPEH_USER: person } });
          await theirs
            .instance(instance.name)
            .approve(planId)
            .finally(() => theirs.close());
          return instance.output('value');
        };
        expect([await approve('ann'), await approve('bob')]).toEqual(['one', 'approved']);
      });

      test('lets in its live token and session with their grant, and no other', async () => {
        const { env } = await startWorld({ env: unpack(), worker: false });
        const { url } = await startServer({ env: { ...env, NODE_OPTIONS: `--import=${CLOCK}`, CLOCK_STARTS_AT: at } });
        const whoami = (token: string) =>
          fetch(`${url}/api/v1/whoami`, { headers: { authorization: `Bearer ${token}` } });
        const grants = [{ role: 'planner', labels: { of: 'shop' }, pools: ['reading'] }];
        for (const token of credentials.live) expect(await (await whoami(token)).json()).toMatchObject({ grants });
        for (const token of credentials.dead) expect((await whoami(token)).status).toBe(401);
      });
    });

  if (release === '0.1.0')
    test('runs its modules by its own rules until --upgrade, and again after a rollback', async () => {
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
    });
});
