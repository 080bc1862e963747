import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { activityInfo } from '@temporalio/activity';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { execa } from 'execa';
import { beforeAll, describe, expect, it } from 'vitest';
import { type ApplyRequest, createActivities } from '../../../dist/activities/for-workflows.js';
import { scratch, tools } from '../../support/tools.js';
import { folderWith, startWorld, textOf, until, type World } from '../../support/world.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
let world: World;
beforeAll(async () => {
  // The saga example's own workflow runs in the namespace `default`.
  world = await startWorld({ ownServer: true });
});
const example = async (name: string) =>
  (await execa(process.execPath, [join(ROOT, 'examples', name, 'main.mjs')], { env: world.env, extendEnv: false }))
    .stdout;

describe('a caller that keeps the state', () => {
  it('creates, diffs, updates, reads and deletes', async () => {
    expect((await example('own-state')).split('\n')).toEqual([
      'create: changed true length 3',
      'diff: replace local_file.note',
      'update: changed true length 5',
      'update again: changed false',
      'read: changed true drifted local_file.note',
      'delete: destroyed',
    ]);
  });

  it('creates again after a delete, but may not start from a stale state or from none', async () => {
    const note = world.tempeh.instance('note');
    const stale = await note.state.pull({ version: 1 });
    const inputs = { path: join(scratch(), 'note'), text: 'again' };
    expect((await note.apply({ inputs, state: null })).changed).toBe(true);
    await expect(note.apply({ state: stale })).rejects.toThrow(/older/);
    await expect(note.apply({ state: null })).rejects.toThrow(/the store has one/);
  });
});

describe("Temporal's own CLI", () => {
  const temporal = async (...args: string[]) => {
    const target = ['--workflow-id', 'tempeh/cli', '--address', world.server.address, '--output', 'json'];
    const { stdout } = await execa(tools.temporal, ['workflow', ...args, ...target], {
      env: tools.env,
      extendEnv: false,
    });
    return stdout.startsWith('{') ? JSON.parse(stdout) : undefined;
  };
  const send = (verb: string[], name: string, input: unknown) =>
    temporal(...verb, '--name', name, '--input', JSON.stringify(input));
  const receipt = (id: string) =>
    until(`${id} is answered`, async () => {
      const [receipts] = (await temporal('query', '--name', 'receipts')).queryResult;
      return receipts.find((one: { id: string; outcome: string }) => one.id === id && one.outcome !== 'waiting');
    });

  it('sends both signals and an operation, and reads their answers', async () => {
    const instance = world.tempeh.instance('cli');
    await instance.apply({ module: folderWith({ 'main.tf': 'resource "terraform_data" "a" {}' }) });
    const state = JSON.parse(Buffer.from(await instance.state.pull()).toString());
    const inline = JSON.stringify({ ...state, serial: state.serial + 1, resources: [] });

    await send(['signal'], 'newState', { id: 'edit', inline });
    expect(await receipt('edit')).toMatchObject({ outcome: 'accepted', changed: true });
    await send(['signal'], 'newState', { id: 'stale', inline: JSON.stringify(state) });
    expect(await receipt('stale')).toMatchObject({ outcome: 'refused', reason: expect.stringContaining('older') });

    const reply = await send(['update', 'execute'], 'submit', {
      id: 'op-1',
      kind: 'apply',
      consent: true,
      oldState: true,
    });
    expect(reply.result).toEqual({ operation: 'op-1' });
    await send(['signal'], 'oldState', { id: 'old-1', operation: 'op-1', inline });
    const result = await until('it has a result', async () =>
      (await send(['query'], 'result', 'op-1')).queryResult.find((one: object) => 'outcome' in one),
    );
    expect(result).toMatchObject({ outcome: 'succeeded', changed: true, stateVersion: 3 });
    expect(await receipt('old-1')).toMatchObject({ outcome: 'accepted', changed: false });

    await send(['update', 'execute'], 'set', { id: 'set-1', settings: { protect: true } });
    expect((await instance.status()).protect).toBe(true);
    await expect(send(['update', 'execute'], 'submit', { id: 'op-2', kind: 'explode' })).rejects.toThrow(/kind/);
  });
});

