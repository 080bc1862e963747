import { expect, it } from 'vitest';
import { displaySource, isLocalSource, moduleName, sourceSecrets } from '../../../src/formats/module/source.js';

it.each(['.', '..', './a/b/c', '../a', '/a', 'tenant', 'modules/tenant', 'test/fixtures/site'])(
  'takes %s as local',
  (source) => expect(isLocalSource(source)).toBe(true),
);

it.each([
  'terraform-aws-modules/vpc/aws',
  'a/b/aws//modules/c',
  'localhost:8443/a/b/c',
  'example.com/a/b/c',
  'git@example.com:a/b.git',
  'git::file:///a/b?ref=v1',
  'https://example.com/a.zip',
])('takes %s as remote', (source) => expect(isLocalSource(source)).toBe(false));

it.each([
  ['git::https://me:p%40ss@example.com/a.git//b?ref=v1', 'git::https://example.com/a.git//b?ref=v1', 'p@ss'],
  ['git::https://me:p@ss@example.com/a.git', 'git::https://example.com/a.git', 'p@ss'],
  ['git::https://me:pa/ss@example.com/a.git', 'git::https://example.com/a.git', 'pa/ss'],
  ['git::https://me:pa#ss@example.com/a.git', 'git::https://example.com/a.git', 'pa#ss'],
  ['git::https://me:pa?ss@example.com/a.git?ref=v1', 'git::https://example.com/a.git?ref=v1', 'pa?ss'],
  ['https://example.com:8443?token=a@b', 'https://example.com:8443', 'a@b'],
  ['https://token1@example.com/a.zip', 'https://example.com/a.zip', 'token1'],
  ['git::ssh://git@example.com/a?sshkey=a2V5=&ref=v1', 'git::ssh://git@example.com/a?ref=v1', 'a2V5='],
])('hides the credentials in %s', (source, shown, secret) => {
  expect(displaySource(source)).toBe(shown);
  expect(sourceSecrets(source)).toContain(secret);
});

it.each(['git@example.com:a/b.git?ref=v1', 'https://example.com:8443/a@1.zip', 'https://[::1]/a@1.zip', './a?b'])(
  'leaves %s as it is',
  (source) => {
    expect([displaySource(source), sourceSecrets(source)]).toEqual([source, []]);
  },
);

it.each([
  ['/work/modules/tenant', 'tenant'],
  ['/a/b/c', 'c'],
  ['terraform-aws-modules/vpc/aws@5.1.0', 'vpc'],
  ['registry.example.com/team/vpc/aws', 'vpc'],
  ['terraform-aws-modules/iam/aws//modules/iam-role@5.1.0', 'iam-role'],
  ['git::https://example.com/team/tenant.git?ref=v2', 'tenant'],
  ['git::https://example.com/team/all.git//modules/tenant?ref=v2', 'tenant'],
  ['git@example.com:tenant.git', 'tenant'],
  ['github.com/team/tenant', 'tenant'],
])('names the module %s %s', (source, name) => expect(moduleName(source)).toBe(name));
