import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAccessFile, readAccessText } from '../../src/formats/access.js';
import { matchesGlob } from '../../src/model/access-rules.js';
import { scratch } from '../support/tools.js';

const PAGE = readFileSync(new URL('../../docs/sign-in.md', import.meta.url), 'utf8');
const EXAMPLE = /```yaml\n(url:.*?)```/s.exec(PAGE)?.[1] as string;

async function read(content: string | Buffer, dir = scratch()) {
  const path = join(dir, 'access.yaml');
  writeFileSync(path, content);
  return parseAccessFile(path, await readAccessText(path), { TEMPEH_CLIENT_SECRET: 'hunter2' });
}

test("the manual's example is read, however it was saved", async () => {
  const rules = await read(EXAMPLE);
  expect(rules.people).toMatchObject({ scopes: ['openid', 'email', 'profile', 'groups'], nameClaim: 'email' });
  expect(rules.people?.groups.get('payments')).toEqual([
    { role: 'viewer', labels: {} },
    { role: 'operator', labels: { team: 'payments' }, pools: ['payments'] },
  ]);
  expect(rules.jobs.map(({ name, claims }) => [name, claims.get('repository_id')])).toEqual([
    ['merge', ['123456']],
    ['review', ['123456']],
  ]);
  expect(await read(Buffer.from(`\uFEFF${EXAMPLE.replaceAll('\n', '\r\n')}`, 'utf16le'))).toEqual(rules);
});

test("a secret's file is found from the access file's folder", async () => {
  const dir = scratch();
  writeFileSync(join(dir, 'secret'), 'hunter2\n');
  const { people } = await read(EXAMPLE.replace('env:TEMPEH_CLIENT_SECRET', 'file:secret'), dir);
  expect(people?.clientSecret).toBe(`file:${join(dir, 'secret')}`);
});

const CLAIMS = /claims:\n.*\n.*\n.*main/;
test.each<[string | RegExp, string, string]>([
  [/^.*$/s, '# nothing', 'needs the key url'],
  ['url: https://tempeh.example.com', '', 'line 3: people need'],
  ['example.com\n', 'example.com/tempeh\n', 'line 1: url must be an address with no path'],
  ['https://login', 'http://login', 'line 4: issuer must be an https address'],
  ['https://login.example.com', 'http://127.0.0.1.example.com', 'line 4: issuer must be an https address'],
  ['https://login', 'https://me:hunter2@login', 'line 4: issuer must be an https address'],
  ['env:TEMPEH_CLIENT_SECRET', 'hunter2', 'line 6: clientSecret must be env:VAR or file:PATH'],
  ['env:TEMPEH_CLIENT_SECRET', 'env:UNSET', 'line 6: clientSecret reads the environment variable UNSET'],
  ['role: admin', 'role: root', 'line 9: "root" is no role'],
  ['labels:', 'label:', 'line 13: "label" is not a known key. Did you mean "labels"?'],
  ['{ team: payments }', '', 'line 13: labels must be given a label'],
  ['team: payments', 'team: ', 'line 13: team must be given a value'],
  ['[payments]', '[]', 'line 14: pools must be given a value'],
  [/ {4}audience.*\n/, '', 'line 17: the key "audience" is missing'],
  [CLAIMS, 'claims:', 'line 20: these claims would let in any'],
  [CLAIMS, 'claims: { repository: [acme/infra, "*/*"], aud: tempeh }', 'line 20: these claims would let in any'],
  [CLAIMS, 'claims: { event_name: push, ref: refs/heads/main }', 'names your repository, such as repository_id'],
  [CLAIMS, 'claims: { sub: "repo:*:ref:refs/heads/main" }', 'line 20: these claims would let in any'],
  [CLAIMS, 'claims: { sub: "environment:production" }', 'line 20: these claims would let in any'],
  [/content.com(\n.*\n\s*)claims:\n.*\n.*\n.*main/, 'content.com/$1claims: { ref: main }', 'such as repository_id'],
  [CLAIMS, 'claims: { repository: "acme*" }', 'line 20: these claims would let in any'],
  [/token.actions.*(\n.*\n\s*)claims:\n.*\n.*\n.*main/, 'ci.example.com$1claims: { sub: "*:*" }', 'would let in any'],
  ['ref: refs/heads/main', 'ref:', 'line 23: ref must be given a value'],
  ['{ role: operator }', '{ role: operator }\n    sessionLife: 2d', 'line 25: sessionLife must be at most 1d'],
  ['  review:', '  merge:', 'line 25: a key is set twice'],
  ['  review:', '  "a:b":', 'line 25: "a:b" is not a valid rule name'],
  [/https:..token.*\n.*/, 'https://login.example.com\n    audience: tempeh', 'line 19: audience must be other than'],
])('%s as %j is refused', async (from, to, message) => {
  const error = await read(EXAMPLE.replace(from, to)).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'invalid-input', message: expect.stringContaining(message) });
  expect(error.message).not.toContain('hunter2');
});

test.each(['repository: acme/*', 'sub: "repo:acme/infra:*"', 'repository_owner: acme'])(
  '%s names an owner',
  async (claim) => {
    expect((await read(EXAMPLE.replace(CLAIMS, `claims: { ${claim} }`))).jobs[0]?.claims.size).toBe(1);
  },
);

test.each([
  ['refs/heads/main', 'refs/heads/main-2', false],
  ['v1.*', 'v1x2', false],
  ['refs/tags/v*', 'refs/tags/v1/rc', true],
  ['repo:acme/*:ref:*/main', 'repo:acme/infra:ref:refs/heads/main', true],
  ['ab*ba', 'aba', false],
  ['*a*a', 'a', false],
])('the pattern %s against %s is %s', (pattern, text, matches) => {
  expect(matchesGlob(pattern, text)).toBe(matches);
});
