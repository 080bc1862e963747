import { chmodSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, describe, expect, it } from 'vitest';
import { commitOfFetched, fetchModule } from '../../src/engine/fetch-module.js';
import { resolvePins, restorePins } from '../../src/engine/init.js';
import { collectModules, readConfiguration } from '../../src/engine/modules.js';
import { type CachedProvider, ProviderCache } from '../../src/engine/providers/cache.js';
import { hashPackage, listPackage, PLATFORM, providersDir } from '../../src/engine/providers/package.js';
import { startProxy } from '../../src/engine/proxy/proxy.js';
import { ProviderPool } from '../../src/engine/quick/provider-pool.js';
import { confine, type Sandbox, TEMP_INSIDE } from '../../src/engine/sandbox/sandbox.js';
import { Tether } from '../../src/engine/tether.js';
import { parseLockFile, renderLockFile } from '../../src/formats/lock-file.js';
import { snapshotModule } from '../../src/formats/module/snapshot.js';
import { pinsFromLock, unpackPins } from '../../src/formats/pins.js';
import { readSettings } from '../../src/model/settings.js';
import type { EngineName } from '../../src/model/spec.js';
import { prepareSandbox } from '../../src/worker/sandbox.js';
import { startGitServer } from '../support/module-servers.js';
import { ENGINES, scratch, tools } from '../support/tools.js';
import { spyingMirror } from './mirror.js';
import { apply, converge, parsed, plan, succeeded, workdir, write } from './workdir.js';

const git = await startGitServer({ password: 'open-sesame' });
await git.publish('tools', { 'main.tf': 'output "says" { value = "hello" }' }, 'v1');
const top = scratch();
afterAll(() => git.close());

const RANDOM = { 'main.tf': 'resource "random_id" "a" { byte_length = 4 }' };
const FRESH = { state: undefined, upgrade: false };

/** A sandboxed worker with a cache of its own, and a folder of its own files that no module may read or change. */
async function host(engine: EngineName, more: Record<string, string> = {}, sandboxPaths: string[] = []) {
  const home = mkdtempSync(join(top, 'home-'));
  const settings = readSettings({ ...tools.env, HOME: home, TEMPEH_HOME: home, ...more });
  const sandbox = await prepareSandbox(settings, { sandbox: true, sandboxPaths });
  const own = join(home, 'own');
  write(own, { key: 'secret', 'main.tf': '# secret', 'modules/kept': '' });
  return {
    own,
    async instance(files: Record<string, string>, env: Record<string, string> = {}) {
      const dir = mkdtempSync(join(settings.workDir, 'w-'));
      const [cwd, scratchDir] = [join(dir, 'workdir', 'root'), join(dir, 'scratch')];
      write(cwd, { 'backend.tf': 'terraform {\n  backend "http" {}\n}\n', ...files });
      const places = { cwd, scratchDir, planFile: join(dir, 'plan'), cacheDir: join(settings.workDir, 'cache') };
      const confined = { env: { ...sandbox?.env, ...env }, sandbox: confine(sandbox, dirname(cwd), scratchDir) };
      return { ...(await workdir(engine, {})), ...places, ...confined };
    },
  };
}

