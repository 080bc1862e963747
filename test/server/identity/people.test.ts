import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { join } from 'node:path';
import { calculatePKCECodeChallenge, randomPKCECodeVerifier, randomState } from 'openid-client';
import { afterAll, expect, test } from 'vitest';
import { login, logout } from '../../../src/client/login.js';
import { serverOf } from '../../../src/client/login-file.js';
import { Tempeh } from '../../../src/index.js';
import { startServer } from '../../../src/server/index.js';
import { listen } from '../../support/http-proxy.js';
import { browserOf, CLIENT, startIssuer } from '../../support/issuer.js';
import { scratch } from '../../support/tools.js';
import { runCli, until } from '../../support/world.js';

const person = (name: string, groups: unknown, verified = true) => ({
  email: `${name}@example.com`,
  email_verified: verified,
  groups,
});
const ACCOUNTS = {
  ada: person('Ada', ['payments', 'everyone', 'chess']),
  bob: person('bob', 'everyone'),
  unverified: person('ada', ['payments'], false),
  outsider: person('outsider', ['chess']),
};

// Two servers take requests in turn, behind one address.
let turn = 0;
const balancer = createServer((request, response) => {
  const { method, headers } = request;
  const far = forward(`${servers[turn++ % 2]?.url}${request.url}`, { method, headers }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
  );
  request.pipe(far);
});
const url = `http://127.0.0.1:${await listen(balancer)}`;
const auth = `${url}/api/v1/auth`;
const issuer = await startIssuer([`${auth}/callback`], ACCOUNTS);
const RULES = `
url: ${url}
people:
  issuer: ${issuer.url}
  clientId: ${CLIENT.id}
  clientSecret: env:CLIENT_SECRET
  groups:
    everyone: { role: viewer }
    payments: { role: operator, labels: { team: payments } }
jobs:
  review: { issuer: "${issuer.url}", audience: tempeh-ci, claims: { repository: acme/infra }, grants: { role: planner } }
`;
// Signing in needs no Temporal. Naming one keeps the servers from starting their own.
const unused = `127.0.0.1:${await listen(createServer())}`;
const env = { TEMPEH_HOME: scratch(), CLIENT_SECRET: CLIENT.secret, TEMPORAL_ADDRESS: unused };
const log: string[] = [];
const admin = await Tempeh.connect({ env, onNotice: () => undefined });

function serve(rules: string, more = {}) {
  const access = join(scratch(), 'access.yaml');
  writeFileSync(access, rules);
  return startServer({
    listen: '0',
    access,
    env: { ...env, ...more },
    log: (...line) => log.push(JSON.stringify(line)),
  });
}
const servers = [await serve(RULES), await serve(RULES)];
afterAll(async () => {
  await Promise.all(servers.map((server) => server.stop()));
  expect(log.join()).not.toMatch(/tempeh_(token|session)_|eyJ|code=|client secret/);
});

type Browser = ReturnType<typeof browserOf>;
const posting = (body: object, headers = {}) => ({
  method: 'POST',
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(body),
});
const bearing = (token = '') => ({ headers: { authorization: `Bearer ${token}` } });
const whoami = async (token?: string) => (await fetch(`${url}/api/v1/whoami`, bearing(token))).json();
const untilRefused = (token?: string) =>
  until(
    'both servers refuse it',
    async () => [await whoami(token), await whoami(token)].every(({ error }) => error?.code === 'unauthenticated'),
    10_000,
  );
const toCallback = (browser: Browser, query = '') => browser.follow(`${auth}/login${query}`, '/auth/callback?');
const loginAs = (account: string, home: NodeJS.ProcessEnv, to = url) =>
  login(to, { onLink: (link) => void browserOf(account).follow(link) }, home);

