import { request } from 'node:http';
import { beforeAll, expect, test } from 'vitest';
import { packArchive } from '../../../dist/formats/archive.js';
import { type Member, member, startServer } from '../../support/team.js';
import { folderWith, runCli, startWorld, type World } from '../../support/world.js';

let world: World;
let server: Awaited<ReturnType<typeof startServer>>;
let planner: Member;
let viewer: Member;
/** A request to plan, as the library makes it. */
let sound: { upload: { input: object; files: Record<string, string> } };

beforeAll(async () => {
  world = await startWorld({ worker: false });
  server = await startServer(world);
  planner = await member(world, server.url, { name: 'planner', role: 'planner' });
  viewer = await member(world, server.url, { name: 'viewer', role: 'viewer' });
  const module = folderWith({ 'main.tf': 'output "a" { value = 1 }' });
  const { input, files } = (await planner.tempeh.instance('a').callFor('plan', { module })).upload;
  sound = { upload: { input, files: { 'module-0': Buffer.from(files['module-0']).toString('base64') } } };
});

/** Sends only the headers, so an answer shows that the body was not waited for. */
function announce(path: string, headers: Record<string, string | number>, method = 'POST') {
  return new Promise<number | undefined>((resolve, reject) => {
    const sent = request(`${server.url}${path}`, {
      method,
      headers: { 'content-type': 'application/json', ...headers },
    });
    sent.on('error', reject).on('response', ({ statusCode }) => {
      resolve(statusCode);
      sent.destroy();
    });
    sent.flushHeaders();
  });
}

test('a body past its limit, or from someone who may not send it, is refused before it is read', async () => {
  const from = ({ token }: Member, mebibytes: number) => ({
    authorization: `Bearer ${token}`,
    'content-length': mebibytes * 2 ** 20,
  });
  const plan = '/api/v1/instances/a/plan';
  expect(await announce(plan, from(planner, 193))).toBe(413);
  expect(await announce('/api/v1/withdraw', from(planner, 2))).toBe(413);
  expect(await announce(plan, from(viewer, 100))).toBe(403);
  expect(await announce(plan, { 'content-length': 2 ** 20 })).toBe(401);
});

test.each([
  ['['.repeat(33), 'nested more than 32 levels'],
  [`[${'0,'.repeat(4_000_001)}0]`, 'more than 4,000,000 values'],
  ['{"reason": "hunter2', 'must be one JSON object'],
  ['{"__proto__": {"a": 1}}', 'must be one JSON object'],
  ['{"preview": "hunter2"}', 'at "preview": Invalid input: expected boolean'],
  ['{"by": "someone-else"}', 'there is no field "by"'],
  ['{"host": "a"}', 'there is no field "host"'],
])('a malformed body gets its cause, and is not quoted (%#)', async (body, cause) => {
  const { status, json } = await planner.http('POST', '/instances/a/plan', body);
  expect([status, json.error.message]).toEqual([400, expect.stringContaining(cause)]);
  expect(json.error.message).not.toContain('hunter2');
});

const BLOB = '0123456789abcdef0123456789abcdef';
const archiveOf = (entries: object[]) => Buffer.from(packArchive(entries)).toString('base64');

test.each([
  ['a blob', ({ input }) => Object.assign(input.spec.module.snapshot, { archive: BLOB }), 'was not sent with it'],
  ['pins', ({ input }) => Object.assign(input, { resolved: { pins: BLOB } }), 'no field "resolved"'],
  ['written files', ({ input }) => Object.assign(input, { adopted: { files: BLOB } }), 'no field "adopted"'],
  [
    "the server's folder",
    ({ input }) => Object.assign(input.spec, { module: { kind: 'remote', source: '/etc' } }),
    'reads no folder',
  ],
  [
    'a reserved variable',
    ({ input }) => Object.assign(input.spec, { env: { TF_CLI_ARGS: '-destroy' } }),
    'TF_CLI_ARGS',
  ],
  ['a flag for an address', ({ input }) => Object.assign(input, { options: { targets: ['-destroy'] } }), '-destroy'],
  ['a path for a version', ({ input }) => Object.assign(input.spec, { engineVersion: '../../x' }), "engine's version"],
  [
    'a path for a folder',
    ({ input }) => Object.assign(input.spec.module.snapshot, { folder: '../x' }),
    "folder's name",
  ],
  [
    'other files under a digest',
    ({ files }) =>
      Object.assign(files, { 'module-0': archiveOf([{ path: 'main.tf', mode: 0o644, content: Buffer.from('') }]) }),
    'digest is not that of',
  ],
  [
    'a link to the key',
    ({ files }) => Object.assign(files, { 'module-0': archiveOf([{ path: 'k', mode: 0o777, link: '/key' }]) }),
    "leaves the module's folder",
  ],
])('an upload cannot name %s', async (_, tamper, cause) => {
  const body = structuredClone(sound);
  tamper(body.upload);
  const { status, json } = await planner.http('POST', '/instances/a/plan', body);
  expect([status, json.error.message]).toEqual([400, expect.stringContaining(cause)]);
});

test('another host name or site is refused, on loopback too', async () => {
  const ask = (headers: Record<string, string>, path = '/api/v1/whoami') =>
    announce(path, { authorization: `Bearer ${viewer.token}`, ...headers }, 'GET');
  expect(await ask({ origin: server.url })).toBe(200);
  expect(await ask({ host: 'rebound.example' })).toBe(403);
  expect(await ask({ origin: 'http://127.0.0.1:1' })).toBe(403);
  expect(await ask({ 'sec-fetch-site': 'cross-site', 'sec-fetch-mode': 'no-cors' })).toBe(403);
  expect(await ask({ host: 'balancer.example' }, '/healthz')).toBe(200);
});

test('a token that is pasted in the wrong place is in no error and no log', async () => {
  const { token } = viewer;
  const answers = await Promise.all(
    [`/instances/${token}`, `/${token}`, `/instances?${token}=1`, `/audit?since=${token}`, '/%zz'].map((path) =>
      viewer.http('GET', path),
    ),
  );
  expect(answers.map(({ status }) => status >= 400 && status < 500)).toEqual([true, true, true, true, true]);
  expect(answers.map(({ text }) => text).join() + server.log()).not.toContain(token.slice(-20));
});

test('the command says what is wrong with an address', async () => {
  const serve = async (...args: string[]) => (await world.cli(['serve', ...args])).all;
  expect(await serve('--listen', 'nowhere')).toContain('Give HOST:PORT');
  expect(await serve('--listen', server.url.slice('http://'.length))).toContain('EADDRINUSE');
  await server.kill();
  const { all, exitCode } = await runCli(['list'], viewer.env);
  expect([exitCode, all]).toEqual([1, expect.stringContaining(`${server.url} cannot be reached (ECONNREFUSED)`)]);
});
