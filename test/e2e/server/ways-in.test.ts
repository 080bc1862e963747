import { once } from 'node:events';
import { type ClientRequest, createServer, request } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { beforeAll, expect, test } from 'vitest';
import { type Member, member, startServer } from '../../support/team.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';

const module = folderWith({
  'main.tf': `resource "terraform_data" "a" {}
    output "plain" { value = "plain-value" }
    output "secret" {
      value     = "secret-x7q"
      sensitive = true
    }`,
});
const OURS = { labels: { team: 'a' } };

let world: World;
let url: string;
let operator: Member;
let planner: Member;
/** The module, as the library uploads it. */
let upload: { input: { spec: { module: { snapshot: { info: object } } } }; files: Record<string, string> };

beforeAll(async () => {
  world = await startWorld();
  ({ url } = await startServer(world));
  operator = await member(world, url, { name: 'op', role: 'operator', ...OURS });
  planner = await member(world, url, { name: 'pr', role: 'planner', ...OURS, pools: ['default', 'reading'] });
  const { input, files } = (await planner.tempeh.instance('a').callFor('plan', { module })).upload;
  upload = { input, files: { 'module-0': Buffer.from(files['module-0']).toString('base64') } };
  const guarded = world.tempeh.instance('guarded');
  await guarded.apply({ module, settings: OURS });
  await guarded.set({ pool: 'writing', planPool: 'reading' });
});

/** Sends a request's headers, and holds its body back. */
async function begin(path: string, bytes: number, token?: string): Promise<ClientRequest> {
  const headers = { 'content-type': 'application/json', 'content-length': bytes, expect: '100-continue' };
  const sent = request(`${url}/api/v1${path}`, {
    method: 'POST',
    agent: false,
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
  });
  return sent.on('error', () => undefined);
}

const statusOf = async (sent: ClientRequest) => (await once(sent, 'response'))[0].statusCode;

const rowOf = (name: string, more = {}) => ({ name, input: upload.input, needs: [], settings: OURS, ...more });
const runOf = (...steps: object[]) => ({ steps, files: upload.files });

test('a request whose body arrives after its token was revoked is refused', async () => {
  const admin = await member(world, url, { name: 'leaver', role: 'admin' });
  const body = JSON.stringify({ name: 'kept', role: 'admin' });
  const sent = await begin('/tokens', body.length, admin.token);
  await once(sent, 'continue');
  expect((await admin.http('GET', '/whoami')).status).toBe(200);
  await world.tempeh.tokens.revoke('leaver');
  await until('the token is refused', async () => (await admin.http('GET', '/whoami')).status === 401);
  expect(await statusOf(sent.end(body))).toBe(401);
  expect((await world.tempeh.tokens.list()).map(({ name }) => name)).not.toContain('kept');
});

test("a row that takes an instance's state is held to the pools that it would inherit", async () => {
  const row = rowOf('copy', { source: { instance: 'guarded' }, settings: { ...OURS, planPool: null } });
  const { status, text } = await planner.http('POST', '/adopt/dry-run', { rows: [row], files: upload.files });
  expect([status, text]).toEqual([403, expect.stringContaining('no grant has the pool writing')]);
});

test('a row that only states a fault cannot stand for an instance that is hidden', async () => {
  await world.tempeh.instance('hidden').plan({ module });
  const source = { unread: 'none', missing: true };
  const rows = [{ name: 'hidden', needs: [], fault: 'none' }, rowOf('asker', { needs: ['hidden'], source })];
  expect((await planner.http('POST', '/adopt/dry-run', { rows, files: upload.files })).status).toBe(404);
});

test('a sensitive output goes only to a caller who has the pool that plans its instance', async () => {
  const reading = (output: string) => {
    const templates = { value: { syntax: 'json', parts: [{ instance: 'guarded', output }] } };
    return operator.http('POST', '/up/dry-run', { request: runOf(rowOf('reader', { templates })) });
  };
  expect([(await reading('secret')).status, (await reading('plain')).status]).toEqual([403, 200]);
});

test('leaving a manifest behind takes off no label that a grant selects by', async () => {
  const marked = operator.tempeh.instance('marked');
  const settings = { ...OURS, manifest: { id: 'old', labels: ['team'] } };
  await operator.http('POST', '/instances/marked/apply', { upload, settings, consent: true });
  await marked.destroy();
  await expect(marked.apply({ module })).rejects.toMatchObject({ code: 'forbidden' });
  await marked.apply({ module, settings: OURS });
  expect((await marked.status()).labels).toEqual(OURS.labels);
});

test("taking the name of an instance that another team only previewed does not show that team's run", async () => {
  const other = await member(world, url, { name: 'other', role: 'planner', labels: { team: 'b' } });
  const request = runOf(rowOf('coming', { settings: { labels: { team: 'b' } } }));
  const { id } = (await other.http('POST', '/up/dry-run', { request })).json;
  await planner.tempeh.instance('coming').plan({ module, settings: OURS });
  expect((await planner.http('GET', `/runs/${id}/plans/coming`)).text).toContain('There is no run');
});

