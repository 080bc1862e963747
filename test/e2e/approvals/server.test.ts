import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { Tempeh } from '../../../dist/index.js';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { startIssuer } from '../../support/issuer.js';
import { plainModule } from '../../support/modules.js';
import { type Member, member, startServer } from '../../support/team.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { refusal } from './support.js';

const issuer = await startIssuer();
let world: World;
let pia: Member;
let bob: Member;
let cy: Member;
let job: Tempeh;
let url: string;
let access: string;

beforeAll(async () => {
  world = await startWorld();
  const merge = {
    issuer: issuer.url,
    audience: 'tempeh-ci',
    claims: { repository_id: 7 },
    grants: { role: 'operator' },
  };
  access = join(folderWith({ 'access.yaml': JSON.stringify({ jobs: { merge } }) }), 'access.yaml');
  ({ url } = await startServer(world, ['--allow-unsandboxed', '--access', access]));
  pia = await member(world, url, { name: 'pia', role: 'planner' });
  bob = await member(world, url, { name: 'bob', role: 'operator' });
  cy = await member(world, url, { name: 'cy', role: 'operator' });
  const TEMPEH_TOKEN = await issuer.jobToken({ sub: 'main', repository_id: 7 });
  job = await Tempeh.connect({ env: { TEMPEH_HOME: scratch(), TEMPEH_URL: url, TEMPEH_TOKEN } });
});

const forbidden = (words: string) => ({ code: 'forbidden', message: expect.stringContaining(words) });

test('a planner plans, two operators approve, and the audit trail names all three', async () => {
  const as = ({ tempeh }: Member) => tempeh.instance('shop');
  const first = as(bob).apply({ module: plainModule(), settings: { approvals: 2 } });
  await expect(first).rejects.toMatchObject(refusal('needs 2 approvals'));
  const own = (await as(bob).pendingPlan())?.planId as string;
  await expect(as(bob).approve(own)).rejects.toMatchObject(refusal('bob made plan .* cannot approve it'));
  for (const weaker of [{ approvals: 1 }, { ttl: '1h' }, { onDrift: 'heal' } as const])
    await expect(as(bob).set(weaker)).rejects.toMatchObject(forbidden('needs the role admin'));

  const { planId } = await as(pia).plan({ module: plainModule(), inputs: { value: 'two' } });
  await expect(as(pia).approve(planId)).rejects.toMatchObject(forbidden('needs the role operator'));
  await expect(job.instance('shop').approve(planId)).rejects.toMatchObject(refusal('job:merge:main is a CI job'));
  expect((await as(bob).approve(planId)).approvals).toMatchObject({ askedBy: 'pia', approvedBy: ['bob'], missing: 1 });
  expect((await as(cy).approve(planId)).outputs).toEqual({ value: 'two' });
  expect((await pia.tempeh.audit({ instance: 'shop' })).at(-1)).toMatchObject({
    action: 'approve',
    result: 'succeeded',
    plannedBy: 'pia',
    approvedBy: ['bob', 'cy'],
  });
});

test("a job's approval of a run does not count, and a repeated one is not for the next round", async () => {
  const dir = folderWith({
    'first/main.tf': 'resource "terraform_data" "a" {}\noutput "keys" { value = [terraform_data.a.id] }',
    'second/main.tf': 'variable "keys" {}\nresource "terraform_data" "b" { for_each = toset(var.keys) }',
    'tempeh.yaml': `instances:
      first: { module: ./first, approvals: 1 }
      second: { module: ./second, approvals: 1, inputs: { keys: { $output: first.keys } } }`,
  });
  const { id } = await cy.tempeh.up({ file: `${dir}/tempeh.yaml`, detach: true });
  const run = cy.tempeh.run(id);
  await until('it awaits approval', async () => (await run.status()).status === 'awaiting-approval');
  await expect(job.run(id).approve()).rejects.toMatchObject(refusal('is a CI job'));

  const approve = (key: string) => bob.http('POST', `/runs/${id}/approve`, {}, { 'idempotency-key': key });
  expect((await approve('first-round')).status).toBe(200);
  await until('its second round awaits approval', async () => (await run.status()).pendingReview ?? undefined);
  // As if the server had died before it could keep its answer.
  const store = await openStore(readSettings(world.env));
  for (const { key } of await store.list('cache/requests/')) if (key.endsWith('/answer')) await store.delete(key);
  expect((await approve('first-round')).status).toBe(200);
  expect((await run.status()).pendingReview?.approvals).toMatchObject({ approvedBy: [], missing: 1 });

  await approve('second-round');
  expect((await run.watch()).ok).toBe(true);
});

test('revoking a token names the waiting plans and runs that it has approved', async () => {
  const [eve, root] = [
    await member(world, url, { name: 'eve', role: 'operator' }),
    await member(world, url, { name: 'root', role: 'admin' }),
  ];
  const { planId } = await pia.tempeh.instance('shop').plan({ inputs: { value: 'three' } });
  await eve.tempeh.instance('shop').approve(planId);
  const dir = folderWith({ 'tempeh.yaml': `instances: { third: { module: ${plainModule()}, approvals: 2 } }` });
  const { id } = await cy.tempeh.up({ file: `${dir}/tempeh.yaml`, detach: true });
  await until('it awaits approval', async () => (await cy.tempeh.run(id).status()).status === 'awaiting-approval');
  await eve.tempeh.run(id).approve();

  await root.tempeh.tokens.revoke('bob');
  expect(root.notices).toEqual([]);
  await root.tempeh.tokens.revoke('eve');
  expect(root.notices).toEqual([
    expect.stringContaining(`tempeh reject shop ${planId}\n  tempeh rollout cancel ${id}`),
  ]);
  await expect(root.tempeh.sessions.end('eve')).rejects.toThrow('has no session');
  expect(root.notices[1]).toBe(root.notices[0]);
  await root.tempeh.run(id).cancel();
});

test("an administrator's doctor names planners who can get round a plan pool, and a broken access file", async () => {
  const root = await member(world, url, { name: 'doctor', role: 'admin' });
  await member(world, url, { name: 'reader', role: 'planner', pools: ['read'] });
  const faults = async ({ env }: Member) =>
    (await Tempeh.doctor({ env })).filter(({ name, status }) => name === 'server' && status !== 'ok');
  expect(await faults(root)).toEqual([]);
  await root.tempeh.instance('shop').set({ planPool: 'read' });
  expect(await faults(root)).toMatchObject([
    { status: 'warning', message: expect.stringContaining('to guard: the token pia in default. ') },
  ]);
  expect(await Tempeh.doctor({ env: { ...pia.env, TEMPEH_URL: `${url}/api/v1/` } })).toMatchObject([{ status: 'ok' }]);

  writeFileSync(access, 'jobz: {}');
  const fault = await until('the file is read', async () =>
    (await faults(root)).find(({ status }) => status === 'failed'),
  );
  expect(fault.message).toContain('line 1: "jobz" is not a known key');
});
