import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { delimiter, dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { plainModule } from '../../support/modules.js';
import { ENGINES, olderEngine, tools } from '../../support/tools.js';
import { folderWith, startWorld, type World } from '../../support/world.js';
import { refusal, type Team, teamOf } from './support.js';

const [READS, WRITES] = ['token-that-reads', 'token-that-writes'];
/** Each call to the cloud, as its method and its token. */
const calls: string[] = [];
const objects = new Map<string, string>();
const cloud = createServer(async (request, response) => {
  const { method, url = '', headers } = request;
  const body = await text(request);
  calls.push(`${method} ${headers.token}`);
  if (method !== 'GET' && headers.token !== WRITES) return response.writeHead(403).end('{}');
  if (body) objects.set(`/objects/${JSON.parse(body).id}`, body);
  return response.end(body || objects.get(url));
});

let world: World;
let team: Team;
beforeAll(async () => {
  await once(cloud.listen(0, '127.0.0.1'), 'listening');
  world = await startWorld({ worker: false });
  await Promise.all([
    world.startWorker({ CLOUD_TOKEN: WRITES }),
    world.startWorker({ CLOUD_TOKEN: READS }, ['--pool', 'ro']),
  ]);
  team = await teamOf(world);
});
afterAll(() => void cloud.close().closeAllConnections());

function specOf(id: string) {
  const module = folderWith({
    'main.tf': `terraform {
        required_providers {
          restapi = { source = "hashicorp/restapi" }
        }
      }
      variable "size" { default = "small" }
      resource "restapi_object" "a" {
        path = "/objects"
        data = jsonencode({ id = "${id}", size = var.size })
      }`,
  });
  const uri = `http://127.0.0.1:${(cloud.address() as AddressInfo).port}`;
  const headers = { Token: { $env: 'CLOUD_TOKEN' } };
  return { module, providers: { restapi: { uri, write_returns_object: true, headers } } };
}

/** The tokens with which `work` reached the cloud, in order. */
async function tokensOf(work: () => Promise<unknown>): Promise<string[]> {
  calls.length = 0;
  await work();
  return [...new Set(calls.map((call) => call.split(' ')[1] as string))];
}

test.each(ENGINES)(
  'with %s a plan has only the credentials that read, and its apply only those that write',
  async (engine) => {
    const instance = team.ann.instance(engine);
    await instance.apply({ ...specOf(engine), engine, settings: { planPool: 'ro' } });
    let planId = '';
    const plan = async () => ({ planId } = await instance.plan({ inputs: { size: 'large' } }));
    expect(await tokensOf(plan)).toEqual([READS]);
    expect(await tokensOf(() => instance.approve(planId))).toEqual([WRITES]);
    expect(objects.get(`/objects/${engine}`)).toContain('large');
    expect(JSON.stringify([await instance.logs(), await instance.state.show()])).not.toContain('token-that');
  },
);

test('whatever has no consent yet stays in the plan pool, whichever pools it names', async () => {
  const instance = team.ann.instance('bound');
  await instance.apply({ ...specOf('bound'), settings: { planPool: 'ro', labels: { set: 'bound' } } });
  const inputs = { size: 'large' };
  const declined = (work: Promise<unknown>) => expect(work).rejects.toMatchObject({ code: 'cancelled' });
  const unapproved = async () => {
    await instance.plan({ inputs, preview: true, settings: { planPool: 'default' } });
    await instance.plan({ inputs, settings: { planPool: null, pool: 'elsewhere' } });
    await team.ann.rollout({ labels: { set: 'bound' }, inputs, dryRun: true });
    await declined(instance.destroy({ confirm: async () => false }));
    // It changes no resource, but what it stores would meet the credentials that write at the next refresh.
    await declined(instance.apply({ env: { MORE: 'unreviewed' }, confirm: async () => false }));
  };
  expect(await tokensOf(unapproved)).toEqual([READS]);
  expect(await instance.status()).toMatchObject({ stateVersion: 1, planPool: 'ro', pool: null });
  expect(await tokensOf(() => instance.apply({ confirm: async () => false }))).toContain(READS);
  expect(await tokensOf(() => instance.apply({ inputs }))).toEqual([READS, WRITES]);
  expect(await tokensOf(() => instance.refresh())).toEqual([WRITES]);
  const rollout = (change: object) => () => team.ann.rollout({ labels: { set: 'bound' }, ...change });
  expect(await tokensOf(rollout({ inputs: { size: 'medium' } }))).toEqual([READS, WRITES]);
  // With no resource to change, only the spec is stored.
  expect(await tokensOf(rollout({ env: { MORE: 'agreed-value' } }))).toEqual([READS]);

  await instance.set({ approvals: 1 });
  await expect(instance.refresh({ env: { MORE: 'other-value' } })).rejects.toMatchObject(
    refusal('another environment'),
  );
  expect(await tokensOf(() => instance.refresh({ env: { MORE: 'agreed-value' } }))).toEqual([WRITES]);
  const blanket = () =>
    expect(instance.apply({ inputs: { size: 'huge' } })).rejects.toMatchObject(refusal('needs 1 approval'));
  expect(await tokensOf(blanket)).toEqual([READS]);
  await team.bob.instance('bound').approve((await instance.status()).pendingPlan?.id as string);
  expect(objects.get('/objects/bound')).toContain('huge');
});

test("an adoption's plans are made in the plan pool, and a row cannot drop that of the instance which it takes over", async () => {
  const source = team.ann.instance('source');
  await source.apply(specOf('adopted'));
  const state = await source.state.pull();
  const adopt = () =>
    team.ann.instance('adopted').adopt({ ...specOf('adopted'), state, wrapped: true, settings: { planPool: 'ro' } });
  expect(await tokensOf(adopt)).toEqual([READS]);

  await source.forget();
  const instances = { heir: { ...specOf('adopted'), planPool: null } };
  const file = `${folderWith({ 'tempeh.yaml': JSON.stringify({ instances }) })}/tempeh.yaml`;
  const inherit = () => world.cli(['adopt', '-f', file, 'heir', '--from-instance', 'adopted', '--dry-run']);
  expect(await tokensOf(inherit)).toEqual([READS]);
});

test('an engine that would keep the credentials in its plan is refused', async () => {
  await world.startWorker(
    { CLOUD_TOKEN: READS, PATH: [dirname(olderEngine('tofu', '1.9.1')), tools.env.PATH].join(delimiter) },
    ['--pool', 'old'],
  );
  const planned = team.ann.instance('old').plan({ ...specOf('old'), settings: { planPool: 'old' } });
  await expect(planned).rejects.toThrow("would carry that pool's CLOUD_TOKEN into the apply");
});

test('either pool is named if it has no worker, and no other worker stands in', async () => {
  const planned = team.ann.instance('unserved').plan({ module: plainModule(), settings: { planPool: 'nobody' } });
  const settings = { planPool: 'ro', pool: 'absent' };
  const applied = team.ann.instance('half-served').apply({ module: plainModule(), settings });
  await Promise.all([
    expect(planned).rejects.toThrow('Start one with `tempeh worker --pool nobody`'),
    expect(applied).rejects.toThrow('Start one with `tempeh worker --pool absent`'),
  ]);
});