describe("a workflow of the user's own", () => {
  it('provisions a tenant, and tears down one whose later step fails', async () => {
    expect(await example('tenant-saga')).toMatch(
      /^saga-good: open at https:\/\/saga-good-.*\nsaga-bad: failed: There is no imaginary plan/m,
    );
    expect((await world.tempeh.instance('saga-good').status()).status).toBe('ready');
    expect((await world.tempeh.instance('saga-bad').status()).status).toBe('destroyed');
    const password = (await world.tempeh.instance('saga-good').outputs({ showSecrets: true })).admin_password?.value;
    const history = textOf(await world.events('onboard-saga-good'));
    expect(history).toContain('"sensitiveOutputs":["admin_password"]');
    expect(history).not.toContain(JSON.stringify(password).slice(1, -1));
  });

  it('applies once however often its activity is retried, and stops the apply when it is cancelled', async () => {
    const dir = scratch();
    // Each apply replaces the resource, and so adds a line. It ends when the test lets it.
    const module = folderWith({
      'main.tf': `
        variable "token" {}
        variable "dir" {}
        resource "terraform_data" "a" {
          triggers_replace = timestamp()
          provisioner "local-exec" { command = "cd \${var.dir}; echo x >> runs; until [ -e go ]; do sleep 0.1; done" }
        }
        output "big" { value = 9007199254740993 }
        output "token" { value = var.token }`,
    });
    const runs = (folder: string) => readFileSync(join(folder, 'runs'), { encoding: 'utf8', flag: 'a+' });
    const real = createActivities({ env: { ...world.env, MY_TOKEN: 'hunter2' } });
    const activities = {
      ...real,
      async applyInstance(request: ApplyRequest) {
        const { attempt } = activityInfo();
        const inputs = { dir: request.name === 'retried' ? dir : module };
        const applying = real.applyInstance({ ...request, inputs, secretsFromEnv: { token: 'MY_TOKEN' } });
        if (request.name !== 'retried' || attempt === 3) return applying;
        applying.catch(() => undefined);
        // The first attempt is lost in the middle of the apply, and the second after its end.
        if (attempt === 1) await until('the apply has begun', () => runs(dir));
        else {
          writeFileSync(join(dir, 'go'), '');
          await applying;
        }
        throw new Error(`Attempt ${attempt} is lost.`);
      },
      openAccount: async () => 'open',
    };
    Runtime.install({ logger: new DefaultLogger('ERROR') });
    const connection = await NativeConnection.connect({ address: world.server.address });
    const workflowsPath = join(ROOT, 'examples/tenant-saga/workflows.js');
    const options = { connection, taskQueue: 'own', workflowsPath, activities, maxHeartbeatThrottleInterval: 200 };
    const start = (name: string) =>
      world.temporal.workflow.start('onboardTenant', { taskQueue: 'own', workflowId: name, args: [{ name, module }] });
    await (await Worker.create(options)).runUntil(async () => {
      await (await start('retried')).result();
      const cancelled = await start('cancelled');
      await until('the apply has begun', () => runs(module));
      await cancelled.cancel();
      await expect(cancelled.result()).rejects.toThrow(/cancel/i);
    });
    await connection.close();

    expect(runs(dir)).toBe('x\n');
    const history = textOf(await world.events('retried'));
    expect(history).toContain('"outputs":{"big":"9007199254740993"}');
    expect(history).not.toContain('hunter2');
    expect((await world.tempeh.instance('cancelled').status()).status).toBe('destroyed');
  });
});

describe('tempeh types', () => {
  const files = {
    'main.tf':
      'variable "name" { type = string }\nvariable "size" {\ntype = number\ndefault = 1\n}\noutput "url" { value = 1 }',
  };

  it('makes a wrong input to the library fail to compile', async () => {
    const dir = folderWith({
      ...files,
      'package.json': '{"type": "module"}',
      'use.ts': [
        `import type { Tempeh } from '${join(ROOT, 'src/index.js')}';`,
        "import type { Module } from './types.js';",
        'declare const tempeh: Tempeh;',
        "const acme = tempeh.instance<Module>('acme');",
        "(await acme.apply({ module: '.', inputs: { name: 'a' } })).outputs.url;",
        'await acme.plan({ inputs: { size: 2 } });',
        "await acme.apply({ module: '.', inputs: { name: 1 } });",
        "await acme.apply({ module: '.', inputs: { size: 1 } });",
        "await acme.plan({ inputs: { nmae: 'a' } });",
        '(await acme.apply()).outputs.uri;',
      ].join('\n'),
      'tsconfig.json': JSON.stringify({
        extends: join(ROOT, 'tsconfig.json'),
        compilerOptions: { noEmit: true, rootDir: '/' },
        include: ['*.ts'],
      }),
    });
    mkdirSync(join(dir, 'node_modules'));
    symlinkSync(join(ROOT, 'node_modules/@types'), join(dir, 'node_modules/@types'));
    expect((await world.cli(['types', '.', '-o', 'types.ts'], { cwd: dir })).exitCode).toBe(0);
    const { stdout } = await execa('tsc', ['-p', dir, '--pretty', 'false'], { preferLocal: true, reject: false });
    expect([...new Set(stdout.match(/\w+\.ts\(\d+/g))], stdout).toEqual([7, 8, 9, 10].map((line) => `use.ts(${line}`));
  });

  it('downloads a remote module', async () => {
    const repository = folderWith(files);
    const git = (args: string) =>
      execa('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args.split(' ')], { cwd: repository });
    for (const args of ['init', 'add .', 'commit -m a']) await git(args);
    expect((await world.cli(['types', `git::file://${repository}`])).all).toContain('size?: number');
  });
});
