import { randomBytes } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { tryPort } from '../../../dist/worker/embedded/ports.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';

const module = (text: string) => folderWith({ 'main.tf': text });
const TYPED =
  'variable "size" { type = number }\nvariable "token" { default = "" }\nresource "terraform_data" "a" { input = var.size }';
let world: World;

beforeAll(async () => {
  world = await startWorld();
  await world.tempeh.instance('kept').apply({ module: module(TYPED), inputs: { size: 1 } });
});

async function expectRefusal(args: string[], message: RegExp, env: NodeJS.ProcessEnv = {}) {
  const before = await world.tempeh.list();
  const { exitCode, stderr, all } = await world.cli(args, { env: { TOKEN: 'token-77d1', ...env } });
  expect(stderr).toMatch(message);
  expect(exitCode).toBe(1);
  expect(all).not.toMatch(/\n\s+at |token-77d1/);
  expect(await world.tempeh.list()).toEqual(before);
}

const create = (text: string, ...more: string[]) => ['apply', 'new', '--module', module(text), '--yes', ...more];

it.each<[string, () => string[], RegExp]>([
  ['an unknown instance', () => ['refresh', 'nobody'], /no instance named nobody.*tempeh list/],
  ['a name that is unsafe as a path', () => ['status', '../kept'], /not a valid instance name. Use up to 63/],
  ['a name that is too long', () => ['plan', 'a'.repeat(64)], /not a valid instance name/],
  ['a missing module', () => ['apply', 'new', '--module', './absent', '--yes'], /absent/],
  ['broken HCL', () => create('\nresource "a" "b" {\n  x = \n}'), /main\.tf.{1,8}3/],
  ['a bad reference', () => create('\noutput "a" { value = var.absent }'), /main\.tf line 2/],
  ['an unknown variable', () => create(TYPED, '--var', 'size=1', '--var', 'sise=2'), /sise.*size/],
  ['a missing variable', () => create(TYPED), /needs a value for the variable size. Give it with --var/],
  [
    'a mistyped variable',
    () => ['apply', 'kept', '--yes', '--var', 'size=big', '--secret', 'token=env:TOKEN'],
    /size.*number/,
  ],
  [
    'a secret on the command line',
    () => ['plan', 'kept', '--secret', 'token=token-77d1'],
    /must be given as env:VAR or file:PATH/,
  ],
  ['a secret after an unknown flag', () => ['plan', 'kept', '--secrt=token-77d1'], /unknown option '--secrt'/],
  [
    'a backend block and no state',
    () => create('terraform {\n backend "s3" {}\n}', '--root'),
    /own backend "s3" block.*tempeh adopt/,
  ],
  [
    'settings that the module would override',
    () =>
      create(
        'provider "tls" {\n proxy { from_env = false }\n}',
        '--provider-file',
        join(folderWith({ 'p.yaml': 'tls: { proxy: { from_env: true } }' }), 'p.yaml'),
      ),
    /tls.*main\.tf/s,
  ],
  ['an apply with no terminal and no --yes', () => ['apply', 'kept', '--var', 'size=2'], /needs consent.*Add --yes/],
  ['a destroy with no terminal and no --yes', () => ['destroy', 'kept'], /needs consent.*Add --yes/],
  ['a bad label', () => ['set', 'kept', '--label', 'a b=c'], /not a valid label key/],
  ['a plan that does not exist', () => ['approve', 'kept', 'abc'], /does not await approval/],
])('refuses %s', (_, args, message) => expectRefusal(args(), message));

it('refuses a root whose own state file has resources, and points to adopt', async () => {
  const root = folderWith({ 'main.tf': TYPED, 'terraform.tfstate': await world.tempeh.instance('kept').state.pull() });
  await expectRefusal(['apply', 'new', '--module', root, '--root', '--yes'], /create them a second time.*tempeh adopt/);
});

it('gives an error as JSON too', async () => {
  const unknown = await world.cli(['status', 'kept', '--bogus=token-77d1', '--json']);
  expect(JSON.parse(unknown.stdout).error).toEqual({ code: 'invalid-input', message: "unknown option '--bogus'" });
  const { stdout } = await world.cli(['status', 'nobody', '--json']);
  expect(JSON.parse(stdout)).toEqual({
    error: { code: 'unknown-instance', message: expect.stringContaining('nobody') },
  });
});

it('says that Temporal cannot be reached', async () => {
  const env = { TEMPORAL_ADDRESS: `127.0.0.1:${await tryPort(0)}` };
  await expectRefusal(['refresh', 'kept'], /Temporal at 127.0.0.1:\d+ cannot be reached.*TEMPORAL_ADDRESS/, env);
  const doctor = await world.cli(['doctor', '--json'], { env });
  expect(doctor.exitCode).toBe(1);
  expect(JSON.parse(doctor.stdout).filter(({ status }) => status !== 'ok')).toMatchObject([
    { name: 'temporal', status: 'failed' },
  ]);
});

function copyOfHome(): string {
  const home = scratch();
  for (const name of ['store', 'key']) cpSync(join(world.home, name), join(home, name), { recursive: true });
  return home;
}

it('tells a wrong key from a missing one', async () => {
  await expectRefusal(['status', 'kept'], /wrong key.*Set TEMPEH_KEY/, {
    TEMPEH_KEY: randomBytes(32).toString('base64'),
  });
  const home = copyOfHome();
  rmSync(join(home, 'key'));
  await expectRefusal(['status', 'kept'], /its key is missing/, { TEMPEH_HOME: home });
  expect(readdirSync(home)).toEqual(['store']);
});

it.each([
  ['damaged', -1, /damaged/],
  ['of a newer format', 6, /newer.*[Uu]pgrade/],
])('says when a blob is %s', async (_, offset, message) => {
  const home = copyOfHome();
  const blobs = join(home, 'store', 'blobs');
  for (const entry of readdirSync(blobs, { recursive: true, withFileTypes: true }).filter((one) => one.isFile())) {
    const bytes = readFileSync(join(entry.parentPath, entry.name));
    bytes[(offset + bytes.length) % bytes.length] ^= 64;
    writeFileSync(join(entry.parentPath, entry.name), bytes);
  }
  await expectRefusal(['state', 'pull', 'kept'], message, { TEMPEH_HOME: home });
});

it('gives up when no worker comes, and a worker that comes later runs no command that was given up', async () => {
  await world.worker.kill('SIGTERM');
  await expectRefusal(['destroy', 'kept', '--yes'], /No worker answered.*within 15 seconds.*tempeh worker/);
  const kept = world.tempeh.instance('kept');
  await expect(kept.destroy({ signal: AbortSignal.timeout(2000) })).rejects.toMatchObject({ name: 'TimeoutError' });
  await world.startWorker();
  await kept.refresh();
  await until('it is idle', async () => (await kept.status()).operation === null);
  expect(await kept.status()).toMatchObject({ status: 'ready', stateVersion: 1 });
});