test('one caller cannot take all the room for uploads, and a stranger gets hardly any', async () => {
  const large = 192 * 2 ** 20;
  const held = await Promise.all([1, 2, 3, 4, 5, 6].map(() => begin('/instances/a/plan', large, planner.token)));
  expect(await Promise.race(held.map(statusOf))).toBe(429);
  const padded = `${' '.repeat(2 * 2 ** 20)}{}`;
  expect((await operator.http('POST', '/instances/a/plan', padded)).text).toContain('outside every grant');
  for (const sent of held) sent.destroy();
  for (const path of ['/auth/token', '/nowhere']) {
    const { status, text } = await planner.http('POST', path, ' '.repeat(20_000));
    expect([status, text]).toEqual([413, expect.stringContaining('16 KiB')]);
  }
});

test("a request cannot unmask a stored variable, or get the store's digest of a text", async () => {
  const unmasking = { upload: { input: { spec: { plainEnv: ['TOKEN'] } }, files: {} }, preview: true };
  expect((await planner.http('POST', '/instances/guarded/plan', unmasking)).text).toContain('plainEnv');
  const outline = (origin: string) =>
    planner.http('POST', '/manifest-outline', { origin, instances: [], upstream: [], takeOver: false });
  expect([(await outline('true "a guess"')).status, (await outline('/a/tempeh.yaml')).status]).toEqual([400, 200]);
});

test("a name in a module's description cannot carry an expression", async () => {
  const forged = structuredClone(upload);
  const outputs = { 'plain}${file("/etc/passwd")': { sensitive: false, ephemeral: false } };
  Object.assign(forged.input.spec.module.snapshot.info, { outputs });
  const body = { upload: forged, settings: OURS, preview: true };
  expect((await planner.http('POST', '/instances/forged/plan', body)).status).toBe(400);
});

