import { appendFileSync, chmodSync, existsSync, readdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { describeEngine } from '../../src/engine/engine.js';
import { EngineFailure } from '../../src/engine/failure.js';
import { type ResolveOptions, resolvePins, restorePins } from '../../src/engine/init.js';
import { runPlan } from '../../src/engine/plan.js';
import { ProviderCache } from '../../src/engine/providers/cache.js';
import { readLock } from '../../src/engine/providers/install.js';
import { hashPackage, listPackage, PLATFORM, packagePath } from '../../src/engine/providers/package.js';
import { packPins, pinnedVersions, pinsFromLock, unpackPins } from '../../src/formats/pins.js';
import { ENGINES, scratch, tools } from '../support/tools.js';
import { spyingMirror, startNetworkMirror } from './mirror.js';
import {
  apply,
  converge,
  initialised,
  plan,
  resourceNames,
  succeeded,
  type Workdir,
  workdir,
  write,
} from './workdir.js';

const requiring = (constraint: string) => ({
  'main.tf': `terraform {
    required_providers {
      random = { source = "hashicorp/random", version = "${constraint}" }
    }
  }
  resource "random_id" "a" { byte_length = 2 }`,
});
const ANY = requiring('>= 1.0');
const resolve = (ctx: Workdir, options: Partial<ResolveOptions> = {}) =>
  resolvePins(ctx, { state: undefined, upgrade: false, ...options });
const versionIn = (pins: Uint8Array) => Object.values(pinnedVersions(pins)).join();
const cached = (cacheDir: string) => readdirSync(join(cacheDir, 'providers')).map((name) => name.split('_')[3]);
const withWrongHash = (lock: string) => lock.replace(/h1:[^"]+/, `h1:${'A'.repeat(43)}=`);

function host() {
  const mirror = spyingMirror().publish('random', '1.0.0');
  return { mirror, on: { env: mirror.env, cacheDir: scratch() } };
}

describe.each(ENGINES)('init with %s', (engine) => {
  it('restores pins with no engine and no mirror, and the result runs without the proxy too', async () => {
    const { mirror, on } = host();
    const pins = await resolve(await workdir(engine, ANY, on));
    rmSync(mirror.dir, { recursive: true });
    const ctx = await workdir(engine, ANY, { ...on, proxy: false });
    await restorePins({ ...ctx, engine: { ...ctx.engine, path: '/absent' } }, pins, undefined);
    expect(resourceNames(await converge(ctx))).toEqual(['a']);
  });

  it('keeps a pin until an upgrade or a constraint moves it, while a new instance gets the newest', async () => {
    const { mirror, on } = host();
    const previous = await resolve(await workdir(engine, ANY, on));
    mirror.publish('random', '2.0.0');
    expect(await resolve(await workdir(engine, ANY, on), { previous })).toEqual(previous);
    expect(versionIn(await resolve(await workdir(engine, ANY, on)))).toBe('2.0.0');
    expect(versionIn(await resolve(await workdir(engine, ANY, on), { previous, upgrade: true }))).toBe('2.0.0');

    const outgrown = await workdir(engine, requiring('>= 2.0'), on);
    expect(versionIn(await resolve(outgrown, { previous }))).toBe('2.0.0');
    expect(outgrown.notices.join()).toContain('no longer allows');

    const own = { ...ANY, '.terraform.lock.hcl': unpackPins(previous).lock };
    expect(versionIn(await resolve(await workdir(engine, own, on)))).toBe('1.0.0');
    const upgraded = await resolve(await workdir(engine, own, on), { upgrade: true });
    expect(versionIn(await resolve(await workdir(engine, own, on), { previous: upgraded }))).toBe('2.0.0');
  });

  it('refuses a package that the lock does not vouch for, unless the lock is for another platform', async () => {
    const { on } = host();
    const pins = unpackPins(await resolve(await workdir(engine, ANY, on)));
    const lock = withWrongHash(pins.lock);
    const refused = restorePins(await workdir(engine, ANY, on), packPins({ ...pins, lock }), undefined);
    await expect(refused).rejects.toBeInstanceOf(EngineFailure);
    expect(await refused.catch(JSON.stringify)).toContain('checksums');

    const ctx = await workdir(engine, ANY, on);
    await restorePins(ctx, packPins({ ...pins, lock, origin: { platform: 'plan9_mips' } }), undefined);
    expect(ctx.notices).toEqual([expect.stringContaining('not its checksum')]);
    await plan(ctx);
  });

  it("takes over the other engine's state and provider version", async () => {
    const { mirror, on } = host();
    const other = await workdir(engine === 'tofu' ? 'terraform' : 'tofu', ANY, on);
    const previous = pinsFromLock(unpackPins(await resolve(other)).lock);
    const state = await converge(other);
    mirror.publish('random', '2.0.0');
    const ctx = await workdir(engine, ANY, on);
    expect(versionIn(await resolve(ctx, { state, previous }))).not.toContain('2.0.0');
    expect(resourceNames(await converge(ctx, state))).toEqual(['a']);
  });

  it('installs a provider that only the state needs', async () => {
    const { on } = host();
    const state = await converge(await initialised(engine, ANY, on));
    const pins = await resolve(await workdir(engine, {}, on));
    expect(versionIn(await resolve(await workdir(engine, {}, on), { state }))).toBe('1.0.0');
    const ctx = await workdir(engine, {}, on);
    await restorePins(ctx, pins, state);
    expect(resourceNames(await converge(ctx, state))).toEqual([]);
  });

  it('restores a pin that nothing needs any more on a cold host too, for as long as it is to be had', async () => {
    const { mirror, on } = host();
    const pins = await resolve(await workdir(engine, ANY, on));
    const lockOn = async (cacheDir: string) => {
      const ctx = await workdir(engine, {}, { ...on, cacheDir });
      await restorePins(ctx, pins, undefined);
      return readLock(ctx);
    };
    expect(await lockOn(scratch())).toBe(await lockOn(on.cacheDir));
    rmSync(join(mirror.dir, `registry.${engine === 'tofu' ? 'opentofu.org' : 'terraform.io'}`), { recursive: true });
    expect(await lockOn(scratch())).toBeUndefined();
  });

  it('refuses another backend, and reports broken HCL with its place', async () => {
    const local = await workdir(engine, { 'z_override.tf': 'terraform {\n backend "local" {}\n}' });
    await expect(resolve(local)).rejects.toMatchObject({ code: 'invalid-input' });
    await restorePins(local, pinsFromLock(''), undefined);
    const refused = await runPlan(local, { mode: 'normal', state: undefined, planFile: local.planFile, varFiles: [] });
    expect(refused.diagnostics[0]?.summary).toContain('Backend initialization required');
    const error = await resolve(await workdir(engine, { 'main.tf': '\nresource "a" {' })).catch((thrown) => thrown);
    expect(error.diagnostics.map(({ range }: { range?: object }) => range)).toContainEqual(
      expect.objectContaining({ filename: 'main.tf', start: expect.objectContaining({ line: 2 }) }),
    );
  });
});

describe('a network mirror', () => {
  async function mirrored() {
    const mirror = await startNetworkMirror();
    onTestFinished(mirror.close);
    return { mirror, on: { env: mirror.env, cacheDir: scratch() } };
  }

  it.each(ENGINES)('gives %s a provider once, in pins that serve another platform', async (engine) => {
    const { mirror, on } = await mirrored();
    await initialised(engine, requiring('1.0.0'), on);
    const pins = unpackPins(await resolve(await workdir(engine, ANY, on)));
    expect(mirror.downloads()).toBe(1);

    const lock = withWrongHash(pins.lock).replace(/zh:\w+/, `zh:${'a'.repeat(64)}`);
    const ctx = await workdir(engine, ANY, on);
    await restorePins(ctx, packPins({ ...pins, lock, origin: { platform: 'plan9_mips' } }), undefined);
    expect(ctx.notices).toEqual([expect.stringContaining('not its checksum')]);
  });

  it('lets a cold host apply a saved plan, though its download teaches the engine more checksums', async () => {
    const { mirror, on } = await mirrored();
    const planner = await workdir('tofu', ANY, { env: mirror.onDisk.env, cacheDir: scratch() });
    const pins = await resolve(planner);
    await plan(planner);
    const ctx = await workdir('tofu', ANY, on);
    await restorePins(ctx, pins, undefined);
    const run = await apply(ctx, { planFile: planner.planFile });
    expect([resourceNames(succeeded(await run.done).state), run.proxied]).toEqual([['a'], true]);
  });
});

describe('the provider cache', () => {
  it('runs one init for several new instances at once, and stores the provider once', async () => {
    const { on } = host();
    const dir = scratch();
    write(dir, { tofu: `#!/bin/sh\necho $1 >> ${dir}/log\nexec ${tools.tofu} "$@"\n` });
    chmodSync(join(dir, 'tofu'), 0o755);
    const spied = { ...on, engine: await describeEngine('tofu', join(dir, 'tofu'), on.cacheDir) };
    const all = await Promise.all([1, 2, 3].map(async () => resolve(await workdir('tofu', ANY, spied))));
    expect(all.map(versionIn)).toEqual(['1.0.0', '1.0.0', '1.0.0']);
    expect(readFileSync(join(dir, 'log'), 'utf8').match(/init/g)).toHaveLength(1);
    expect(cached(on.cacheDir)).toEqual(['1.0.0']);
  });

  it('survives different inits racing for one provider', async () => {
    const { on } = host();
    const all = await Promise.all([1, 2, 3, 4].map((n) => initialised('tofu', requiring(`< ${n + 1}.0`), on)));
    expect(cached(on.cacheDir)).toEqual(['1.0.0']);
    for (const ctx of all) await plan(ctx);
    expect(all.flatMap(({ notices }) => notices)).toEqual([]);
  });

  it('evicts over its cap, but never what a workdir uses or has just used', async () => {
    const { mirror, on } = host();
    mirror.publish('random', '2.0.0').publish('random', '3.0.0');
    const tiny = { ...on, cacheBytes: 1 };
    const first = await initialised('tofu', requiring('1.0.0'), tiny);
    await initialised('tofu', requiring('2.0.0'), tiny);
    rmSync(first.cwd, { recursive: true });
    await new ProviderCache(tiny).trim();
    expect(cached(on.cacheDir)).toEqual(['1.0.0', '2.0.0']);
    const entries = join(on.cacheDir, 'providers');
    for (const name of readdirSync(entries)) utimesSync(join(entries, name), 1, 1);
    await initialised('tofu', requiring('3.0.0'), tiny);
    expect(cached(on.cacheDir)).toEqual(['2.0.0', '3.0.0']);
  });

  it('leaves a download in place when the entry that was to replace it has been evicted', async () => {
    const cache = new ProviderCache({ cacheDir: scratch() });
    const tree = scratch();
    const release = { address: 'example.com/a/b', version: '1.0.0' };
    const path = packagePath(tree, release);
    write(path, { binary: '' });
    const hashes = [await hashPackage(path, await listPackage(path))];
    const entry = await cache.adopt({ ...release, hashes }, tree, '');
    for (const gone of [entry.dir, path]) rmSync(gone, { recursive: true });

    write(path, { binary: '' });
    expect(await cache.link(entry, tree)).toBe(false);
    expect(await cache.adopt({ ...release, hashes }, tree, '')).toMatchObject({ dir: entry.dir });
  });

  it('does not run a package that changed after it was verified', async () => {
    const { mirror, on } = host();
    const first = await workdir('tofu', ANY, on);
    const pins = await resolve(first);
    const binary = `registry.opentofu.org/hashicorp/random/1.0.0/${PLATFORM}/terraform-provider-random`;
    rmSync(mirror.dir, { recursive: true });
    appendFileSync(join(first.cwd, '.terraform/providers', binary), '# changed');
    mirror.publish('random', '1.0.0');

    const ctx = await workdir('tofu', ANY, on);
    await restorePins(ctx, pins, undefined);
    expect(existsSync(join(ctx.cwd, '.terraform/providers', binary))).toBe(true);
    expect(readFileSync(join(ctx.cwd, '.terraform/providers', binary), 'utf8')).not.toContain('changed');
  });
});
