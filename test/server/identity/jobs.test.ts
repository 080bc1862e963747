import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateKeyPair, UnsecuredJWT } from 'jose';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Tempeh } from '../../../src/index.js';
import { readSettings } from '../../../src/model/settings.js';
import { openIdentity } from '../../../src/server/identity/index.js';
import { jobName } from '../../../src/server/identity/names.js';
import { openStore } from '../../../src/store/open.js';
import { PROXY_SECRET, startHttpProxy } from '../../support/http-proxy.js';
import { startIssuer } from '../../support/issuer.js';
import { scratch } from '../../support/tools.js';

const MAIN = { sub: 'repo:acme/infra:main', repository_id: 7, ref: 'refs/heads/main', protected: true, run_id: '41' };
const UNAUTHENTICATED = { code: 'unauthenticated' };
const issuer = await startIssuer();

const rulesFor = (url: string) => `
x-platform: &platform { issuer: "${url}", audience: tempeh-ci }
jobs:
  merge:
    <<: *platform
    claims: { repository_id: 7, ref: [refs/heads/main, refs/tags/v*], protected: true }
    grants: { role: operator, labels: { env: prod } }
  review:
    <<: *platform
    claims: { repository_id: 7 }
    grants: { role: planner }
`;

async function setUp(rules = rulesFor(issuer.url), more = {}) {
  const env = { TEMPEH_HOME: scratch(), ...more };
  const [store, accessFile, log] = [
    await openStore(readSettings(env)),
    join(env.TEMPEH_HOME, 'access.yaml'),
    [] as string[],
  ];
  writeFileSync(accessFile, rules);
  const identities = await openIdentity({ store, accessFile, env, log: (text) => log.push(text) });
  return { ...identities, store, accessFile, log, tempeh: await Tempeh.connect({ env }) };
}

const pass = (ms: number) => vi.advanceTimersByTime(ms);
beforeEach(() => {
  vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  Object.assign(issuer, { asked: [], isDown: false });
});
afterEach(() => void vi.useRealTimers());

test('a job gets the grants of the first rule that it matches', async () => {
  const { authenticate, selectingLabels } = await setUp();
  expect(await authenticate(await issuer.jobToken(MAIN))).toMatchObject({
    name: 'job:merge:repo:acme/infra:main',
    kind: 'job',
    grants: [{ role: 'operator', labels: { env: 'prod' } }],
  });
  for (const other of [{ ref: 'refs/pull/1/merge' }, { ref: 'refs/heads/main2' }, { protected: undefined }])
    expect((await authenticate(await issuer.jobToken({ ...MAIN, ...other }))).grants).toEqual([
      { role: 'planner', labels: {} },
    ]);
  expect(await selectingLabels()).toEqual(new Set(['env']));
});

test('a wrong issuer, audience, algorithm, key, time or claim is refused, and no other issuer is asked', async () => {
  const { authenticate } = await setUp();
  const [stranger, now] = [await startIssuer(), Math.floor(Date.now() / 1000)];
  const unsigned = new UnsecuredJWT({ ...MAIN, iss: issuer.url, aud: 'tempeh-ci', exp: now + 60 }).encode();
  const wrong: [string, string][] = [
    [await stranger.jobToken(MAIN), 'names its issuer'],
    [await stranger.jobToken({ ...MAIN, iss: issuer.url }, { jku: `${stranger.url}/jwks` }), 'not signed with one of'],
    [await issuer.jobToken({ ...MAIN, aud: 'another' }), 'its audience'],
    [unsigned, 'its algorithm'],
    [await issuer.jobToken(MAIN, { alg: 'HS256' }, new Uint8Array(32)), 'its algorithm'],
    [await issuer.jobToken({ ...MAIN, exp: now - 1 }), 'has expired'],
    [await issuer.jobToken({ ...MAIN, exp: now - 3600 }), 'has expired'],
    [await issuer.jobToken({ ...MAIN, exp: undefined }), 'claim exp is missing'],
    [await issuer.jobToken({ ...MAIN, nbf: now + 3600 }), 'claim nbf is not valid'],
    [await issuer.jobToken({ ...MAIN, sub: '' }), 'no subject'],
    [await issuer.jobToken({ ...MAIN, repository_id: 77 }), 'matches the claims of "repo:acme/infra:main"'],
    [await issuer.jobToken({ ...MAIN, padding: 'x'.repeat(8192) }), 'The token is wrong'],
    ['a.b.c', 'not a JWT'],
  ];
  for (const [jwt, why] of wrong)
    await expect(authenticate(jwt)).rejects.toMatchObject({
      ...UNAUTHENTICATED,
      message: expect.stringContaining(why),
    });
  expect(stranger.asked).toEqual([]);
});