test("a token that is pasted as a value is in no error and no audit entry, whoever's it is", async () => {
  const { token } = planner;
  const answers = await Promise.all([
    operator.http('POST', '/instances/guarded/set', { settings: { labels: { note: token } } }),
    operator.http('POST', '/instances/guarded/set', { settings: { protectExcept: [token] } }),
    operator.http('POST', '/instances/guarded/forget', { reason: `with ${token}` }),
    operator.http('GET', `/audit?since=${token}`),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([400, 400, 403, 400]);
  expect(JSON.stringify([answers, await world.tempeh.audit()])).not.toContain(token.slice(13, 40));
});

test("a review's own description of a module is not what is applied", async () => {
  const forged = structuredClone(upload.input);
  Object.assign(forged.spec.module.snapshot.info, { outputs: {} });
  const request = { ...runOf(rowOf('merged', { input: forged })), manifest: 'main' };
  expect((await planner.http('POST', '/up/dry-run', { request, saveAs: 'pr-1' })).json.ok).toBe(true);
  const honest = { ...runOf(rowOf('merged')), manifest: 'main', reviewed: 'pr-1' };
  const { json } = await operator.http('POST', '/up', { request: honest, consent: true });
  expect(json.instances).toMatchObject([{ outcome: 'plan-changed' }]);
});

/** A module whose plans wait, at a server of this test's, until they are let go. Then they fail. */
async function waitingModule() {
  const source = createServer().listen(0, '127.0.0.1');
  await once(source, 'listening');
  const folder = folderWith({
    'main.tf': `data "terraform_remote_state" "a" {
      backend = "http"
      config  = { address = "http://127.0.0.1:${(source.address() as AddressInfo).port}", retry_max = 0 }
    }`,
  });
  const waits = once(source, 'request');
  const letGo = async () => {
    source.close();
    (await waits)[1].writeHead(403, { connection: 'close' }).end();
  };
  return { folder, waits, letGo };
}

test('a plan that is still being made cannot be approved, since its settings are not known', async () => {
  const { folder, waits, letGo } = await waitingModule();
  const slow = world.tempeh.instance('slow');
  await slow.apply({ module, settings: { ...OURS, protect: true } });
  const planning = slow.plan({ module: folder, settings: { protect: false } });
  await waits;
  const { status } = await operator.http('POST', '/instances/slow/approve', { planId: '0123456789ab', detach: true });
  await letGo();
  await expect(planning).rejects.toMatchObject({ code: 'engine' });
  expect(status).toBe(409);
});

test('a run reads no output under the name of a row that another team has taken since', async () => {
  const { folder, waits, letGo } = await waitingModule();
  const files = { ...upload.files };
  const inputOf = async (key: string, from: string) => {
    const sent = (await planner.tempeh.instance('a').callFor('plan', { module: from })).upload;
    files[key] = Buffer.from(sent.files['module-0']).toString('base64');
    sent.input.spec.module.snapshot.archive = key;
    return sent.input;
  };
  const templates = { value: { syntax: 'json', parts: [{ instance: 'later', output: 'secret' }] } };
  const steps = [
    rowOf('first', { input: await inputOf('first', folder) }),
    rowOf('taker', { input: await inputOf('taker', folderWith({ 'main.tf': 'variable "value" {}' })), templates }),
    rowOf('later'),
  ];
  const running = planner.http('POST', '/up/dry-run', { request: { steps, files }, concurrency: 1 });
  await waits;
  await world.tempeh.instance('later').apply({ module, settings: { labels: { team: 'b' } } });
  await letGo();
  const { instances } = (await running).json;
  expect(instances[1]).toMatchObject({ outcome: 'failed', reason: expect.stringContaining('has no output secret') });
});

test('nor does an adoption read an output or a plan under such a name', async () => {
  const { folder, waits, letGo } = await waitingModule();
  const sent = (await planner.tempeh.instance('a').callFor('plan', { module: folder })).upload;
  sent.input.spec.module.snapshot.archive = 'waiting';
  const files = { ...upload.files, waiting: Buffer.from(sent.files['module-0']).toString('base64') };
  const pulled = JSON.parse(Buffer.from(await world.tempeh.instance('guarded').state.pull()).toString());
  const sourceOf = (lineage: string) => ({ file: lineage, state: btoa(JSON.stringify({ ...pulled, lineage })) });
  const templates = { value: { syntax: 'json', parts: [{ instance: 'taken', output: 'secret' }] } };
  const rows = [
    rowOf('held', { input: sent.input, source: sourceOf('one') }),
    rowOf('reading', { templates, source: sourceOf('two') }),
    rowOf('taken', { source: sourceOf('three') }),
  ];
  const running = planner.http('POST', '/adopt/dry-run', { rows, files, concurrency: 1 });
  await waits;
  await world.tempeh.instance('taken').apply({ module, settings: { labels: { team: 'b' } } });
  await letGo();
  const refused = { outcome: 'failed', reason: expect.stringContaining('no instance named taken') };
  expect((await running).json.instances.slice(1)).toMatchObject([refused, refused]);
});

test('a link is not taken for another that is spelled alike', async () => {
  await world.tempeh.instance('guarded.b').apply({ module, settings: { labels: { team: 'b' } } });
  const reading = (name: string, instance: string, output: string) =>
    rowOf(name, { templates: { value: { syntax: 'json', parts: [{ instance, output }] } } });
  const send = (...rows: object[]) => planner.http('POST', '/up/dry-run', { request: runOf(...rows) });
  expect((await send(reading('one', 'guarded.b', 'secret'))).status).toBe(404);
  const { status, text } = await send(reading('two', 'guarded', 'b.secret'));
  expect([status, text]).toEqual([400, expect.stringContaining('expected an identifier')]);
  expect((await send(reading('three', 'guarded', '_größe-2'))).status).toBe(200);
});

test('a run cannot name a hidden instance as an orphan, to have its spec compared', async () => {
  const request = { ...runOf(rowOf('guess')), orphans: ['guarded.b'] };
  expect((await planner.http('POST', '/up/dry-run', { request })).status).toBe(404);
});

test('a rollback or an undo cannot store a module that its plan does not run', async () => {
  const { id } = (await operator.http('POST', '/up/dry-run', { request: runOf() })).json;
  const input = { spec: { module: { kind: 'remote', source: 'git::http://127.0.0.1:1/other.git' } } };
  const answers = await Promise.all([
    operator.http('POST', '/instances/marked/rollback', { upload, to: 1 }),
    operator.http('POST', '/undo', { request: { undoes: { id, input } } }),
  ]);
  for (const { text } of answers) expect(text).toContain('takes no other');
});

test('a state is put in only by an admin who has the pools that will read it', async () => {
  const admin = await member(world, url, { name: 'local-admin', role: 'admin', ...OURS });
  const answers = await Promise.all([
    admin.http('POST', '/instances/guarded/state/push', { state: '' }),
    admin.http('POST', '/instances/guarded/state/restore', { version: 1 }),
  ]);
  for (const { text } of answers) expect(text).toContain('no grant has all of the pools writing, reading');
});

test('a template cannot swell by naming one output many times', async () => {
  const long = folderWith({ 'main.tf': 'output "long" { value = format("%0100000d", 1) }' });
  await world.tempeh.instance('long').apply({ module: long, settings: OURS });
  const template = { syntax: 'json', parts: Array(200).fill({ instance: 'long', output: 'long' }) };
  const request = runOf(rowOf('marked', { templates: { one: template, two: template } }));
  const { instances } = (await planner.http('POST', '/up/dry-run', { request })).json;
  expect(instances).toMatchObject([{ outcome: 'failed', reason: expect.stringContaining('outputs that it reads') }]);
});

test('a request that waits behind another on its connection takes no room', async () => {
  const asking = (path: string, more = '') =>
    `GET /api/v1${path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${planner.token}\r\n${more}\r\n`;
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  socket.write(asking('/instances') + asking('/whoami', 'Connection: close\r\n'));
  const answers = Buffer.concat(await socket.toArray()).toString();
  expect(answers.match(/HTTP\/1.1 \d+/g)).toEqual(['HTTP/1.1 200', 'HTTP/1.1 429']);
});
