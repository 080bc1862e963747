import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Connection } from '@temporalio/client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { attachEmbedded, keeperRunning } from '../../../src/client/embedded.js';
import { claimFile, keeperFolder } from '../../../src/client/keeper-link.js';
import { readSettings } from '../../../src/model/settings.js';
import { generateKey } from '../../../src/store/keys.js';
import { openStore, openStoreWith } from '../../../src/store/open.js';
import { claimFolder } from '../../../src/worker/embedded/claim.js';
import { startDevServer } from '../../../src/worker/embedded/dev.js';
import { tryPort } from '../../../src/worker/embedded/ports.js';
import { scratch, tools } from '../../support/tools.js';

const ENTRY = fileURLToPath(new URL('keeper-entry.mjs', import.meta.url));
const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
const portIsFree = async (address: string) => expect(await tryPort(Number(address.split(':')[1]))).toBeDefined();

async function newHome(env: NodeJS.ProcessEnv = {}) {
  const settings = readSettings({ ...tools.env, TEMPEH_HOME: scratch(), ...env });
  const store = await openStore(settings);
  const file = (name: string) => join(settings.home, name);
  const notices: string[] = [];
  const notice = (text: string) => void notices.push(text);
  onTestFinished(() => rmSync(settings.home, { recursive: true, force: true, maxRetries: 10 }));
  return {
    settings,
    store,
    file,
    notices,
    lines: (name: string) =>
      (existsSync(file(name)) ? readFileSync(file(name), 'utf8').trim().split('\n') : []).map((line) =>
        JSON.parse(line),
      ),
    gone: () => eventually(async () => expect(await keeperRunning(settings, store)).toBe(false)),
    async attach(as = store) {
      const attachment = await attachEmbedded(settings, as, notice, ENTRY);
      onTestFinished(attachment.detach);
      return attachment;
    },
    async dev(port = 0) {
      const server = await startDevServer({ settings, store, port, uiPort: 0, notice });
      onTestFinished(server.stop);
      return server;
    },
  };
}

/** Names the database behind an address. */
async function clusterAt(address: string): Promise<string> {
  const connection = await Connection.connect({ address });
  return (await connection.workflowService.getClusterInfo({}).finally(() => connection.close())).clusterId;
}

test('ten commands at once share one server, which has none of their credentials and goes with its home', async () => {
  const credentials = { AWS_SECRET_ACCESS_KEY: 'cloud-secret', TF_TOKEN_x: 'token-secret', TEMPEH_KEY: generateKey() };
  const home = await newHome(credentials);
  expect(await keeperRunning(home.settings, home.store)).toBe(false);
  const attachments = await Promise.all(Array.from({ length: 10 }, () => home.attach()));
  const { address, standing, uiUrl } = await home.attach();
  expect(new Set(attachments.map((attachment) => attachment.address))).toEqual(new Set([address]));
  expect({ address, standing, uiUrl }).toEqual({ address: expect.stringMatching(/^127\.0\.0\.1:/), standing: false });
  expect(await clusterAt(address)).not.toBe('');
  expect(home.lines('starts')).toHaveLength(1);
  for (const secret of Object.values(credentials)) expect(JSON.stringify(home.lines('starts'))).not.toContain(secret);

  rmSync(home.settings.home, { recursive: true, maxRetries: 10 });
  await eventually(() => portIsFree(address));
  expect(existsSync(home.settings.home)).toBe(false);
});

test('the keeper learns keys, stays while there is work, and exits when there is none', async () => {
  const home = await newHome({ TEMPEH_IDLE_SECONDS: '0' });
  writeFileSync(home.file('busy'), '');
  const first = await home.attach();
  const keys = [generateKey(), ...home.store.access().keys];
  (await home.attach(await openStoreWith({ ...home.store.access(), keys }))).detach();
  first.detach();
  await eventually(() => expect(home.lines('asked').length).toBeGreaterThan(2));
  expect(home.lines('asked').at(-1)).toEqual({ busy: true, keys: keys.toReversed() });
  await expect(home.dev()).rejects.toMatchObject({ code: 'refused' });

  rmSync(home.file('busy'));
  await home.gone();
  await portIsFree(first.address);
});