test('a person signs in with a browser on one server, comes back to another, and signs out', async () => {
  expect(await (await fetch(`${auth}/methods`)).json()).toEqual({ token: true, people: true, link: false, url });
  const browser = browserOf('ada');
  const arrival = await browser.step(await toCallback(browser, '?next=/instances%3Fq=1'));
  expect(arrival.headers.get('location')).toBe(`${url}/instances?q=1`);
  expect(arrival.headers.getSetCookie()).toEqual([
    expect.stringMatching(/^tempeh-sign-in=; Max-Age=0/),
    expect.stringMatching(/^tempeh-session=tempeh_session_\S+; Max-Age=43\d{3}; Path=\/; HttpOnly; SameSite=Strict$/),
  ]);
  const name = 'person:ada@example.com';
  expect(await (await browser.step(`${url}/api/v1/whoami`)).json()).toMatchObject({
    ...{ name, kind: 'person' },
    grants: [{ role: 'viewer' }, { role: 'operator', labels: { team: 'payments' } }],
  });

  const token = browser.cookies.get('tempeh-session');
  expect((await browser.step(`${auth}/logout`, posting({}, { origin: 'http://127.0.0.1:3000' }))).status).toBe(403);
  expect(await (await browser.step(`${auth}/logout`, posting({}))).json()).toEqual({ ended: true });
  expect(browser.cookies.has('tempeh-session')).toBe(false);
  await untilRefused(token);
  expect((await admin.audit({ by: name })).map(({ action }) => action)).toEqual(['login', 'logout']);
});

test.each([
  ['unverified', 401, 'has not verified your email'],
  ['outsider', 403, 'person:outsider@example.com is in no group'],
  ['nobody', 401, 'the issuer says access_denied'],
])('%s gets no session, and is told why in the browser and in the CLI', async (account, status, why) => {
  const browser = browserOf(account);
  const arrival = await browser.step(await toCallback(browser));
  expect([arrival.status, await arrival.text()]).toEqual([status, expect.stringContaining(why)]);
  expect(browser.cookies.has('tempeh-session')).toBe(false);
  await expect(loginAs(account, { TEMPEH_HOME: scratch() })).rejects.toThrow(why);
});

test("the issuer's answer serves only the browser that asked, with its own nonce and verifier", async () => {
  const [own, other] = [browserOf('bob'), browserOf('bob')];
  const callback = await toCallback(own);
  expect((await other.step(callback)).status).toBe(400);
  await toCallback(other);
  expect((await other.step(callback)).status).toBe(400);
  for (const check of ['nonce', 'verifier']) {
    const again = await toCallback(own);
    const pending = JSON.parse(Buffer.from(own.cookies.get('tempeh-sign-in') ?? '', 'base64url').toString());
    pending.checks[check] = randomState();
    own.cookies.set('tempeh-sign-in', Buffer.from(JSON.stringify(pending)).toString('base64url'));
    expect((await own.step(again)).status).toBe(401);
  }
});

test.each([
  'https://elsewhere.invalid',
  '//elsewhere.invalid',
  '/\\elsewhere.invalid',
  '/\t/elsewhere.invalid',
  '@elsewhere.invalid',
])('a sign-in does not go on to %j', async (next) => {
  expect((await browserOf('bob').step(`${auth}/login?${new URLSearchParams({ next })}`)).status).toBe(400);
});

test("the CLI's code is no token, needs its verifier, and works once", async () => {
  const verifier = randomPKCECodeVerifier();
  const query = new URLSearchParams({
    port: '50000',
    challenge: await calculatePKCECodeChallenge(verifier),
    state: randomState(),
  });
  const browser = browserOf('outsider');
  ACCOUNTS.outsider.groups = ['everyone'];
  const code = new URL(await browser.follow(`${auth}/login?${query}`, '/signed-in')).searchParams.get('code') ?? '';
  expect(browser.cookies.has('tempeh-session')).toBe(false);
  expect(await whoami(code)).toMatchObject({ error: { code: 'unauthenticated' } });
  expect((await fetch(`${auth}/token`, posting({ token: code }))).status).toBe(401);
  const trade = async (proof: string) => (await fetch(`${auth}/code`, posting({ code, verifier: proof }))).status;
  expect(await trade(randomPKCECodeVerifier())).toBe(401);
  expect((await Promise.all([trade(verifier), trade(verifier)])).sort()).toEqual([200, 401]);
});

