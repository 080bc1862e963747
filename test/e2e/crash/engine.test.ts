import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { gone, kill, runOf, signalAll } from '../../support/processes.js';
import { ENGINES, scratch } from '../../support/tools.js';
import { fixture, folderWith, startWorld, textOf, until, type World } from '../../support/world.js';
import { after, begun, LEASE, object, PRELUDE, SLEEPER, scene } from './scene.js';

let world: World;
beforeAll(async () => {
  world = await startWorld({ env: LEASE });
});

const B = 'restapi_object.b';

describe('when a part of the run dies', () => {
  test.each([
    ['engine', 'its engine was killed'],
    ['supervisor', 'its supervisor or its host was lost'],
    ['provider', 'a provider died before it answered'],
  ] as const)('the %s: what was saved is kept, and the create in flight is named', async (part, reason) => {
    const { cloud, instance, holdAt, addresses } = await scene(world, part);
    const run = await holdAt('POST b');
    await kill(...{ engine: run.engines, supervisor: [run.supervisor], provider: run.providers }[part]);

    expect(await run.ended).toMatchObject({ code: 'interrupted', message: expect.stringContaining(`In doubt: ${B}.`) });
    expect(await instance.status()).toMatchObject({ status: 'interrupted', inDoubt: [B], interruption: { reason } });
    expect(await addresses()).toEqual(['restapi_object.a']);
    await gone(run.all);
    await until('its workdir is gone', () => !readdirSync(join(world.home, 'work/instances')).includes(part));

    await instance.recover({ imports: { [B]: `/objects/${cloud.idOf('b')}` } });
    expect(cloud.names()).toEqual(['a', 'b', 'c']);
    expect(await instance.status()).toMatchObject({ status: 'ready', inDoubt: [] });
  });

  test('an engine that is signalled twice is not taken to have failed in good order', async () => {
    const { holdAt, inDoubt } = await scene(world, 'twice');
    const run = await holdAt('POST b');
    signalAll(run.providers, 'SIGSTOP');
    signalAll(run.engines, 'SIGINT');
    signalAll(run.engines, 'SIGTERM');
    expect(await run.ended).toMatchObject({ code: 'interrupted' });
    expect(await inDoubt()).toEqual([B]);
  });

  test('a create that a signal to the supervisor cuts short is named, and not made again', async () => {
    const { cloud, instance, spec, inDoubt } = await scene(world, 'shutdown', SLEEPER);
    const ended = instance.apply(spec).catch((error) => error);
    signalAll([(await begun(world, 'shutdown', 'time_sleep.b')).supervisor], 'SIGTERM');
    expect(await ended).toMatchObject({ code: 'interrupted' });
    expect(await inDoubt()).toEqual(['time_sleep.b']);
    expect(cloud.names()).toEqual(['a']);
  });

  test('a destroy carries on by itself', async () => {
    const { cloud, instance, spec, holdAt } = await scene(world, 'destroy');
    await instance.apply(spec);
    const run = await holdAt('DELETE b', () => instance.destroy());
    await kill(run.supervisor);
    expect(await run.ended).toBeUndefined();
    expect(cloud.calls.slice(3)).toEqual(['DELETE c', 'DELETE b', 'DELETE b', 'DELETE a']);
    expect(cloud.names()).toEqual([]);
    expect((await instance.status()).status).toBe('destroyed');
  });

  test('an ordinary failure leaves nothing in doubt', async () => {
    const instance = world.tempeh.instance('failure');
    const failing = instance.apply({ module: fixture('half-failed'), inputs: { generation: 2 } });
    await expect(failing).rejects.toMatchObject({ code: 'engine' });
    expect(await instance.status()).toMatchObject({ status: 'failed', inDoubt: [] });
  });
});