test('unknown key ids make one request in ten seconds, also while the issuer is down', async () => {
  const { authenticate, log } = await setUp();
  const { privateKey } = await generateKeyPair('RS256');
  const tryMany = async (code: string) => {
    for (let kid = 0; kid < 5; kid++)
      await expect(authenticate(await issuer.jobToken(MAIN, { kid: `${kid}` }, privateKey))).rejects.toMatchObject({
        code,
      });
    pass(10_000);
    return issuer.asked.splice(0);
  };
  issuer.isDown = true;
  expect(await tryMany('unavailable')).toEqual(['/.well-known/openid-configuration']);
  expect(log).toEqual([expect.stringContaining(`The issuer ${issuer.url} cannot be used`)]);
  issuer.isDown = false;
  expect(await tryMany('unauthenticated')).toEqual(['/.well-known/openid-configuration', '/jwks']);
  expect(await tryMany('unauthenticated')).toEqual(['/jwks']);
  issuer.isDown = true;
  expect(await tryMany('unavailable')).toEqual(['/jwks']);
  expect((await authenticate(await issuer.jobToken(MAIN))).kind).toBe('job');
});

test("a job's session outlasts its token, follows the file, opens no other, and ends", async () => {
  const { authenticate, signing, accessFile, tempeh, store } = await setUp();
  const jwt = await issuer.jobToken(MAIN);
  const { token } = await signing.signIns.withToken(jwt);
  expect(await tempeh.audit()).toMatchObject([
    { by: 'job:merge:repo:acme/infra:main', action: 'login', detail: expect.stringContaining('run_id 41') },
  ]);
  pass(3_600_000);
  await expect(authenticate(jwt)).rejects.toThrow('has expired');
  await expect(signing.signIns.withToken(token)).rejects.toThrow('cannot open another');
  await tempeh.gc({ retention: '1s' });

  const afterEdit = (from: string, to: string) => {
    writeFileSync(accessFile, rulesFor(issuer.url).replace(from, to));
    pass(1000);
    return authenticate(token);
  };
  await expect(afterEdit('heads/main', 'heads/trunk')).rejects.toThrow('no longer lets job:merge:');
  await expect(afterEdit('tempeh-ci', 'another')).rejects.toThrow('no longer lets job:merge:');
  const narrower = 'jobs:\n  held: { <<: *platform, claims: { run_id: 41 }, grants: { role: viewer } }';
  await expect(afterEdit('jobs:', narrower)).rejects.toThrow('no longer lets job:merge:');
  expect((await afterEdit('operator', 'viewer')).grants).toMatchObject([{ role: 'viewer' }]);

  pass(4 * 3_600_000);
  await expect(authenticate(token)).rejects.toThrow('ended or expired');
  expect(await tempeh.sessions.list()).toEqual([]);
  await tempeh.gc();
  expect(await store.list('sessions/')).toEqual([]);
});

test('a broken file stops the start, and later lets only tokens in until it is mended', async () => {
  const broken = rulesFor(issuer.url).replace('planner', 'plnner');
  await expect(setUp(broken)).rejects.toThrow('access.yaml, line 11: "plnner" is no role');

  const { authenticate, selectingLabels, signing, accessFile, log, tempeh } = await setUp();
  const jwt = await issuer.jobToken(MAIN);
  const session = await signing.signIns.withToken(jwt);
  const { token } = await tempeh.tokens.create('root', { role: 'admin' });
  for (const damage of [() => writeFileSync(accessFile, broken), () => undefined, () => rmSync(accessFile)]) {
    damage();
    pass(1000);
    await expect(authenticate(jwt)).rejects.toThrow('access file is broken');
    await expect(authenticate(session.token)).rejects.toThrow('access file is broken');
    expect((await authenticate(token)).name).toBe('root');
    expect(await selectingLabels()).toEqual(new Set(['env']));
  }
  writeFileSync(accessFile, rulesFor(issuer.url));
  pass(1000);
  expect((await authenticate(session.token)).kind).toBe('job');
  expect(log).toEqual(['line 11', 'does not exist', 'is in force'].map((text) => expect.stringContaining(text)));
});

test('an issuer is reached through the proxy that the variables name', async () => {
  const [proxy, url] = [await startHttpProxy(), 'https://issuer.test.invalid'];
  const { authenticate, log, close } = await setUp(rulesFor(url), { https_proxy: proxy.wrongUrl });
  await expect(authenticate(await issuer.jobToken({ ...MAIN, iss: url }))).rejects.toMatchObject({
    code: 'unavailable',
  });
  expect(proxy.asked).toEqual(['CONNECT issuer.test.invalid:443']);
  expect(log.join()).toContain(`through the proxy ${proxy.origin}`);
  expect(log.join()).not.toContain(PROXY_SECRET);
  await close();
});

test('long or unprintable subjects give names that fit a request and stay apart', () => {
  const names = ['a\nb', 'a\\u{a}b', 'x'.repeat(300), 'x'.repeat(301)].map((subject) => jobName('rule', subject));
  expect(new Set(names).size).toBe(4);
  for (const name of names) expect(name).toMatch(/^job:rule:[ -~]{1,191}$/);
});
