import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type GitServer, startGitServer } from '../../support/module-servers.js';
import { scratch, tools } from '../../support/tools.js';
import { folderWith, startWorld, type World } from '../../support/world.js';
import { outcomesOf } from '../fleet/support.js';
import { reasonOf, repoOf } from './support.js';

const RANDOM = 'registry.opentofu.org/hashicorp/random';
const mirror = scratch();
/** Publishes the one real build under a version of the test's choice. */
const release = (version: string) =>
  cpSync(join(tools.mirror, RANDOM, '3.9.0'), join(mirror, RANDOM, version), { recursive: true });

let world: World;
let git: GitServer;
beforeAll(async () => {
  git = await startGitServer();
  const config = folderWith({ 'cli.tfrc': `provider_installation {\n  filesystem_mirror { path = "${mirror}" }\n}\n` });
  world = await startWorld({ env: { TF_CLI_CONFIG_FILE: join(config, 'cli.tfrc') } });
});
afterAll(() => git.close());

const says = (word: string) => ({
  'main.tf': `variable "unused" { default = 0 }
    resource "terraform_data" "a" { input = "${word}" }
    output "size" { value = terraform_data.a.input }
    check "word" {
      assert {
        condition     = terraform_data.a.input != "bad"
        error_message = "It is bad."
      }
    }`,
});

test('the merge runs the commit of a git module that was reviewed, though its branch has moved', async () => {
  await git.publish('top', says('one'));
  const repo = repoOf(world, 'remote', { top: { module: git.source('top') } });
  const { review } = await repo.review('pr');
  expect(review?.differences).toContainEqual({
    kind: 'commit',
    after: expect.stringMatching(/^[0-9a-f]{12}$/),
    instances: ['top'],
  });
  await git.publish('top', says('slipped in'));
  expect(outcomesOf(await repo.up({ reviewed: 'pr', upgrade: true }))).toEqual({ top: 'applied' });
  expect(await repo.sizeOf('top')).toBe('one');
});

test('an upgrade that moves a git sub-module is rolled back, and its review then serves no more', async () => {
  await git.publish('sub', says('one'));
  const repo = repoOf(world, 'nested', { nested: { module: './calls' } });
  folderWith(
    { 'calls/main.tf': `module "m" { source = "${git.source('sub')}" }\noutput "size" { value = module.m.size }` },
    repo.root,
  );
  await repo.up();
  await git.publish('sub', says('bad'));
  expect((await repo.review('pr', { upgrade: true })).review?.differences).toEqual([
    { kind: 'sub-modules', instances: ['nested'] },
  ]);
  const report = await repo.up({ reviewed: 'pr', verify: true, onFailure: 'rollback' });
  expect([report.status, await repo.sizeOf('nested')]).toEqual(['rolled-back', 'one']);
  expect(reasonOf(report, 'nested')).toContain('module.m.check.word: It is bad.');
  await expect(repo.up({ reviewed: 'pr' })).rejects.toThrow(`was applied by run ${report.id}, and then rolled back`);
});

test('the merge takes the reviewed version of a provider, and going back to an older one awaits a person', async () => {
  release('1.9.0');
  const repo = repoOf(world, 'provider', { pinned: { module: './uses' }, sick: {} });
  folderWith({ 'uses/main.tf': 'resource "random_id" "a" { byte_length = 4 }' }, repo.root);
  await repo.up();
  release('1.10.0');
  repo.write({ sick: { inputs: { size: 'bad' }, dependsOn: 'pinned' } });
  const { review } = await repo.review('pr', { upgrade: true });
  expect(review?.differences).toContainEqual({
    kind: 'version',
    name: RANDOM,
    before: '1.9.0',
    after: '1.10.0',
    instances: ['pinned'],
  });
  release('2.0.0');

  const report = await repo.up({ reviewed: 'pr', verify: true, onFailure: 'rollback' });
  expect(outcomesOf(report)).toEqual({ pinned: 'awaiting-approval', sick: 'rolled-back' });
  expect(reasonOf(report, 'pinned')).toContain(`it would return to version 1.9.0 of ${RANDOM}`);
  const undo = await world.tempeh.run(report.id).undo();
  expect(undo.review?.differences).toEqual([
    { kind: 'version', name: RANDOM, before: '1.10.0', after: '1.9.0', instances: ['pinned'] },
  ]);
  expect(outcomesOf(undo)).toEqual({ sick: 'unchanged', pinned: 'rolled-back' });
});