describe('recovery', () => {
  test('an interrupted instance shows its next step everywhere, and waits for a decision', async () => {
    const { cloud, instance, holdAt } = await scene(world, 'shown');
    const run = await holdAt('POST b');
    await kill(...run.engines);
    await run.ended;

    expect((await world.cli(['status', 'shown'])).stdout).toMatch(/In doubt: +restapi_object.b\n.*recover shown/s);
    expect((await world.cli(['list', '--needs-attention'])).stdout).toMatch(/shown +interrupted .*recover shown/);
    const page = textOf(await world.temporal.workflow.getHandle('tempeh/shown').query('__temporal_workflow_metadata'));
    expect(page).toMatch(/interrupted.*tempeh recover shown.*restapi_object.b/s);
    expect((await world.cli(['recover', 'shown'])).stdout).toMatch(/restapi_object.b \(create\)\n +Check whether/);
    await expect(instance.apply()).rejects.toThrow('Run `tempeh recover shown` first');
    await expect(instance.recover()).rejects.toThrow(`still in doubt: ${B}`);
    await expect(instance.recover({ imports: { [B]: '/objects/none' } })).rejects.toMatchObject({ code: 'engine' });
    expect(await instance.status()).toMatchObject({ status: 'interrupted', inDoubt: [B] });

    const recovered = await world.cli(['recover', 'shown', '--import', `${B}=/objects/${cloud.idOf('b')}`]);
    expect(recovered.exitCode, recovered.all).toBe(0);
    expect(cloud.names()).toEqual(['a', 'b', 'c']);
  });

  test('a second kill during recovery keeps what the recovery had saved', async () => {
    const { cloud, instance, holdAt, inDoubt } = await scene(world, 'again');
    const first = await holdAt('POST b');
    await kill(...first.engines);
    await first.ended;
    const second = await holdAt('POST c', () => instance.recover({ retry: true }));
    await kill(second.supervisor);
    await second.ended;
    expect(await inDoubt()).toEqual(['restapi_object.c']);

    const recovered = await world.cli(['recover', 'again', '--retry']);
    expect(recovered.exitCode, recovered.all).toBe(0);
    expect(cloud.calls).toEqual(['POST a', 'POST b', 'POST b', 'POST c', 'POST c']);
  });

  test('dismissing leaves it failed, and an apply can import what exists', async () => {
    const { cloud, instance, holdAt } = await scene(world, 'dismissed');
    const run = await holdAt('POST b');
    await kill(...run.engines);
    await run.ended;
    expect((await world.cli(['recover', 'dismissed', '--dismiss'])).exitCode).toBe(0);
    expect(await instance.status()).toMatchObject({ status: 'failed', inDoubt: [] });
    await instance.apply({ imports: { [B]: `/objects/${cloud.idOf('b')}` } });
    expect(cloud.names()).toEqual(['a', 'b', 'c']);
  });

  test('with on-doubt retry it carries on by itself, and the log names what was in doubt', async () => {
    const { cloud, instance, spec, holdAt } = await scene(world, 'retry');
    const run = await holdAt('POST b', () => instance.apply({ ...spec, settings: { onDoubt: 'retry' } }));
    await kill(...run.engines);
    expect(await run.ended).toBeUndefined();
    expect(cloud.calls).toEqual(['POST a', 'POST b', 'POST b', 'POST c']);
    expect(textOf(await instance.logs())).toContain(`In doubt: ${B}.`);
  });

  test('it does not carry on into changes that nobody approved', async () => {
    const note = join(folderWith({ note: 'a' }), 'note');
    const source = PRELUDE + object('a', '', `{ name = file("${note}") }`) + object('b', after('a'));
    const { cloud, instance, spec, holdAt } = await scene(world, 'beyond', source);
    const run = await holdAt('POST b', () => instance.apply({ ...spec, settings: { onDoubt: 'retry' } }));
    folderWith({ note: 'z' }, join(note, '..'));
    await kill(...run.engines);
    // An update of something that this very plan created is still part of creating it.
    expect(await run.ended).toBeUndefined();
    expect(cloud.names()).toEqual(['b', 'b', 'z']);

    const next = await holdAt('POST b', () => instance.apply({ replace: [B] }));
    folderWith({ note: 'y' }, join(note, '..'));
    await kill(...next.engines);
    expect((await next.ended)?.message).toContain('beyond the approved plan (update restapi_object.a)');
    expect(cloud.names()).toContain('z');
  });

  test('a replacement is still made when the change that triggered it was done before the crash', async () => {
    const source = (size: number) =>
      PRELUDE +
      object('a', '', `{ name = "a", size = ${size} }`) +
      object(
        'b',
        `${after('a')}\n lifecycle {\n create_before_destroy = true\n replace_triggered_by = [restapi_object.a.data]\n}`,
      );
    const { cloud, instance, spec, holdAt, rewrite } = await scene(world, 'triggered', source(1));
    await instance.apply(spec);
    const old = cloud.idOf('b');
    rewrite(source(2));
    const run = await holdAt('POST b');
    await kill(...run.engines);
    await run.ended;
    await instance.recover({ retry: true });
    expect(Buffer.from(await instance.state.pull()).toString()).not.toContain(`"${old}"`);
  });
});

describe.each(ENGINES)('on %s', (engine) => {
  test('recovery does not delete an object that was moved', async () => {
    const { cloud, instance, spec, holdAt, rewrite, addresses } = await scene(
      world,
      `moved-${engine}`,
      PRELUDE + object('a'),
    );
    await instance.apply({ ...spec, engine });
    const moved = 'moved {\n from = restapi_object.a\n to = restapi_object.z\n}\n';
    rewrite(PRELUDE + moved + object('z', '', '{ name = "a", size = 2 }') + object('b', after('z')));
    const run = await holdAt('POST b', () => instance.apply({ ...spec, engine }));
    await kill(run.supervisor);
    await run.ended;
    expect(await addresses()).toEqual(['restapi_object.z']);
    await instance.recover({ retry: true });
    expect(cloud.calls).toEqual(['POST a', 'PUT a', 'POST b', 'POST b']);
  });

  test('a resource whose provisioner was cut off is never taken for a healthy one', async () => {
    const name = `half-${engine}`;
    const log = join(scratch(), 'log');
    const script = `if test -e ${log}; then echo finished >> ${log}; else echo began > ${log}; sleep 600; fi`;
    // The second object is saved while the first is being provisioned, and that save may hold the first too.
    const source =
      PRELUDE +
      object('a', `provisioner "local-exec" { command = "${script}" }`) +
      object('b') +
      object('c', after('b'));
    const { cloud, instance, spec, holdAt } = await scene(world, name, source);
    const third = cloud.hold('POST c');
    const run = await holdAt('POST b', () => instance.apply({ ...spec, engine }));
    await until('the provisioner has begun', () => readdirSync(join(log, '..')).length > 0);
    run.release();
    await third.reached();
    await kill((await runOf(world.home, name)).supervisor);
    await run.ended;

    const { doubts } = (await instance.status()).interruption ?? {};
    expect(doubts).toContainEqual(expect.objectContaining({ address: 'restapi_object.a', provisioner: true }));
    const { resources } = await instance.state.show();
    const saved = resources.find(({ address }) => address === 'restapi_object.a');
    expect(saved?.tainted).not.toBe(false);

    const imports = saved ? {} : { 'restapi_object.a': `/objects/${cloud.idOf('a')}` };
    await instance.recover({ retry: true, imports });
    expect(readFileSync(log, 'utf8')).toBe('began\nfinished\n');
    expect(cloud.names().filter((one) => one === 'a')).toEqual(['a']);
  });
});
