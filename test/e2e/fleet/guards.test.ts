import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { fleetOf } from './support.js';

const module = folderWith({
  'main.tf': 'variable "word" { default = "fine" }\nresource "terraform_data" "it" { triggers_replace = var.word }',
});
const policy = folderWith({
  'policy.sh': `plan=$(cat)
case "$plan" in
  *forbidden*) echo "no forbidden words in $TEMPEH_INSTANCE"; exit 3;;
  *crashing*) kill -9 $$;;
  *hanging*) sleep 600;;
  *resource_changes*) exit 0;;
esac
exit 1`,
});
const notices: { event: string; instance: string }[] = [];
const hook = createServer(async (request, response) => {
  notices.push(JSON.parse(await text(request)));
  response.end();
});
let world: World;
const statusOf = async (name: string) => (await world.tempeh.instance(name).status()).status;

beforeAll(async () => {
  await new Promise<void>((resolve) => hook.listen(0, '127.0.0.1', resolve));
  const env = {
    TEMPEH_POLICY_COMMAND: `. ${join(policy, 'policy.sh')}`,
    TEMPEH_POLICY_TIMEOUT: '5s',
    TEMPEH_WEBHOOK_URL: `http://127.0.0.1:${(hook.address() as AddressInfo).port}/`,
    TEMPEH_WEBHOOK_SECRET: 'a secret for the tests alone',
  };
  world = await startWorld({ env });
});
afterAll(() => void hook.close());

it.concurrent.each([
  ['forbidden', /exited with 3.*no forbidden words in forbidden/s],
  ['crashing', /crashed \(SIGKILL\)/],
  ['hanging', /did not finish within 5s/],
])('blocks an apply on which the policy command is %s, and shows why', async (word, why) => {
  await expect(world.tempeh.instance(word).apply({ module, inputs: { word } })).rejects.toThrow(why);
  expect((await world.tempeh.list()).map(({ name }) => name)).not.toContain(word);
});

it('has the workflow refuse to destroy a protected instance, and hold back a replacement', async () => {
  const safe = world.tempeh.instance('safe');
  await safe.apply({ module, settings: { protect: true } });
  const request = { id: 'direct', kind: 'destroy', consent: true, settings: { protect: false } };
  const handle = world.temporal.workflow.getHandle('tempeh/safe');
  await handle.executeUpdate('submit', { args: [request] });
  expect(await until('it has answered', () => handle.query('result', 'direct'))).toMatchObject({
    error: { message: expect.stringContaining('safe is protected') },
  });

  const run = await world.cli(['apply', 'safe', '--var', 'word=new', '--yes']);
  expect([run.exitCode, await statusOf('safe')]).toEqual([1, 'awaiting-approval']);
  await safe.approve((await safe.pendingPlan())?.planId ?? '');
  expect(await statusOf('safe')).toBe('ready');
});

it('expires an instance across a restart, after a warning, and yields to protection and dependants', async () => {
  const { tempeh } = world;
  const [base, top, safe] = [tempeh.instance('base'), tempeh.instance('top'), tempeh.instance('safe')];
  await tempeh.up({ file: fleetOf({ base: '', top: 'dependsOn: base, ttl: 1h' }).file });
  const first = (await top.status()).expiresAt ?? '';
  await top.set({ ttl: '2h' });
  expect(Date.parse((await top.status()).expiresAt ?? '')).toBeGreaterThan(Date.parse(first));
  await top.set({ ttl: null });
  expect((await top.status()).expiresAt).toBeNull();

  await safe.set({ ttl: '1s' });
  await base.set({ ttl: '1s' });
  await until('its expiry has yielded', () => world.worker?.log().includes('while these depend on it: top'));
  expect(await statusOf('base')).toBe('ready');
  await top.set({ ttl: '3s' });
  await world.worker?.kill();
  await world.startWorker();

  await until('both are destroyed', async () => (await statusOf('base')) === 'destroyed');
  expect([await statusOf('top'), await statusOf('safe')]).toEqual(['destroyed', 'ready']);
  await until('the warning has come', () =>
    notices.some(({ event, instance }) => event === 'expiring' && instance === 'top'),
  );
  await safe.set({ protect: false, ttl: null });
  expect(await statusOf('safe')).toBe('ready');
});
