import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { execa } from 'execa';
import { expect, it, vi } from 'vitest';
import { engineEnvironment } from '../../src/engine/environment.js';
import { Tether } from '../../src/engine/tether.js';
import { scratch } from '../support/tools.js';
import { isRunning, pidIn } from './workdir.js';

const WAIT = { timeout: 60_000 };
const repository = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const env = { PATH: process.env.PATH ?? '' };

it('kills what a process leaves behind', async () => {
  const cwd = scratch();
  const tether = new Tether();
  const end = await tether.spawn('/bin/sh', ['-c', 'sleep 600 >&- & echo $! > pid; exit 3'], { cwd, env }).ended;
  expect(end.code).toBe(3);
  await vi.waitFor(async () => expect(await isRunning(pidIn(join(cwd, 'pid')))).toBe(false), WAIT);
  expect((await tether.spawn('/absent', [], { cwd, env }).ended).stderr).toContain('ENOENT');
  await tether.release();
});

it('lets what a finished process left in the background run until the release, and names it', async () => {
  const cwd = scratch();
  const tether = new Tether();
  await tether.spawn('/bin/sh', ['-c', 'sleep 600 >&- 2>&- & echo $! > pid'], { cwd, env }).ended;
  await tether.spawn('/bin/sh', ['-c', 'true'], { cwd, env }).ended;
  const pid = pidIn(join(cwd, 'pid'));
  expect(await isRunning(pid)).toBe(true);
  await tether.release();
  await vi.waitFor(async () => expect(await isRunning(pid)).toBe(false), WAIT);
  expect(tether.strays).toEqual(['sleep']);
});

it('kills the group when its parent is killed', async () => {
  const cwd = scratch();
  symlinkSync(repository('node_modules'), join(cwd, 'node_modules'));
  const [entryPoints, outfile] = [[repository('src/engine/tether.ts')], join(cwd, 'tether.mjs')];
  await build({ entryPoints, outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' });
  const script = `import { Tether } from './tether.mjs';
    new Tether().spawn('/bin/sh', ['-c', 'sleep 600 & echo $! > pid; wait'], { cwd: '.', env: process.env });
    console.log('started');`;
  const parent = execa(process.execPath, ['--input-type=module', '-e', script], { cwd, reject: false });
  await new Promise((resolve) => parent.stdout.once('data', resolve));
  const pid = await vi.waitFor(() => pidIn(join(cwd, 'pid')), WAIT);
  expect(await isRunning(pid)).toBe(true);
  parent.kill('SIGKILL');
  await vi.waitFor(async () => expect(await isRunning(pid)).toBe(false), WAIT);
});

it("gives the engine the worker's cloud credentials and none of Tempeh's", () => {
  const worker = { TEMPEH_KEY: 'k', TEMPORAL_API_KEY: 'k', TF_VAR_a: 'k', TF_CLI_ARGS_plan: 'k', AWS_PROFILE: 'ops' };
  const built = engineEnvironment(worker, { TF_VAR_b: 'mine', TF_WORKSPACE: 'k' });
  expect(Object.values(built)).not.toContain('k');
  expect(built).toMatchObject({ AWS_PROFILE: 'ops', TF_VAR_b: 'mine', GIT_TERMINAL_PROMPT: '0' });
});