test('a login is private, goes only to its own server, and an administrator can end it', async () => {
  const home = { TEMPEH_HOME: scratch() };
  const name = 'person:bob@example.com';
  await loginAs('bob', home);
  expect(await loginAs('bob', home, `${url}/`)).toMatchObject({ url, name, grants: [{ role: 'viewer' }] });
  expect(statSync(join(home.TEMPEH_HOME, 'login.json')).mode & 0o777).toBe(0o600);
  const saved = await serverOf(home);
  expect(await whoami(saved?.token)).toMatchObject({ name });
  expect(await serverOf({ ...home, TEMPEH_URL: `${url}/` })).toEqual(saved);
  await expect(serverOf({ ...home, TEMPEH_URL: servers[0]?.url })).rejects.toThrow('There is no token for');
  await expect(serverOf({ ...home, TEMPEH_TOKEN: 'x' })).rejects.toThrow('but TEMPEH_URL is not');
  await expect(serverOf({ TEMPEH_URL: 'http://tempeh.invalid', TEMPEH_TOKEN: 'x' })).rejects.toThrow('is plain http');
  await expect(loginAs('bob', home, servers[0]?.url)).rejects.toThrow(`signs people in at ${url}`);

  const { token } = await admin.tokens.create('root', { role: 'admin' });
  const { items } = await (await fetch(`${url}/api/v1/sessions`, bearing(token))).json();
  expect(items.filter((one: { name: string }) => one.name === name)).toMatchObject([{ groups: ['everyone'] }]);
  const end = (as?: string) => fetch(`${url}/api/v1/sessions/end`, posting({ name }, bearing(as).headers));
  expect((await end(saved?.token)).status).toBe(403);
  expect(await (await end(token)).json()).toEqual({ ended: 1 });
  await untilRefused(saved?.token);
  expect(await logout(home)).toEqual({ url });
  expect(await serverOf(home)).toBeUndefined();
});

test('the CLI takes no code from another server than the one that it asked', async () => {
  const onLink = (link: string) => {
    const { port, state } = Object.fromEntries(new URL(link).searchParams);
    void fetch(`http://127.0.0.1:${port}/signed-in?state=${state}&code=x&iss=https://elsewhere.invalid`);
  };
  await expect(login(url, { onLink }, { TEMPEH_HOME: scratch() })).rejects.toThrow('answered by another server');
});

test('the commands log in with a token as people save one, and log out on the server too', async () => {
  const home = { TEMPEH_HOME: scratch() };
  const path = join(home.TEMPEH_HOME, 'login.json');
  const { token } = JSON.parse((await runCli(['token', 'create', 'laptop', '--role', 'viewer', '--json'], env)).stdout);
  const signedIn = await runCli(['login', url, '--with-token'], home, { input: `\uFEFF${token}\r\n` });
  expect(signedIn.stdout).toContain(`Signed in to ${url} as laptop`);
  const session = JSON.parse(readFileSync(path, 'utf8')).token;
  expect(await whoami(session)).toMatchObject({ name: 'laptop' });
  expect((await runCli(['logout'], home)).stdout).toContain(`Signed out of ${url}.`);
  expect(existsSync(path)).toBe(false);
  await untilRefused(session);
  expect(await whoami(token)).toMatchObject({ name: 'laptop' });
});

