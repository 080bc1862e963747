import { existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { EngineFailure } from '../../src/engine/failure.js';
import { fetchModule } from '../../src/engine/fetch-module.js';
import { resolvePins, restorePins } from '../../src/engine/init.js';
import { pinnedFiles, pinnedVersions } from '../../src/formats/pins.js';
import { startGitServer, startRegistry } from '../support/module-servers.js';
import { ENGINES } from '../support/tools.js';
import { converge, parsed, workdir } from './workdir.js';

const git = await startGitServer({ password: 'open-sesame' });
const registry = await startRegistry({ token: 'registry-token' });
afterAll(() => Promise.all([git.close(), registry.close()]));

const says = (text: string) => ({ 'main.tf': `output "says" { value = "${text}" }` });
const NEEDS_ALIAS = `variable "required" {}
terraform {
  required_providers {
    random = { source = "hashicorp/random", configuration_aliases = [random.other] }
  }
}`;
await git.publish('tools', { 'modules/a/main.tf': NEEDS_ALIAS, 'shared.txt': 'shared' }, 'v1');
for (const version of ['1.0.0', '1.1.0']) {
  await registry.publish('acme/thing/any', version, { ...says(version), 'variables.tf': 'variable "required" {}' });
}
await registry.publish('acme/thing/any', '2.0.0', says('2.0.0'));

async function failureOf(work: Promise<unknown>): Promise<string> {
  const error = await work.catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(EngineFailure);
  return JSON.stringify(error).replace(/(\\n|\s|│)+/g, ' ');
}

describe.each(ENGINES)('remote modules with %s', (engine) => {
  it('fetches a folder of a private repository with its package, even one that demands providers', async () => {
    const ctx = await workdir(engine, {}, { env: git.env });
    const { packageDir, moduleDir } = await fetchModule(ctx, { source: `${git.source('tools')}//modules/a?ref=v1` });
    expect(relative(packageDir, moduleDir)).toBe('modules/a');
    expect(existsSync(join(packageDir, 'shared.txt'))).toBe(true);
  });

  it('fetches the newest allowed version from a private registry', async () => {
    const ctx = await workdir(engine, {}, { env: registry.env });
    const fetched = await fetchModule(ctx, { source: registry.source('acme/thing/any'), version: '~> 1.0' });
    expect(fetched.version).toBe('1.1.0');
    expect(readFileSync(join(fetched.moduleDir, 'main.tf'), 'utf8')).toContain('1.1.0');
  });

  it('fails without prompting when credentials or the folder are missing', async () => {
    const ctx = await workdir(engine, {}, { env: registry.trust });
    expect(await failureOf(fetchModule(ctx, { source: git.source('tools') }))).toContain('terminal prompts disabled');
    expect(await failureOf(fetchModule(ctx, { source: registry.source('acme/thing/any') }))).toContain('401');
    const allowed = await workdir(engine, {}, { env: git.env });
    await failureOf(fetchModule(allowed, { source: `${git.source('tools')}//absent` }));
  });

  it('pins called modules until an upgrade, and restores them with no credentials', async () => {
    await git.publish(engine, says('first'));
    const files = {
      'main.tf': `module "fromgit" { source = "${git.source(engine)}" }
      output "says" { value = module.fromgit.says }`,
      'more.tf': `module "listed" { source = "${registry.source('acme/thing/any')}" }`,
    };
    const resolve = async (given: Record<string, string>, previous?: Uint8Array, upgrade = false) => {
      const ctx = await workdir(engine, given, { env: { ...git.env, ...registry.env } });
      return resolvePins(ctx, { state: undefined, previous, upgrade });
    };
    const pins = await resolve(files);
    expect(pinnedVersions(pins)).toEqual({ 'module listed': '2.0.0' });
    expect(pinnedFiles(pins).filter(({ path }) => path.includes('.git'))).toEqual([]);
    expect(await resolve(files)).toEqual(pins);

    await git.publish(engine, says('second'));
    expect(await resolve(files, pins)).toEqual(pins);
    expect(await resolve(files, pins, true)).not.toEqual(pins);
    expect(pinnedVersions(await resolve({ 'main.tf': files['main.tf'] }, pins))).toEqual({});

    const fresh = await workdir(engine, files);
    await restorePins(fresh, pins, undefined);
    expect(parsed(await converge(fresh)).outputs.says.value).toBe('first');
  });
});
