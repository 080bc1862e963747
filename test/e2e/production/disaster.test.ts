import { afterAll, expect, test } from 'vitest';
import { startTemporal } from '../../../dist/worker/embedded/server.js';
import { generateKey } from '../../../src/store/keys.js';
import { plainModule } from '../../support/modules.js';
import { freeze, kill } from '../../support/processes.js';
import { startS3 } from '../../support/s3.js';
import { scratch, tools } from '../../support/tools.js';
import { startWorld, until } from '../../support/world.js';
import { LEASE, scene } from '../crash/scene.js';

const servers: { stop(): Promise<void> }[] = [];
afterAll(() => Promise.all(servers.map((server) => server.stop())));

test('a host and Temporal are lost in mid-apply, and a worker that was never restarted carries on from S3', async () => {
  const s3 = await startS3();
  servers.push(s3);
  const store = {
    TEMPEH_STORE: `s3://${s3.bucket}/lost`,
    TEMPEH_STORE_ENDPOINT: s3.endpoint,
    TEMPEH_KEY: generateKey(),
  };
  const world = await startWorld({ env: { ...s3.env, ...store, ...LEASE }, ownServer: true });
  const { tempeh } = world;
  const labels = { tier: 'prod' };
  await tempeh.instance('idle').apply({ module: plainModule(), settings: { labels } });
  await tempeh.schedules.set('nightly', { cron: '0 3 1 1 *' });
  const asked = await new Promise<{ answer: (yes: boolean) => void }>((resolve) => {
    const confirm = () => new Promise<boolean>((answer) => resolve({ answer }));
    tempeh.rollout({ labels, inputs: { value: 'two' }, confirm }).catch(() => undefined);
  });
  const { cloud, instance, holdAt, becomes, inDoubt, addresses } = await scene(world, 'busy');
  await holdAt('POST b');
  let taken = false;
  const onSubmit = () => {
    taken = true;
  };
  const queued = instance.refresh({ onSubmit, signal: AbortSignal.timeout(200_000) }).catch((error) => error);
  await until('the refresh is queued', () => taken);
  const survivor = await world.startWorker({ TEMPEH_WORK_DIR: scratch() });

  await kill(...freeze([world.worker?.pid as number]));
  await world.server.stop();
  servers.push(await startTemporal({ binary: tools.temporal, port: world.server.port }));

  await becomes('interrupted');
  expect(await queued).toMatchObject({ code: 'unavailable', message: expect.stringContaining('no result') });
  expect([await addresses(), await inDoubt()]).toEqual([['restapi_object.a'], ['restapi_object.b']]);
  const { monitor } = JSON.parse(
    survivor
      .log()
      .split('\n')
      .find((line) => line.includes('Worker started')) as string,
  );
  expect(await (await fetch(`${monitor}/metrics`)).text()).toContain('tempeh_instances{status="interrupted"} 1');
  await until('the schedule is back', async () => (await tempeh.schedules.list())[0]?.status === 'active');
  await until('the rollout is given up', async () => (await tempeh.runs())[0]?.status === 'abandoned');
  asked.answer(false);

  await instance.recover({ imports: { 'restapi_object.b': `/objects/${cloud.idOf('b')}` } });
  expect(cloud.names()).toEqual(['a', 'b', 'c']);
  expect((await tempeh.rollout({ labels, inputs: { value: 'two' } })).ok).toBe(true);
}, 360_000);
