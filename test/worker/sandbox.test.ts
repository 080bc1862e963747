import { chmodSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { confine, type Sandbox } from '../../src/engine/sandbox/sandbox.js';
import { outputOf } from '../../src/engine/tether.js';
import { readSettings } from '../../src/model/settings.js';
import { prepareSandbox, type SandboxOptions } from '../../src/worker/sandbox.js';
import { write } from '../engine/workdir.js';
import { scratch, tools } from '../support/tools.js';

function prepare(options: SandboxOptions = {}, env: NodeJS.ProcessEnv = {}) {
  return prepareSandbox(readSettings({ ...tools.env, TEMPEH_HOME: scratch(), ...env }), { sandbox: true, ...options });
}

async function shellIn(sandbox: Awaited<ReturnType<typeof prepare>>, script: string, env = {}) {
  const cwd = scratch();
  const place = { cwd, env: { ...sandbox?.env, ...env }, sandbox: confine(sandbox, cwd, scratch()) };
  return outputOf('/bin/sh', ['-c', script], place);
}

/** A folder for PATH with one script in it. */
function programs(name: string, script: string): string {
  const folder = scratch();
  write(folder, { [name]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, name), 0o755);
  return `${folder}:${tools.env.PATH}`;
}

test('a host that cannot have a sandbox is told why, and what to do', async () => {
  await expect(prepare({}, { PATH: scratch() })).rejects.toThrow('There is no bwrap on PATH. Install bubblewrap');
  const refusing = programs('bwrap', 'echo "bwrap: No permissions to create new namespace" >&2; exit 1');
  await expect(prepare({}, { PATH: refusing })).rejects.toThrow(/user namespaces.*No permissions.*seccomp/s);
  const shim = programs('tofu', `exec ${scratch()}/tofu "$@"`);
  await expect(prepare({}, { PATH: shim })).rejects.toThrow(/tofu does not run in it.*shim/s);
});

test("no option can pass the worker's own secrets", async () => {
  const [home, keys] = [scratch(), scratch()];
  write(home, { 'store/blob': '', 'work/instances/a/file': '' });
  write(keys, { key: 'key' });
  symlinkSync(join(home, 'store'), join(keys, 'link'));
  const env = { TEMPEH_HOME: home, TEMPEH_KEY: 'key', AWS_SECRET_ACCESS_KEY: 'secret' };
  for (const path of [home, join(keys, 'link'), join(home, 'work/instances/a'), '/', '/tmp'])
    await expect(prepare({ sandboxPaths: [path] }, env)).rejects.toThrow(`The sandbox cannot show ${path},`);
  const keyFile = { TEMPEH_KEY_FILE: join(keys, 'key') };
  await expect(prepare({ sandboxPaths: [keys] }, keyFile)).rejects.toThrow(`Modules could read ${keys}/key`);
  await expect(prepare({ sandboxEnv: ['TEMPEH_KEY'] }, env)).rejects.toThrow("TEMPEH_KEY is the worker's own");

  const [aws, s3] = [{ sandboxEnv: ['AWS_SECRET_ACCESS_KEY'] }, { ...env, TEMPEH_STORE: 's3://bucket' }];
  await expect(prepare(aws, s3)).rejects.toThrow("would give modules the store's credentials");
  const apart = await prepare(aws, { ...s3, TEMPEH_STORE_ACCESS_KEY_ID: 'own' });
  expect(apart?.env.AWS_SECRET_ACCESS_KEY).toBe('secret');
  write(keys, { '.aws/credentials': '[store]' });
  const profile = { ...s3, HOME: keys, TEMPEH_STORE_PROFILE: 'store' };
  await expect(prepare({ sandboxPaths: ['~/.aws'] }, profile)).rejects.toThrow(
    `Showing ${keys}/.aws/credentials would give modules the store's credentials`,
  );
});

test('a slip in an option is named', async () => {
  await expect(prepare({ sandbox: false, sandboxEnv: ['PATH'] })).rejects.toThrow('need --sandbox');
  await expect(prepare({ sandboxEnv: ['UNSET'] })).rejects.toThrow('UNSET is not set');
  await expect(prepare({ sandboxEnv: ['A=secret'] })).rejects.toThrow(/^--sandbox-env takes the name of one/);
  await expect(prepare({ sandboxPaths: ['~/missing'] })).rejects.toThrow('~/missing does not exist');
});

test('a home under a folder that is shown looks empty, also where a link leads there', async () => {
  const [top, link] = [scratch(), join(scratch(), 'link')];
  write(top, { shown: '', 'home/key': 'key', 'home/store/blob': '' });
  symlinkSync(top, link);
  const sandbox = await prepare({ sandboxPaths: [link] }, { TEMPEH_HOME: join(link, 'home') });
  const { stdout } = await shellIn(sandbox, `find ${link}/ ${top} -type f`);
  expect(stdout).toBe(`${link}/shown\n${top}/shown\n`);
});

test("a program has no privileges, and a spec's variables reach it and not bwrap", async () => {
  const sandbox = await prepare({}, { HTTP_PROXY: 'http://user:password@127.0.0.1:1', no_proxy: '127.0.0.1' });
  const script = `grep CapEff /proc/self/status; grep ' /proc ' /proc/mounts; echo "[$HTTP_PROXY] $no_proxy $ODD"`;
  const { stdout } = await shellIn(sandbox, script, { ODD: '--bind / /\n"' });
  expect(stdout).toMatch(/^CapEff:\s0+\nproc \/proc proc ro,.*\n\[\] 127.0.0.1 --bind \/ \/\n"\n$/);
  // The loader complains once for each program that it starts with this.
  const { stderr } = await shellIn(sandbox, ':', { LD_PRELOAD: 'missing.so' });
  expect(stderr.match(/missing\.so/g)).toHaveLength(1);
  await expect(shellIn(sandbox, ':', { A: 'a\0--bind' })).rejects.toThrow('holds a NUL');
});

test("a run's processes share a /tmp that is not the host's", async () => {
  // Nothing that is shown may lie under /tmp, as this checkout and its tools might.
  const top = mkdtempSync('/var/tmp/tp-');
  onTestFinished(() => rmSync(top, { recursive: true, force: true }));
  const whole = (await prepare()) as Sandbox;
  const [cwd, paths] = [join(top, 'workdir'), whole.paths.filter((path) => /^\/(usr|bin|lib\w*)$/.test(path))];
  mkdirSync(cwd);
  const place = { cwd, env: {}, sandbox: confine({ ...whole, paths, env: {} }, cwd, top) };
  const file = join('/tmp', basename(top));
  await outputOf('/bin/sh', ['-c', `echo text > ${file}`], place);
  expect((await outputOf('/bin/cat', [file], place)).stdout).toBe('text\n');
  expect(existsSync(file)).toBe(false);
});
