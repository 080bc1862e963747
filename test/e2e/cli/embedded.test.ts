import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { startServer } from '../../support/team.js';
import { scratch, tools } from '../../support/tools.js';
import { CLI, folderWith, runCli, until } from '../../support/world.js';

// The server of this home exits by itself when the folder is removed.
const env = { ...tools.env, TEMPEH_HOME: scratch(), TERM: 'xterm' };
const cli = (...args: string[]) => runCli(args, env);
const statusOf = async (name: string) => JSON.parse((await cli('status', name, '--json')).stdout).status;
const example = (name: string) => fileURLToPath(new URL(`../../../examples/${name}`, import.meta.url));

/** Notes whose credentials it has, then waits for the file `go`. */
function gated(name: string, who: string) {
  const dir = scratch();
  const module = folderWith({
    'main.tf': `resource "terraform_data" "gate" {
      provisioner "local-exec" { command = "cd ${dir}; printf %s $WHO > who; touch began; until [ -e go ]; do sleep 0.1; done" }
    }`,
  });
  const command = runCli(['apply', name, '--module', module, '--yes'], { ...env, WHO: who });
  const began = until('the provisioner runs', () => existsSync(join(dir, 'began')));
  return {
    command,
    began,
    who: () => readFileSync(join(dir, 'who'), 'utf8'),
    go: () => writeFileSync(join(dir, 'go'), ''),
  };
}

it('runs each command with its own credentials, and lets a second terminal watch and cancel', async () => {
  const [first, second] = [gated('first', 'alice'), gated('second', 'bob')];
  await Promise.all([first.began, second.began]);
  expect([first.who(), second.who()]).toEqual(['alice', 'bob']);
  expect(await statusOf('first')).toBe('applying');

  expect((await cli('cancel', 'first')).stdout).toMatch(/^Cancelled/);
  expect(await first.command).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('was cancelled') });
  second.go();
  expect((await second.command).exitCode).toBe(0);
});

it('loses nothing to Ctrl-C, and says how to follow the apply', async () => {
  const { command, began, go } = gated('left', 'carol');
  await began;
  command.kill('SIGINT');
  expect((await command).stderr).toMatch(/left is still applying.*tempeh logs left -f/s);
  const following = cli('logs', 'left', '-f');
  go();
  expect((await following).stdout).toMatch(/terraform_data.gate: created.*The apply succeeded/s);
  expect(await statusOf('left')).toBe('ready');
});

it('asks on a terminal, and applies only after yes', async () => {
  const module = folderWith({ 'main.tf': 'resource "time_sleep" "a" { create_duration = "1s" }' });
  const answer = async (word: string) => {
    const line = `'${process.execPath}' '${CLI}' apply asked --module '${module}'`;
    const terminal = execa('script', ['-qec', line, '/dev/null'], { env, extendEnv: false, reject: false });
    let screen = '';
    terminal.stdout.on('data', (chunk) => {
      screen += chunk;
    });
    await until('it asks', () => screen.includes('Type yes'));
    terminal.stdin.write(`${word}\n`);
    return terminal;
  };
  expect(await answer('no')).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('was not approved') });
  expect(await statusOf('asked')).toBe('new');
  expect((await cli('logs', 'asked')).stdout).toContain('The plan was saved for approval.');
  expect(await answer('yes')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/✓\S* time_sleep.a: created/),
  });
  expect((await cli('logs', 'asked')).stdout).toContain('The apply succeeded.');
  expect(await statusOf('asked')).toBe('ready');
});

it('says that --detach needs a standing worker', async () => {
  expect((await cli('apply', 'second', '--yes', '--detach')).stderr).toMatch(
    /--detach needs a standing worker.*tempeh dev/,
  );
});

it('runs the client example, which ends by itself', async () => {
  const { stdout } = await execa(process.execPath, [example('client.mjs')], { env, extendEnv: false });
  expect(stdout).toMatch(/^Created \w+-\w+.*must be replaced.*Drifted: local_file.index\nNow destroyed$/s);
});

it('tells an administrator that a server with nothing configured runs modules with no sandbox', async () => {
  const own = { ...tools.env, TEMPEH_HOME: scratch() };
  const token = (await runCli(['token', 'create', 'root', '--role', 'admin'], own)).stdout;
  const server = await startServer({ env: own });
  const { stdout } = await runCli(['doctor', '--json'], { ...own, TEMPEH_URL: server.url, TEMPEH_TOKEN: token });
  expect(JSON.parse(stdout).filter(({ status }) => status !== 'ok')).toMatchObject([
    { status: 'warning', message: expect.stringContaining('turn its authentication on') },
    { status: 'warning', message: expect.stringMatching(/the server's own.*--allow-unsandboxed/) },
  ]);
  await server.kill('SIGTERM');
});