test('a command that comes while the keeper exits gets a new one, on the same database', async () => {
  const home = await newHome({ TEMPEH_IDLE_SECONDS: '0' });
  const first = await home.attach();
  const cluster = await clusterAt(first.address);
  first.detach();
  await eventually(() => expect(home.lines('asked')).not.toEqual([]));
  expect(await clusterAt((await home.attach()).address)).toBe(cluster);
  expect(home.lines('starts')).toHaveLength(2);
});

test('kill -9 of the keeper ends its server, and an attached command brings both back at the same address', async () => {
  const home = await newHome();
  const first = await home.attach();
  process.kill(home.lines('starts')[0].pid, 'SIGKILL');
  await eventually(() => expect(home.lines('starts')).toHaveLength(2));
  const second = await home.attach();
  expect(second.address).toBe(first.address);

  first.detach();
  second.detach();
  process.kill(home.lines('starts')[1].pid, 'SIGKILL');
  await eventually(() => portIsFree(first.address));
  await home.gone();
});

test('notices and start-up errors reach the command', async () => {
  const bin = scratch();
  writeFileSync(join(bin, 'micromamba'), `#!/bin/sh\n/bin/mkdir -p "$5/bin"; /bin/cp "$0.package" "$5/bin/temporal"`, {
    mode: 0o755,
  });
  writeFileSync(join(bin, 'micromamba.package'), '#!/bin/sh\necho "unknown flag" >&2; exit 1');
  const home = await newHome({ PATH: bin });
  await expect(home.attach()).rejects.toThrow('Temporal did not start: unknown flag');
  expect(home.notices).toEqual([expect.stringContaining('Installing the Temporal CLI')]);
  await home.gone();
});

test('a failed start is not held against the next command', async () => {
  const home = await newHome();
  writeFileSync(home.file('broken'), '');
  await expect(home.attach()).rejects.toThrow('the coordinator is broken');
  rmSync(home.file('broken'));
  expect((await home.attach()).standing).toBe(false);
});

test('dev takes the database from an idle keeper, serves commands and the UI, and admits no second dev', async () => {
  const home = await newHome();
  const command = await home.attach();
  const cluster = await clusterAt(command.address);
  await expect(home.dev()).rejects.toThrow('Another tempeh command');
  command.detach();

  const dev = await home.dev();
  expect(await clusterAt(dev.address)).toBe(cluster);
  expect(await home.attach()).toMatchObject({ address: dev.address, uiUrl: dev.uiUrl, standing: true });
  await eventually(async () => expect((await fetch(dev.uiUrl)).status).toBe(200));
  await expect(home.dev()).rejects.toThrow('already running');
  await dev.stop();
  await dev.exited;
  expect(await keeperRunning(home.settings, home.store)).toBe(false);
});

test('dev names a port that is taken, and lets go of the database', async () => {
  const home = await newHome();
  const squatter = createServer().listen(0, '127.0.0.1');
  await once(squatter, 'listening');
  onTestFinished(() => void squatter.close());
  const { port } = squatter.address() as AddressInfo;
  await expect(home.dev(port)).rejects.toThrow(new RegExp(`Port ${port} .* --port`));
  expect(await keeperRunning(home.settings, home.store)).toBe(false);
});

test.each(['short', 'long'.repeat(40)])('of many claimants one wins, whatever was left behind (%#)', async (name) => {
  const home = await newHome({ TEMPEH_HOME: join(scratch(), name) });
  const folder = keeperFolder(home.settings, home.store);
  mkdirSync(folder, { recursive: true });
  writeFileSync(claimFile(folder, 6), '{"cut sho');
  const reusedPid = { folder: realpathSync(folder), socket: 'dead.sock', pid: process.pid };
  writeFileSync(claimFile(folder, 7), JSON.stringify(reusedPid));
  for (let round = 0; round < 3; round++) {
    const claims = (await Promise.all(Array.from({ length: 10 }, () => claimFolder(folder, () => {})))).filter(Boolean);
    expect(claims).toHaveLength(1);
    expect(await claims[0]?.intact()).toBe(true);

    const copy = readSettings({ TEMPEH_HOME: scratch() });
    cpSync(home.settings.home, copy.home, { recursive: true, filter: (path) => !path.endsWith('.sock') });
    expect(await keeperRunning(copy, home.store)).toBe(false);
    await claims[0]?.release();
  }
});
