import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { descendantsOf } from '../../../bench/chaos/processes.mjs';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { isRunning, kill } from '../../support/processes.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, textOf, until, type World } from '../../support/world.js';
import { LEASE } from './scene.js';

const PLAIN = 'resource "terraform_data" "a" {}';

const isSupervisor = (pid: number) =>
  isRunning(pid) && /supervisor.main/.test(readFileSync(`/proc/${pid}/cmdline`, 'utf8'));

let world: World;
beforeAll(async () => {
  world = await startWorld({ env: LEASE });
});

test('a cancel keeps the error of a resource that had failed before it', async () => {
  const module = folderWith({
    'main.tf': `resource "local_file" "bad" {
        filename = "/dev/null/cannot/be/here"
        content  = "x"
      }
      resource "time_sleep" "slow" { create_duration = "1h" }`,
  });
  const instance = world.tempeh.instance('cancelled');
  const ended = instance.apply({ module }).catch((error) => error);
  await until('one create has failed', async () =>
    (await instance.logs().catch(() => [])).some((event) => event.type === 'progress' && event.phase === 'failed'),
  );
  await instance.cancel();
  expect(await ended).toMatchObject({ code: 'cancelled', message: expect.stringContaining('not a directory') });
  expect(textOf(await instance.logs())).toContain('not a directory');
});

test('an apply that cannot start says why, once', async () => {
  const instance = world.tempeh.instance('unstarted');
  const { planId } = await instance.plan({ module: folderWith({ 'main.tf': PLAIN }) });
  const store = await openStore(readSettings(world.env));
  const { key } = (await store.list('blobs/')).find((blob) => blob.key.startsWith(`blobs/${planId}`)) ?? { key: '' };
  const { file } = (await store.getJson(key)) as { file: string };
  await store.delete(`blobs/${file}`);

  await expect(instance.approve(planId)).rejects.toMatchObject({
    code: 'damaged',
    message: expect.stringContaining(`blobs/${file} is missing`),
  });
  expect((await instance.status()).status).toBe('failed');
});

test('a supervisor that dies as it starts has its last words in the log, masked', async () => {
  const flag = join(scratch(), 'refuse');
  const certificates = join(scratch(), 'a-secret-name.pem');
  // Node warns of this file on standard error, and a policy command runs between a supervisor's start and its job.
  const policy = `cat >/dev/null; [ ! -e ${flag} ] || { touch ${flag}.reached; while [ -e ${flag} ]; do sleep 0.05; done; }`;
  const worker = await world.startWorker({ NODE_EXTRA_CA_CERTS: certificates, TEMPEH_POLICY_COMMAND: policy }, [
    '--pool',
    'dying',
  ]);
  writeFileSync(flag, '');
  const instance = world.tempeh.instance('dying');
  const spec = {
    module: folderWith({ 'main.tf': PLAIN }),
    env: { TOKEN: 'a-secret-name' },
    settings: { pool: 'dying' },
  };
  const applying = instance.apply(spec);
  await until('it has planned', () => existsSync(`${flag}.reached`));
  await kill(...descendantsOf(worker.pid).filter(isSupervisor));
  rmSync(flag);
  await applying;

  const log = textOf(await instance.logs());
  expect(log).toMatch(/Its supervisor was ended by SIGKILL:\n.*extra certs.*\(redacted\)/);
  expect(log).not.toContain('a-secret-name');
});

test('no control or bidi character of a module reaches the terminal or the log', async () => {
  const module = folderWith({
    'main.tf': `resource "terraform_data" "a" {
        provisioner "local-exec" { command = "printf 'x\\\\302\\\\233y\\\\342\\\\200\\\\256z\\\\n'" }
      }
      output "o" { value = "x\\u009by\\u202ez" }`,
  });
  const commands = [
    ['apply', 'raw', '--module', module, '--yes'],
    ['logs', 'raw'],
    ['outputs', 'raw'],
    ['outputs', 'raw', '--json'],
  ];
  const shown = [];
  for (const args of commands) shown.push((await world.cli(args)).all);
  for (const text of [...shown, textOf(await world.tempeh.instance('raw').logs())]) {
    expect(text).toContain('x\\u009by\\u202ez');
    expect(text).not.toMatch(/[\u009b\u202e]/);
  }
  expect(JSON.parse(shown.at(-1) ?? '').o.value).toBe('x\u009by\u202ez');
});

test('adopt refuses a state that nests too deep, and takes one at the limit', async () => {
  const stateOf = (depth: number) =>
    `{"version":4,"serial":1,"lineage":"deep","resources":[],\n"outputs":{"o":{"type":${'["list",'.repeat(depth)}"string"${']'.repeat(depth)},"value":${'['.repeat(depth)}${']'.repeat(depth)}}}}`;
  const module = folderWith({ 'main.tf': PLAIN });
  const instance = world.tempeh.instance('deep');
  const refusal = { code: 'invalid-input', message: expect.stringMatching(/line 2: .*256 levels deep/) };
  await expect(instance.adopt({ module, state: stateOf(100_000), fileName: 'deep.tfstate' })).rejects.toMatchObject(
    refusal,
  );
  await expect(instance.adopt({ module, pulumi: stateOf(100_000) })).rejects.toMatchObject(refusal);
  expect((await instance.adopt({ module, state: stateOf(253) })).stateVersion).toBe(1);
  expect(Object.keys(await instance.outputs())).toEqual(['o']);
});