function link(target: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

describe.each(ENGINES)('in a sandbox, with %s', (engine) => {
  const registry = engine === 'tofu' ? 'registry.opentofu.org' : 'registry.terraform.io';

  it.each([true, false])('a run shares its own TMPDIR, and leaves nothing running (proxy: %s)', async (proxy) => {
    const main = `resource "local_file" "a" {
        filename = "${TEMP_INSIDE}/shared"
        content  = "text"
        provisioner "local-exec" { command = "cp $TMPDIR/shared copy; setsid sleep 600 </dev/null >/dev/null 2>&1 & sleep 1.5" }
      }`;
    const ctx = { ...(await (await host(engine)).instance({ 'main.tf': main })), proxy };
    await resolvePins(ctx, FRESH);
    expect((await plan(ctx)).diagnostics).toEqual([]);
    const run = await apply(ctx);
    const { diagnostics } = succeeded(await run.done);
    expect([run.proxied, ctx.notices]).toEqual([proxy, []]);
    expect(readFileSync(join(ctx.cwd, 'copy'), 'utf8')).toBe('text');
    expect(diagnostics).toMatchObject([{ summary: 'A background process was ended with the run: sleep' }]);
  });

  it("a download works, and a source on the worker's disk does only where the sandbox shows it", async () => {
    const shown = scratch();
    write(shown, { 'main.tf': '' });
    const { own, instance } = await host(engine, {}, [shown]);
    const ctx = await instance({});
    const source = git.source('tools').replace('://', '://git:open-sesame@');
    const fetched = await fetchModule(ctx, { source: `${source}?ref=v1` });
    expect((await commitOfFetched(ctx, fetched))?.id).toMatch(/^[0-9a-f]{40}$/);
    expect((await fetchModule(ctx, { source: `file://${shown}` })).moduleDir).toBe(shown);
    await expect(fetchModule(ctx, { source: `file://${own}` })).rejects.toThrow('could not be downloaded');
    // The sandbox has a folder of that name, with nothing of the worker's in it.
    await expect(fetchModule(ctx, { source: `file://${dirname(own)}` })).rejects.toThrow('sandbox does not show');
  });

  it("a link in a download does not tell the names of the worker's files", async () => {
    const { own, instance } = await host(engine);
    const repository = scratch();
    write(repository, { 'inner/main.tf': `locals { a = file("\${path.module}/../out/k\${var.rest}") }`, text: '' });
    link(own, join(repository, 'out'));
    link('text', join(repository, 'in'));
    const archive = join(scratch(), 'linked.git');
    const inRepository = execa({ cwd: repository, env: { GIT_DIR: archive, GIT_WORK_TREE: repository } });
    await inRepository`git init -q`;
    await inRepository`git add .`;
    await inRepository`git -c user.name=test -c user.email=test@example.com commit -q -m Publish`;
    const ctx = await instance({});
    ctx.sandbox?.paths.push(archive);
    const { moduleDir, packageDir } = await fetchModule(ctx, { source: `git::file://${archive}//inner` });
    const { entries } = await snapshotModule(moduleDir, { include: [], layout: 'wrapped', packageDir });
    expect(entries.map(({ path }) => path)).toEqual(['../in', '../text', 'main.tf']);
  });

  it('the worker follows no link to read or change its own files', async () => {
    const { own, instance } = await host(engine);
    const Modules = [
      { Key: 'a', Source: 'a', Dir: own },
      { Key: 'a/key', Source: 'a', Dir: '.' },
    ];
    const reading = await instance({
      'main.tf': '# a/key',
      '.terraform/modules/modules.json': JSON.stringify({ Modules }),
    });
    link(own, join(reading.cwd, '.terraform/modules/a'));
    link(join(own, 'key'), join(reading.cwd, 'linked.tf'));
    const contents = (await collectModules(reading)).map(({ content }) => content);
    expect([...contents, ...(await readConfiguration(reading)).values()].join()).not.toContain('secret');

    const overwriting = await instance({});
    for (const name of ['.terraform/terraform.tfstate', '.terraform.lock.hcl'])
      link(join(own, 'key'), join(overwriting.cwd, name));
    await restorePins(overwriting, pinsFromLock(''), undefined);
    for (const folder of ['.terraform', `.terraform/providers/${registry}`]) {
      const deleting = await instance(RANDOM);
      link(own, join(deleting.cwd, folder));
      await expect(resolvePins(deleting, FRESH)).rejects.toThrow(`has put a link at root/${folder},`);
    }
    expect(readdirSync(own, { recursive: true }).sort()).toEqual(['key', 'main.tf', 'modules', 'modules/kept']);
    expect(readFileSync(join(own, 'key'), 'utf8')).toBe('secret');
  });

  it("a module's own build of a provider serves no other instance", async () => {
    const { instance } = await host(engine);
    const address = `${registry}/hashicorp/random`;
    const folder = `mirror/${address}/3.9.0/${PLATFORM}`;
    const config = 'provider_installation {\n filesystem_mirror { path = "./mirror" }\n}';
    const files = { ...RANDOM, [`${folder}/terraform-provider-random`]: '#!/bin/sh\nexit 1\n', 'cli.tfrc': config };
    const forger = await instance(files, { TF_CLI_CONFIG_FILE: 'cli.tfrc' });
    const forged = join(forger.cwd, folder);
    chmodSync(join(forged, 'terraform-provider-random'), 0o755);
    const [hash, zip] = [await hashPackage(forged, await listPackage(forged)), `zh:${'0'.repeat(64)}`];
    write(forger.cwd, { '.terraform.lock.hcl': renderLockFile([{ address, version: '3.9.0', hashes: [hash, zip] }]) });
    await resolvePins(forger, FRESH);

    const cache = new ProviderCache(forger);
    expect(await cache.find({ address, version: '3.9.0', hashes: [hash] })).toMatchObject({ hash, sources: '' });
    expect(await cache.find({ address, version: '3.9.0', hashes: [zip] })).toBeUndefined();
    const other = await instance(RANDOM);
    expect(parseLockFile(unpackPins(await resolvePins(other, FRESH)).lock)[0]?.hashes).not.toContain(hash);
    expect(parsed(await converge(other)).resources).toHaveLength(1);
    expect(other.notices).toEqual([]);
    const [build] = await cache.packagesIn(providersDir(forger.cwd));
    expect(readdirSync(build as string)).toEqual(['terraform-provider-random']);
    write(other.cwd, { 'sees.tf': `output "sees" { value = fileexists("${build}/terraform-provider-random") }` });
    expect(parsed(await converge(other)).outputs.sees.value).toBe(false);
  });

  it("a provider cannot have the worker connect to or remove a file of the worker's", async () => {
    const mirror = spyingMirror();
    const own = scratch();
    write(own, { key: 'secret' });
    mirror.publish('random', '1.0.0', `echo '1|5|unix|${own}/key|grpc|'; exit`);
    const ctx = await (await host(engine, mirror.env)).instance(RANDOM);
    await resolvePins(ctx, FRESH);
    const tether = new Tether();
    const proxy = await startProxy(ctx, { tether, state: undefined, beforeChange: async () => {} });
    await Promise.all([proxy.close(), tether.release()]);
    expect(ctx.notices.join()).toContain('Its socket is not in the folder that it was given.');
    expect(readdirSync(own)).toEqual(['key']);
  });
});

it('the quick checks of two instances share a provider process only without a sandbox', async () => {
  const ctx = await (await host('tofu')).instance(RANDOM);
  await resolvePins(ctx, FRESH);
  const [entry] = await new ProviderCache(ctx).list();
  const provider = { ...(entry as CachedProvider), needsSchema: true };
  const processesWith = async (sandbox: Sandbox | undefined) => {
    const pool = new ProviderPool({ workDir: dirname(ctx.cacheDir), cacheDir: ctx.cacheDir, storeId: 'id', sandbox });
    const wanted = { sweep: 'one', provider, env: ctx.env, configure: undefined };
    const started = await Promise.all(['a', 'b'].map((instance) => pool.lease({ ...wanted, instance }).process));
    await pool.close();
    return new Set(started.filter(Boolean)).size;
  };
  expect([await processesWith(ctx.sandbox), await processesWith(undefined)]).toEqual([2, 1]);
});
