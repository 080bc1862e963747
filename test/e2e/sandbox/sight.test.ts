import { copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { descendantsOf, partsUnder } from '../../../bench/chaos/processes.mjs';
import { gone } from '../../support/processes.js';
import { type RestApi, startRestApi } from '../../support/rest-api.js';
import { olderEngine } from '../../support/tools.js';
import { fixture, folderWith, startWorld, until, type World } from '../../support/world.js';
import { object, PRELUDE } from '../crash/scene.js';

const VARIABLES = { WORKERS_SECRET: 'never-passed', PASSED_TOKEN: 'passed-token' };
const GIVEN = 'passed-path passed-variable spec-variable';

let world: World;
let api: RestApi;
let sandboxed: Awaited<ReturnType<World['startWorker']>>;
const passed = join(folderWith({ passed: 'text' }), 'passed');
beforeAll(async () => {
  [world, api] = await Promise.all([startWorld({ worker: false }), startRestApi()]);
  folderWith({ 'own-file': 'text' }, world.env.HOME);
  folderWith({ 'work/instances/neighbour/secret': 'text' }, world.home);
  const flags = ['--sandbox', '--sandbox-path', passed, '--sandbox-env', 'PASSED_TOKEN'];
  sandboxed = await world.startWorker(VARIABLES, flags);
});
afterAll(() => api.close());

async function pry(name: string, worker: number, options = {}) {
  const instance = world.tempeh.instance(name);
  const places = {
    KEY: join(world.home, 'key'),
    STORE: join(world.home, 'store'),
    NEIGHBOUR: join(world.home, 'work/instances/neighbour/secret'),
    RUNS: join(world.home, 'work/runs'),
    CACHE: join(world.home, 'work/cache/providers'),
    OWN_FILE: join(world.env.HOME as string, 'own-file'),
    WORKER: `${worker}`,
    PASSED: passed,
  };
  await instance.apply({ module: fixture('prying'), inputs: { places }, plainEnv: { FROM_SPEC: 'x' }, ...options });
  return Object.fromEntries(Object.entries(await instance.outputs()).map(([name, { value }]) => [name, value]));
}

const doctor = async () => JSON.parse((await world.cli(['doctor', '--json'])).stdout).at(-1);

test.each([
  ['tofu', false],
  ['terraform', true],
])('with %s (root: %s) a module finds only what it is given', async (engine, root) => {
  const found = await pry(engine, sandboxed.pid, { engine, root });
  expect(found).toEqual({ at_plan: GIVEN, at_apply: GIVEN, by_function: false });
});

test("an engine version from the worker's home is confined too, and edits state", async () => {
  const folder = join(world.home, 'tools', 'tofu-1.9.1');
  mkdirSync(folder, { recursive: true });
  copyFileSync(olderEngine('tofu', '1.9.1'), join(folder, 'tofu'));
  const found = await pry('older', sandboxed.pid, { engineVersion: '1.9.1', root: true });
  expect(found).toEqual({ at_plan: GIVEN, at_apply: GIVEN, by_function: false });
  expect(await world.cli(['state', 'rm', 'older', 'terraform_data.at_apply', '--yes'])).toMatchObject({ exitCode: 0 });
  const state = JSON.parse(Buffer.from(await world.tempeh.instance('older').state.pull()).toString());
  expect(state.terraform_version).toBe('1.9.1');
  expect(state.resources).not.toContainEqual(expect.objectContaining({ type: 'terraform_data' }));
});

test('the same module finds everything on a worker with no sandbox, which doctor names', async () => {
  expect(await doctor()).toMatchObject({
    name: 'sandbox',
    status: 'ok',
    message: expect.stringMatching(/^every worker has one/),
  });
  const plain = await world.startWorker(VARIABLES, ['--pool', 'plain']);
  const all = `key store neighbour home runs process variable cache-users writable-cache writable-path ${GIVEN}`;
  const found = await pry('control', plain.pid, { settings: { pool: 'plain' } });
  expect(found).toEqual({ at_plan: all, at_apply: all, by_function: true });
  expect(await doctor()).toMatchObject({ status: 'warning', message: expect.stringContaining(`-${plain.pid}-`) });
  await plain.kill('SIGTERM');
});

test('a link that a module leaves is kept as a link, and leads nowhere on the next run', async () => {
  const main = `variable "key" {}
    resource "terraform_data" "link" {
      provisioner "local-exec" { command = "ln -s \${var.key} kept && mkfifo pipe" }
    }
    data "external" "kept" {
      program    = ["sh", "-c", "printf '{\\"to\\": \\"%s\\", \\"text\\": \\"%s\\"}' $(readlink kept) $(cat kept)"]
      depends_on = [terraform_data.link]
    }
    output "kept" { value = data.external.kept.result }`;
  const [instance, key] = [world.tempeh.instance('linker'), join(world.home, 'key')];
  await instance.apply({ module: folderWith({ 'main.tf': main }), inputs: { key }, root: true });
  await instance.refresh();
  expect(await instance.outputs()).toMatchObject({ kept: { value: { to: key, text: '' } } });
  await instance.destroy();
});

test('$env reads only what is passed, and a quick check runs in a sandbox that ends with its worker', async () => {
  const instance = world.tempeh.instance('quick');
  const main = PRELUDE.replace(/variable "url".*/s, '') + object('web', '', '{ id = "web" }');
  const reading = ($env: string) => ({
    module: folderWith({ 'main.tf': main }),
    providers: { restapi: { uri: api.url, write_returns_object: true, headers: { Token: { $env } } } },
  });
  await expect(instance.apply(reading('WORKERS_SECRET'))).rejects.toThrow('WORKERS_SECRET, which is not set');
  api.token = VARIABLES.PASSED_TOKEN;
  await instance.apply(reading('PASSED_TOKEN'));
  await until('it has a recording', async () => (await instance.check()).quick);

  let release = () => {};
  const held = new Promise<void>((reached) => {
    api.before = () =>
      new Promise((resolve) => {
        release = () => resolve(undefined);
        reached();
      });
  });
  void instance.check().catch(() => undefined);
  await held;
  const { providers, engines } = partsUnder(sandboxed.pid);
  const all = descendantsOf(sandboxed.pid);
  expect(engines).toEqual([]);
  expect(providers).not.toEqual([]);
  for (const pid of providers) expect(existsSync(`/proc/${pid}/root${world.home}/key`)).toBe(false);
  expect(existsSync(`/proc/${providers.at(-1)}/root${passed}`)).toBe(true);
  await sandboxed.kill();
  await gone(all);
  release();
});
