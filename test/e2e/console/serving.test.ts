import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { button, expectAccessible, link, openConsole, shows, violationsOf } from '../../support/browser.js';
import { listen } from '../../support/http-proxy.js';
import { CLIENT, startIssuer } from '../../support/issuer.js';
import { member, startServer } from '../../support/team.js';
import { scratch, tools } from '../../support/tools.js';
import { CLI, folderWith, runCli, startWorld, until } from '../../support/world.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const world = await startWorld({ worker: false });
const { url } = await startServer(world);
const { token } = await member(world, url, { name: 'ann', role: 'admin' });

async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await new Promise((closed) => server.close(closed));
  return port;
}

/** Starts a command that stays, and gives the console's link that it prints. */
async function linkOf(args: string[], env: NodeJS.ProcessEnv) {
  const child = execa(process.execPath, args, { env, extendEnv: false, input: '', reject: false, all: true });
  const stop = () => {
    child.kill('SIGTERM');
    return child;
  };
  onTestFinished(async () => void (await stop()));
  let said = '';
  child.all.on('data', (chunk) => {
    said += chunk;
  });
  const link = await until('it prints a link', () => {
    if (child.exitCode !== null) throw new Error(said);
    return /(http:\S+#link=\S+)\n/.exec(said)?.[1];
  });
  return { link, origin: new URL(link).origin, stop };
}

test('asks for a token at any address, shows that address after it, and says what an empty store needs', async () => {
  const page = await openConsole(url);
  await page.goto('/fleet?status=failed');
  await page.getByLabel('Token').fill('wrong');
  await page.keyboard.press('Enter');
  await shows(page.getByRole('alert'), 'The token is wrong');
  await expectAccessible(page);
  await page.getByLabel('Token').fill(` ${token} `);
  await page.keyboard.press('Enter');
  await shows(page, /No worker has been seen lately.* Fleet No instances yet.*tempeh apply NAME --module/);
  await expectAccessible(page);
  expect(await page.evaluate('JSON.stringify([document.cookie, localStorage, sessionStorage])')).not.toMatch('tempeh_');

  await page.goto('/nowhere');
  await shows(page, 'There is no page at this address');
  await page.goto('/runs/none');
  await shows(page, /This cannot be shown There is no run.*none/);
  await page.getByRole('button', { name: /^ann/ }).click();
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await shows(page, 'You are no longer signed in');
  expect((await page.request.get('/api/v1/whoami')).status()).toBe(401);
});

test('is worked by keyboard, and keeps a chosen theme', async () => {
  const page = await openConsole(url, token);
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.goto('/');
  await shows(page, 'No instances yet');
  const light = await background();
  await press(...Array(8).fill('Tab'), 'Enter');
  await button(page, 'New schedule').waitFor();
  await press('Tab', 'Enter');
  await page.getByLabel('Id', { exact: true }).and(page.locator(':focus')).waitFor();
  await press('Escape');
  await button(page, 'New schedule').and(page.locator(':focus')).waitFor();
  await press('Shift+Tab', 'Enter');
  await page.getByRole('menuitemradio', { name: 'System theme' }).and(page.locator(':focus')).waitFor();
  await press('ArrowDown', 'ArrowDown', 'Enter');
  await page.reload();
  await shows(page, 'No schedules');
  expect(await background()).not.toBe(light);
  expect(await violationsOf(page)).toEqual([]);
  // The check can fail.
  await page.evaluate("document.querySelector('main').append(document.createElement('input'))");
  expect(await violationsOf(page)).toEqual([expect.stringMatching(/^label:/)]);
});

test('says that it is disconnected, comes back by itself, and signs out when its token is revoked', async () => {
  const args = ['--listen', `127.0.0.1:${await freePort()}`];
  const server = await startServer(world, args);
  const bob = await member(world, server.url, { name: 'bob', role: 'viewer' });
  const page = await openConsole(server.url, bob.token);
  // Another server on the same host has a cookie of its own.
  await page.request.post(`${url}/api/v1/auth/cookie`, { data: { token } });
  await page.goto('/audit');
  await shows(page, 'token create');
  await server.kill();
  await shows(page, /Disconnected\..*Check that tempeh serve or tempeh dev is running.*token create/);
  await expectAccessible(page);
  await link(page, 'Runs').click();
  await shows(page, 'This cannot be shown The server cannot be reached');

  await startServer(world, args);
  await shows(page, /^(?!Disconnected).*No runs yet/);
  await world.tempeh.tokens.revoke('bob');
  await shows(page, 'You are no longer signed in');
});

test('says when Temporal does not answer, since screens that are read from the store look well', async () => {
  const server = await startServer({ env: { ...world.env, TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` } });
  const page = await openConsole(server.url, token);
  await page.goto('/fleet?status=none');
  await button(page, 'Clear the filters').click();
  await shows(page, /^Nothing can start or end\. Temporal does not answer\..* Fleet No instances yet/);
});

test('signs a person in at the issuer, and returns to the address that was shared', async () => {
  const own = `http://127.0.0.1:${await freePort()}`;
  const ada = { email: 'ada@example.com', email_verified: true, groups: ['everyone'] };
  const issuer = await startIssuer([`${own}/api/v1/auth/callback`], { ada });
  const access = join(scratch(), 'access.yaml');
  const people = {
    issuer: issuer.url,
    clientId: CLIENT.id,
    clientSecret: 'env:SECRET',
    groups: { everyone: { role: 'viewer' } },
  };
  writeFileSync(access, JSON.stringify({ url: own, people }));
  await startServer({ env: { ...world.env, SECRET: CLIENT.secret } }, [
    '--listen',
    new URL(own).host,
    '--access',
    access,
  ]);
  const page = await openConsole(own, undefined, { extraHTTPHeaders: { 'x-account': 'ada' } });
  await page.goto('/audit?by=person%3Aada%40example.com');
  await link(page, 'Sign in with your organisation').click();
  await shows(page.getByRole('table'), /^[^@]*ada@example\.com login Succeeded/);
});

test('runs no script but its own, and answers no other site and no other host name', async () => {
  const page = await openConsole(url, token);
  const policy = (await page.goto('/'))?.headers()['content-security-policy'];
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|data:|https?:/);

  const elsewhere = createServer((_, response) =>
    response.setHeader('content-type', 'text/html').end('<p>Another site'),
  );
  const other = await page.context().newPage();
  await other.goto(`http://127.0.0.1:${await listen(elsewhere)}`);
  const answer = other.waitForResponse(`${url}/api/v1/auth/logout`).catch(() => undefined);
  await other.evaluate(
    `fetch('${url}/api/v1/auth/logout', { method: 'POST', mode: 'no-cors', credentials: 'include' }).catch(() => {})`,
  );
  await answer;
  expect((await page.request.get('/api/v1/whoami')).status()).toBe(200);

  const statusOf = (path: string, headers: object) =>
    new Promise((resolve) => get(url + path, { headers }, (reply) => resolve(reply.resume().statusCode)));
  const html = { accept: 'text/html' };
  expect(await statusOf('/', {})).toBe(200);
  expect((await fetch(url, { method: 'HEAD' })).status).toBe(200);
  expect(await statusOf('/instances/a.b', html)).toBe(200);
  expect(await statusOf('/', { host: 'rebound.example' })).toBe(403);
  expect(await statusOf('/fleet', { ...html, 'sec-fetch-site': 'cross-site', 'sec-fetch-mode': 'cors' })).toBe(403);
  for (const path of ['/api/v1/none', '/assets/none.js', '/assets/..%2f..%2fpackage.json'])
    expect(await statusOf(path, html)).toBe(404);
});

test("takes no stored token from a link, since that would sign its reader in under the sender's name", async () => {
  const page = await openConsole(url);
  await page.goto(`/#link=${token}`);
  await shows(page, /Sign in This link has ended/);
});

test('`tempeh dev` prints a link that signs its user in, until it stops', async () => {
  const env = { ...tools.env, TEMPEH_HOME: scratch(), TEMPEH_USER: 'dee' };
  const args = ['dev', '--port', '0', '--ui-port', '0', '--console-port'];
  expect((await runCli([...args, new URL(url).port], env)).stderr).toMatch('Choose another --console-port');
  const port = String(await freePort());
  const dev = await linkOf([CLI, ...args, port], env);
  expect(dev.origin).toBe(`http://127.0.0.1:${port}`);
  const page = await openConsole(dev.origin);
  await page.goto('/');
  await shows(page, "Open the console's link that tempeh dev printed");
  await page.goto(dev.link);
  await shows(page, 'No instances yet');
  expect(page.url()).toBe(`${dev.origin}/`);

  await runCli(['plan', 'first', '--module', folderWith({ 'main.tf': 'resource "terraform_data" "a" {}' })], env);
  await link(page, 'first').click();
  const workflow = await link(page, 'Workflow').getAttribute('href');
  const described = await fetch(workflow.replace('/namespaces/', '/api/v1/namespaces/'));
  expect((await described.json()).workflowExecutionInfo.type.name).toBe('moduleLifecycle');
  expect(await (await page.request.get('/api/v1/whoami')).json()).toMatchObject({ name: 'dee' });
  expect((await runCli(['token', 'list', '--json'], env)).stdout).toBe('[]');

  expect((await dev.stop()).exitCode).toBe(0);
  await linkOf([CLI, ...args, port], env);
  await shows(page, 'You are no longer signed in');
  await page.goto(dev.link);
  await shows(page, 'This link has ended');
});

test('the demo leaves a fleet with a drift, a pending plan and a finished rollout', { timeout: 600_000 }, async () => {
  const demo = join(ROOT, 'examples/demo/main.mjs');
  const { stdout } = await execa(process.execPath, [demo], { input: '' });
  const home = /npm run demo -- (\S+)$/.exec(stdout)?.[1];
  onTestFinished(() => rmSync(home, { recursive: true, maxRetries: 10 }));
  expect(stdout).toMatch(/Applied demo: 3 created.*demo has drifted.*Destroyed demo/s);

  const again = await linkOf([demo, home], { PATH: process.env.PATH });
  const page = await openConsole(again.origin);
  await page.goto(again.link);
  await shows(page, /To approve acme.*Drifted globex/);
  await link(page, 'Runs').click();
  await shows(page, 'Succeeded tempeh rollout');
  await again.stop();
});

test('the package has all that the page loads, and needs none of its libraries', async () => {
  const { stdout } = await execa('npm', ['pack', '--dry-run', '--json', '--ignore-scripts', '--offline'], {
    cwd: ROOT,
  });
  const packed = JSON.parse(stdout)[0].files.map(({ path }) => path);
  const page = await openConsole(url, token);
  await page.goto('/');
  await shows(page, 'Attention');
  const loaded: string[] = await page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)");
  const assets = loaded.flatMap((name) => name.split('/assets/')[1] ?? []);
  expect(assets.length).toBeGreaterThanOrEqual(3);
  expect(packed).toEqual(
    expect.arrayContaining(['index.html', 'licences.txt', ...assets].map((name) => `dist/console/${name}`)),
  );
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(Object.keys(dependencies).filter((name) => /react|tanstack|playwright/.test(name))).toEqual([]);
});
