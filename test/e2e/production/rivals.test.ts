import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { heldModule, plainModule } from '../../support/modules.js';
import { scratch } from '../../support/tools.js';
import { startWorld, until, type World } from '../../support/world.js';

// Two Temporals on one store: by mistake, after a move, or as two runners that each use the embedded server.

const gate = scratch();
const module = plainModule();
let [first, second]: World[] = [];
beforeAll(async () => {
  // A plan of the first's waits for as long as a file has its instance's name.
  const policy = `while [ -e ${gate}/$TEMPEH_INSTANCE ]; do touch ${gate}/reached; sleep 0.1; [ -e ${gate}/go ] && break; done`;
  first = await startWorld({ env: { TEMPEH_POLICY_COMMAND: `cat >/dev/null; ${policy}; true` } });
  second = await startWorld({ env: { TEMPEH_HOME: first.home, TEMPEH_WORK_DIR: scratch() }, ownServer: true });
});
const both = (name: string) => [first.tempeh.instance(name), second.tempeh.instance(name)] as const;

test('a Temporal that has missed some operations goes on from the store, not from what it remembers', async () => {
  const [here, there] = both('turns');
  await here.apply({ module });
  await there.apply({ inputs: { value: 'two' }, settings: { protect: true } });

  const { plan, stateVersion } = await here.apply({ inputs: { value: 'three' } });
  expect(plan?.changes[0]?.attributes).toContainEqual({ path: 'input', before: '"two"', after: '"three"' });
  expect(stateVersion).toBe(3);

  await there.set({ labels: { from: 'there' } });
  await here.set({ labels: { also: 'here' } });
  expect(await there.status()).toMatchObject({ labels: { from: 'there', also: 'here' }, protect: true });
});

test('an expiry that was lifted elsewhere destroys nothing', async () => {
  const [here, there] = both('reprieved');
  await here.apply({ module });
  await there.refresh();
  await here.set({ ttl: '8s' });
  await there.set({ ttl: null });
  const runOf = async () => (await first.temporal.workflow.getHandle('tempeh/reprieved').describe()).runId;
  const stale = await runOf();
  await until('its timer has fired', async () => (await runOf()) !== stale);
  await here.refresh();
  expect(await here.status()).toMatchObject({ status: 'ready', expiresAt: null });
});

test('of two that plan at once, one applies', async () => {
  const [[here, there], held] = [both('raced'), heldModule()];
  held.release();
  writeFileSync(join(gate, 'raced'), '');
  const losing = here.apply({ module: held.module }).catch((error) => error);
  await until('the first has planned', () => existsSync(join(gate, 'reached')));
  await there.apply({ module: held.module });
  writeFileSync(join(gate, 'go'), '');

  expect(await losing).toMatchObject({ code: 'unavailable', message: expect.stringContaining('before any change') });
  expect((await here.apply()).plan?.changed).toBe(false);
  expect(held.runs()).toHaveLength(1);
  expect(await here.history()).toHaveLength(1);
});

test("one that meets the other's apply waits for it, and starts from its state", async () => {
  const [[here, there], held] = [both('followed'), heldModule()];
  const applying = here.apply({ module: held.module });
  await held.reached();
  const { operationId } = await there.apply({ module: held.module, detach: true });
  held.release();

  expect((await applying).stateVersion).toBe(1);
  expect((await there.logs({ operationId, follow: true })).at(-1)).toMatchObject({ text: 'The apply succeeded.' });
  expect(held.runs()).toHaveLength(1);
  expect(await here.status()).toMatchObject({ status: 'ready', stateVersion: 1 });
});

test('a client that falls back on its embedded server is told of the workers that the store has', async () => {
  const shared = { TEMPEH_STORE: join(first.home, 'store'), TEMPEH_KEY_FILE: join(first.home, 'key') };
  const env = { ...shared, TEMPEH_HOME: scratch(), TEMPORAL_ADDRESS: '', TEMPEH_IDLE_SECONDS: '0' };
  const result = await first.cli(['set', 'turns', '--label', 'by=laptop'], { env });
  expect(result).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('workers of another Temporal') });
  for (const doctor of [first.cli(['doctor'], { env }), first.cli(['doctor'])]) {
    expect((await doctor).stdout).toContain('served through another Temporal');
  }
});

test('a Temporal that is restored from a backup goes on from the store', async () => {
  const [live, backup] = [scratch(), scratch()];
  const world = await startWorld({ ownServer: { dbFile: join(live, 'temporal.db') } });
  const instance = world.tempeh.instance('rewound');
  await instance.apply({ module });
  await world.worker?.kill('SIGTERM');
  await world.server.stop();
  cpSync(live, backup, { recursive: true });

  for (const [dir, value, stateVersion] of [
    [live, 'two', 2],
    [backup, 'three', 3],
  ] as const) {
    const next = await startWorld({
      ownServer: { dbFile: join(dir, 'temporal.db') },
      env: { TEMPEH_HOME: world.home },
    });
    expect(await next.tempeh.instance('rewound').apply({ inputs: { value } })).toMatchObject({ stateVersion });
    await next.worker?.kill();
    await next.server.stop();
  }
  expect((await instance.history()).map(({ changed }) => changed.length)).toEqual([0, 1, 1]);
});
