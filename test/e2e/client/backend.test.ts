import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { type Tempeh, TempehError } from '../../../dist/index.js';
import { member, startServer } from '../../support/team.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, until } from '../../support/world.js';

const MODULE = `variable "value" { default = "one" }
  resource "terraform_data" "a" { input = [var.value, 9007199254740993, 0.12345678901234567890123] }
  output "exact" { value = terraform_data.a.output }
  output "token" {
    value     = "token-x7q"
    sensitive = true
  }`;

/** A copy, as from another process. `structuredClone` refuses a function, but would quietly strip a class. */
function acrossTheSeam<T>(value: T): T {
  const refuseClasses = (item: unknown): void => {
    if (typeof item !== 'object' || item === null || item instanceof Uint8Array) return;
    expect([Object.prototype, Array.prototype]).toContain(Object.getPrototypeOf(item));
    Object.values(item).forEach(refuseClasses);
  };
  refuseClasses(value);
  return structuredClone(value);
}

async function* copiesOf(stream: AsyncIterable<unknown>) {
  for await (const event of stream) yield acrossTheSeam(event);
}

function copying(backend: object, uncalled: Set<string>): object {
  const methods = Object.entries(backend).map(([name, method]) => {
    const call = (...args: unknown[]) => {
      uncalled.delete(name);
      const answer = method(...args.map((arg) => (arg instanceof AbortSignal ? arg : acrossTheSeam(arg))));
      if (name === 'because') return copying(answer, uncalled);
      return answer instanceof Promise ? answer.then(acrossTheSeam) : copiesOf(answer);
    };
    return [name, call];
  });
  return Object.fromEntries(methods);
}