test('`login` hands its link to the browser, and later commands go through the server with no store', async () => {
  const [home, dir] = [{ TEMPEH_HOME: scratch() }, scratch()];
  writeFileSync(join(dir, 'browser'), '#!/bin/sh\necho "$1" > "$0.link"\n', { mode: 0o755 });
  const running = runCli(['login', url], { ...home, BROWSER: join(dir, 'browser') }).then((result) => result);
  const path = join(dir, 'browser.link');
  const link = await until('the browser is opened', () => (existsSync(path) ? readFileSync(path, 'utf8').trim() : ''));
  await browserOf('ada').follow(link);
  expect((await running).stderr).toContain(link);
  expect((await runCli(['whoami'], home)).stdout).toMatch(
    /^person:ada@example.com .*\n {2}viewer\n {2}operator on team=payments/,
  );
  expect(readdirSync(home.TEMPEH_HOME)).toEqual(['login.json']);
});

test("a job's token in TEMPEH_TOKEN is traded for a longer session", async () => {
  const as = async (repository: string) =>
    serverOf({ TEMPEH_URL: url, TEMPEH_TOKEN: await issuer.jobToken({ sub: 'pr', repository }) });
  const { name, expiresAt } = await whoami((await as('acme/infra'))?.token);
  expect([name, Math.round((Date.parse(expiresAt) - Date.now()) / 3_600_000)]).toEqual(['job:review:pr', 4]);
  await expect(as('other/infra')).rejects.toMatchObject({ code: 'unauthenticated' });
});

test('a pasted token becomes a cookie that is secure behind TLS, and ends with the token', async () => {
  const server = await serve('url: https://tempeh.invalid');
  const { token } = await admin.tokens.create('console', { role: 'viewer' });
  const answer = await fetch(
    `${server.url}/api/v1/auth/cookie`,
    posting({ token }, { origin: 'https://tempeh.invalid' }),
  );
  expect(await answer.text()).not.toContain('tempeh_');
  const [cookie = '', ...attributes] = answer.headers.getSetCookie()[0]?.split('; ') ?? [];
  expect(attributes).toEqual(expect.arrayContaining(['HttpOnly', 'Secure', 'SameSite=Strict']));
  const statusWith = async (cookie: string) =>
    (await fetch(`${server.url}/api/v1/whoami`, { headers: { cookie } })).status;
  expect([await statusWith(cookie), await statusWith(cookie.replace('__Host-', ''))]).toEqual([200, 401]);
  await admin.tokens.revoke('console');
  await until('the cookie is refused', async () => (await statusWith(cookie)) === 401, 10_000);
  expect((await admin.sessions.list()).map(({ name }) => name)).not.toContain('console');
  await server.stop();
});

test('past the limit a failing address costs the issuer nothing, and its neighbours still get in', async () => {
  const server = await serve(RULES, { CLIENT_SECRET: 'the wrong client secret' });
  const browser = browserOf('bob');
  const callback = (await toCallback(browser)).replace(url, server.url);
  const cookie = `tempeh-sign-in=${browser.cookies.get('tempeh-sign-in')}`;
  const from = (address: string) => fetch(callback, { headers: { cookie, 'x-forwarded-for': address } });
  issuer.asked.length = 0;
  const answers = await Promise.all(Array.from({ length: 35 }, () => from('192.0.2.1')));
  expect(answers.filter(({ status }) => status === 429)).toHaveLength(5);
  expect(issuer.asked.filter((path) => path === '/token')).toHaveLength(30);
  expect(await (await from('192.0.2.2')).text()).toContain("does not accept the server's clientId and clientSecret");

  const ask = (token: string) => fetch(`${server.url}/api/v1/whoami`, bearing(token));
  for (let count = 0; count < 30; count++) expect((await ask('wrong')).status).toBe(401);
  const refusal = await ask('wrong');
  expect([refusal.status, refusal.headers.has('retry-after')]).toEqual([429, true]);
  expect((await ask((await admin.tokens.create('good', { role: 'viewer' })).token)).status).toBe(200);
  await server.stop();
});
