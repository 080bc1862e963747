import { afterAll, beforeAll, expect, test } from 'vitest';
import { keeperRunning } from '../../../dist/client/embedded.js';
import { Tempeh } from '../../../dist/index.js';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { kill } from '../../support/processes.js';
import { scratch, tools } from '../../support/tools.js';
import { runCli, until } from '../../support/world.js';
import { LEASE, scene } from './scene.js';

const home = scratch();
const env = { ...tools.env, ...LEASE, TEMPEH_HOME: home, TEMPEH_IDLE_SECONDS: '2' };
let tempeh: Tempeh;

beforeAll(async () => {
  tempeh = await Tempeh.connect({ env });
});
afterAll(async () => {
  await tempeh.close();
  const settings = readSettings(env);
  const store = await openStore(settings);
  // Looking at the server counts as using it, so each look waits out its idle time.
  const pause = () => new Promise((resolve) => setTimeout(resolve, 3000));
  await until('the embedded server has exited', () =>
    pause().then(async () => !(await keeperRunning(settings, store))),
  );
});

/** Under the embedded default the command is the worker too. */
async function killCommand(name: string) {
  const here = await scene({ tempeh, home }, name);
  let command: ReturnType<typeof runCli> | undefined;
  const run = await here.holdAt('POST b', () => {
    command = runCli(['apply', name, '--yes', ...here.flags], env);
    return command;
  });
  await kill(command?.pid as number);
  return { ...here, run };
}

test('an apply whose command is killed runs on, and is committed with no further command', async () => {
  const { run, expectAppliedOnce } = await killCommand('alone');
  run.release();
  await until('it is ready', async () => (await tempeh.list({ status: 'ready' })).length > 0);
  await expectAppliedOnce();
});

test('with its supervisor killed too, the next command recovers it', async () => {
  const { cloud, run, becomes, inDoubt } = await killCommand('both');
  await kill(run.supervisor);
  await becomes('interrupted');
  expect(await inDoubt()).toEqual(['restapi_object.b']);
  const recovered = await runCli(['recover', 'both', '--import', `restapi_object.b=/objects/${cloud.idOf('b')}`], env);
  expect(recovered.exitCode, recovered.all).toBe(0);
  expect(cloud.names()).toEqual(['a', 'b', 'c']);
});