// The contract of `Backend`, which is the same in the caller's process and over HTTP.
describe.each(['directly', 'through a server'])('%s', (way) => {
  let tempeh: Tempeh;
  const uncalled = new Set<string>();

  beforeAll(async () => {
    const world = await startWorld();
    const client = async () => member(world, (await startServer(world)).url, { name: 'ada', role: 'admin' });
    ({ tempeh } = way === 'directly' ? world : await client());
    for (const name of Object.keys(tempeh.connection.backend)) uncalled.add(name);
    tempeh.connection.backend = copying(tempeh.connection.backend, uncalled);
  });

  test('an instance lives its life on plain data', async () => {
    const module = folderWith({ 'main.tf': MODULE });
    const one = tempeh.instance('one');
    const heard = new Set<string>();
    const applied = await one.apply({
      module,
      confirm: async (plan) => plan.changed,
      onLog: ({ type }) => heard.add(type),
      signal: new AbortController().signal,
    });
    const digits = 'one,9007199254740993,0.12345678901234567890123';
    expect([String(applied.outputs.exact), applied.outputs.token]).toEqual([digits, 'token-x7q']);
    expect([...heard]).toEqual(expect.arrayContaining(['plan', 'progress']));
    expect((await one.outputs()).token).toEqual({ sensitive: true });
    expect(String((await one.state.show()).outputs.exact?.value)).toBe(digits);
    expect((await one.logs()).at(-1)).toEqual({ type: 'text', text: 'The apply succeeded.' });

    await one.set({ labels: { tier: 'solo' } });
    expect(await tempeh.refresh({ labels: { tier: 'solo' } })).toMatchObject([{ name: 'one', drift: [] }]);
    expect(await one.check()).toEqual({ name: 'one', outcome: 'clean', quick: false });
    expect([await one.pendingPlan(), (await one.history()).length]).toEqual([null, 1]);
    expect(await tempeh.countBy('layout')).toEqual([{ value: 'wrapped', count: 1, instances: ['one'] }]);
    expect(await tempeh.search('terraform_data')).toMatchObject([{ instance: 'one' }]);
    const [{ planId }] = await tempeh.audit({ instance: 'one' });
    expect(await one.findPlan(planId)).toEqual(applied.plan);
    const state = await one.state.pull();
    expect(await one.state.push(state)).toMatchObject({ changed: false });
    expect(await one.state.restore(1)).toMatchObject({ removed: [] });
    const { directory } = await one.export(join(scratch(), 'out'), { checkOut: true });
    expect(readdirSync(directory)).toContain('terraform.tfstate');
    expect(await one.cancel()).toEqual({ cancelled: 'check-out' });

    const twin = tempeh.instance('twin');
    expect(await twin.adopt({ module, state })).toMatchObject({ resources: 1, plan: { changed: false } });
    await twin.apply({ detach: true });
    expect(await twin.status()).toMatchObject({ name: 'twin' });

    const states = folderWith({ 'tempeh.yaml': `instances: { row: { module: ${module} } }` });
    const { instances } = await tempeh.adopt({
      file: join(states, 'tempeh.yaml'),
      states: folderWith({ 'row.tfstate': state }),
      dryRun: true,
    });
    expect(instances).toMatchObject([{ name: 'row' }]);
  });

  test('a fleet run is planned, approved and followed on plain data', async () => {
    const manifest = 'defaults: { module: ./app, labels: { tier: fleet } }\ninstances: { a: {}, b: {} }';
    const file = join(folderWith({ 'app/main.tf': MODULE, 'tempeh.yaml': manifest }), 'tempeh.yaml');
    const heard = new Set<string>();
    const { id, ok } = await tempeh.up({
      file,
      confirm: async (_, planOf) => Boolean((await planOf('a'))?.changed),
      onEvent: ({ type }) => void heard.add(type),
    });
    expect([ok, [...heard]]).toEqual([true, expect.arrayContaining(['started', 'review', 'outcome'])]);
    expect(await tempeh.run(id).watch()).toEqual(await tempeh.run(id).status());
    await expect(tempeh.run(id).pause()).rejects.toThrow('has ended already');
    const labels = { tier: 'fleet' };
    expect(await tempeh.rollout({ labels, inputs: { value: 'two' }, dryRun: true })).toMatchObject({ ok: true });
    expect([(await tempeh.runs()).length, (await tempeh.list({ labels })).length]).toEqual([2, 2]);
  });

  test('a reader who leaves takes back what has yet to begin', async () => {
    const { backend } = tempeh.connection;
    const slow = folderWith({
      'main.tf': 'resource "terraform_data" "a" {\nprovisioner "local-exec" { command = "sleep 4" }\n}',
    });
    const queued = tempeh.instance('queued');
    const { operationId: first } = await queued.apply({ module: slow, detach: true });
    await until('it applies', async () =>
      (await tempeh.list({ status: 'applying' })).some(({ name }) => name === 'queued'),
    );
    let second = '';
    const onSubmit = (id: string) => {
      second = id;
      throw new TempehError('refused', 'Mine.');
    };
    await expect(queued.destroy({ onSubmit })).rejects.toThrow('Mine. The request is withdrawn, and changes nothing.');
    expect(await backend.awaitOperation('queued', first)).toMatchObject({ outcome: { changed: true } });
    expect(await backend.awaitOperation('queued', second)).toMatchObject({ failure: { code: 'cancelled' } });

    const leave = new AbortController();
    const confirm = () =>
      new Promise<boolean>((_, reject) => {
        leave.abort();
        reject(new Error('Gone.'));
      });
    const asked = tempeh.rollout({
      labels: { tier: 'fleet' },
      inputs: { value: 'three' },
      confirm,
      signal: leave.signal,
    });
    await expect(asked).rejects.toThrow('Gone.');
    await until('the run has ended', async () => (await tempeh.runs()).at(-1)?.status === 'cancelled');
  });

  test('a failure has its code and the words of the engine', async () => {
    const module = folderWith({ 'main.tf': 'output "a" { value = nothing.here }' });
    await expect(tempeh.instance('broken').plan({ module })).rejects.toMatchObject({
      code: 'engine',
      message: expect.stringContaining('nothing'),
    });
    await expect(tempeh.instance('broken').status()).rejects.toMatchObject({ code: 'unknown-instance' });
    await expect(tempeh.instance('one').approve('0123456789ab')).rejects.toMatchObject({ code: 'refused' });
    await expect(tempeh.list({ where: ['nonsense'] })).rejects.toMatchObject({ code: 'invalid-input' });
  });

  test('so is all that remains', async () => {
    const { backend } = tempeh.connection;
    await tempeh.schedules.set('yearly', { cron: '0 3 1 1 *' });
    expect(await tempeh.schedules.list()).toMatchObject([{ id: 'yearly' }]);
    await tempeh.schedules.remove('yearly');
    const { id } = await backend.operationFor('one', ['key']);
    await backend.submit({ name: 'one', kind: 'checkout', id });
    expect(await backend.awaitOperation('one', id)).toMatchObject({ outcome: { operationId: id } });
    await backend.releaseCheckOut('one');
    await expect(tempeh.run((await tempeh.runs())[0].id).approve()).rejects.toThrow('does not await approval');
    await tempeh.gc({ dryRun: true });
    const { token } = await tempeh.tokens.create('spare', { role: 'viewer' });
    expect(JSON.stringify(await tempeh.tokens.list())).toSatisfy(
      (all) => all.includes('spare') && !all.includes(token),
    );
    await tempeh.tokens.revoke('spare');
    expect(await tempeh.sessions.list()).toEqual([]);
    await expect(tempeh.sessions.end('nobody')).rejects.toMatchObject({ code: 'invalid-input' });
    expect((await tempeh.whoami()).kind).toBe(way === 'directly' ? 'direct' : 'token');
    if (way === 'directly') await tempeh.rotateKey();
    else await expect(tempeh.rotateKey()).rejects.toThrow('Rotate it with direct access');
    expect(await tempeh.withdrawRequests()).toEqual([]);
    await tempeh.close();
    expect([...uncalled]).toEqual([]);
  });
});
