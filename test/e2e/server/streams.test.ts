import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Member, member, startServer } from '../../support/team.js';
import { scratch, tools } from '../../support/tools.js';
import { CLI, folderWith, startWorld, until, type World } from '../../support/world.js';

let world: World;
let operator: Member;
let url: string;
/** The balancer sends each connection to the first. */
const servers: Awaited<ReturnType<typeof startServer>>[] = [];
const balancer = createServer((caller) => {
  const server = connect(Number(new URL(servers[0].url).port), '127.0.0.1');
  for (const [from, to] of [
    [caller, server],
    [server, caller],
  ])
    from.on('error', () => to.destroy()).pipe(to);
});

beforeAll(async () => {
  world = await startWorld();
  servers.push(...(await Promise.all([startServer(world), startServer(world), startServer(world)])));
  await once(balancer.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${(balancer.address() as AddressInfo).port}`;
  operator = await member(world, url, { name: 'op', role: 'operator' });
});
afterAll(() => void balancer.close());

/** A module whose apply notes that it has begun, and then waits to be let go. */
function held() {
  const dir = scratch();
  const command = `echo once >> ${dir}/begun; until [ -e ${dir}/go ]; do sleep 0.1; done`;
  return {
    module: folderWith({
      'main.tf': `resource "terraform_data" "a" {\nprovisioner "local-exec" { command = "${command}" }\n}`,
    }),
    begun: () => until('the apply has begun', () => existsSync(join(dir, 'begun'))),
    letGo: () => writeFileSync(join(dir, 'go'), ''),
    runs: () => readFileSync(join(dir, 'begun'), 'utf8'),
  };
}

test('an apply carries on at another server when its own is killed, and no line is lost or doubled', async () => {
  const { module, begun, letGo, runs } = held();
  const heard: unknown[] = [];
  const applying = operator.tempeh.instance('one').apply({ module, onLog: (event) => heard.push(event) });
  await begun();
  await until('the plan is heard', () => heard.length > 0);
  await servers.shift()?.kill();
  letGo();
  expect(await applying).toMatchObject({ changed: true, stateVersion: 1 });
  expect(heard).toEqual((await world.tempeh.instance('one').logs()).slice(0, -1));
  expect([runs(), await world.tempeh.audit({ instance: 'one' })]).toMatchObject(['once\n', [{ result: 'succeeded' }]]);
});

test('so does a run that awaits its answer', async () => {
  const { module, letGo } = held();
  const file = join(folderWith({ 'tempeh.yaml': `instances: { row: { module: ${module} } }` }), 'tempeh.yaml');
  const heard: string[] = [];
  const confirm = async () => {
    heard.push('asked');
    await servers.shift()?.kill();
    letGo();
    return true;
  };
  const report = await operator.tempeh.up({ file, confirm, onEvent: ({ type }) => void heard.push(type) });
  expect([report.status, (await world.tempeh.runs()).length]).toEqual(['succeeded', 1]);
  expect(heard).toEqual(['started', 'planned', 'review', 'asked', 'wave', 'outcome']);
});

test('a repeated request runs once, and its key serves no other', async () => {
  const twice = async (path: string, body: object) => {
    const headers = { 'idempotency-key': crypto.randomUUID() };
    const send = () => operator.http('POST', `/instances/one/${path}`, body, headers);
    const [first, second] = await Promise.all([send(), send()]);
    expect([first.status, second.json]).toEqual([200, first.json]);
    return { send, headers, answer: first.json };
  };
  const replaced = await twice('apply', {
    consent: true,
    upload: { input: { options: { replace: ['terraform_data.a'] } }, files: {} },
  });
  expect((await replaced.send()).json).toEqual(replaced.answer);
  expect((await world.tempeh.instance('one').history()).length).toBe(2);
  const other = await operator.http('POST', '/instances/one/destroy', { consent: true }, replaced.headers);
  expect(other.json.error.message).toContain('has been used for another request');

  const labelled = await twice('set', { settings: { labels: { tier: 'old' } } });
  await world.tempeh.instance('one').set({ labels: { tier: 'new' } });
  await labelled.send();
  expect((await world.tempeh.instance('one').status()).labels).toEqual({ tier: 'new' });
});

test('Ctrl-C and a revoked token each take back a request that waits, and revoking ends an open stream', async () => {
  const { module, begun, letGo } = held();
  const busy = world.tempeh.instance('busy');
  await busy.apply({ module, detach: true });
  await begun();
  const waiting = (count: number) =>
    until('it waits its turn', async () => {
      const { queued } = await world.temporal.workflow.getHandle('tempeh/busy').query('status');
      return queued.length === count;
    });

  const command = execa(process.execPath, [CLI, 'destroy', 'busy', '--yes'], {
    env: operator.env,
    extendEnv: false,
    reject: false,
    all: true,
  });
  await waiting(1);
  command.kill('SIGINT');
  expect((await command).all).toContain('Stopped. Nothing of this command is running');
  await waiting(0);

  const leaver = await member(world, url, { name: 'leaver', role: 'operator' });
  const instance = leaver.tempeh.instance('busy');
  const open = Promise.allSettled([instance.logs({ follow: true }), instance.destroy()]);
  await waiting(1);
  await world.tempeh.tokens.revoke('leaver');
  expect((await open).map(({ reason }) => reason)).toMatchObject([
    { code: 'unauthenticated' },
    { code: 'unauthenticated', message: expect.stringContaining('The request is withdrawn') },
  ]);
  letGo();
  await busy.refresh();
  expect((await busy.status()).status).toBe('ready');
});

test('lists come in pages', async () => {
  for (const [path, key] of [
    ['/instances', 'name'],
    ['/audit', 'at'],
    ['/instances/one/history', 'version'],
  ]) {
    const whole = (await operator.http('GET', path)).json;
    const paged = [];
    for (let after: string | null = ''; after !== null; ) {
      const { items, next } = (await operator.http('GET', `${path}?limit=1&after=${encodeURIComponent(after)}`)).json;
      paged.push(...items.map((item) => item[key]));
      after = next;
    }
    expect([paged.length > 1, whole.next, paged]).toEqual([true, null, whole.items.map((item) => item[key])]);
  }
});

test.each(['tofu', 'terraform'])(
  "plain %s reads outputs with a viewer's token, and no sensitive one",
  async (engine) => {
    const outputs = `output "exact" { value = { n = 9007199254740993, set = toset(["a"]), none = null } }
    output "nothing" { value = null }
    output "secret" {
      value     = "secret-x7q"
      sensitive = true
    }`;
    await world.tempeh.instance('base').apply({ module: folderWith({ 'main.tf': outputs }) });
    const viewer = await member(world, url, { name: `reads-${engine}`, role: 'viewer' });
    const cwd = folderWith({
      'main.tf': `data "terraform_remote_state" "base" {
        backend = "http"
        config  = { address = "${url}/api/v1/instances/base/outputs.tfstate", username = "tempeh" }
      }
      output "all" { value = jsonencode(data.terraform_remote_state.base.outputs) }`,
    });
    const run = (args: string[], password: string) =>
      execa(tools[engine], args, { cwd, env: { ...tools.env, TF_HTTP_PASSWORD: password }, reject: false, all: true });
    await run(['init'], '');
    expect((await run(['apply', '-auto-approve'], 'wrong')).all).toContain('requires auth');
    await run(['apply', '-auto-approve'], viewer.token);
    expect((await run(['output', '-raw', 'all'], '')).stdout).toBe(
      '{"exact":{"n":9007199254740993,"none":null,"set":["a"]},"nothing":null}',
    );
  },
);
