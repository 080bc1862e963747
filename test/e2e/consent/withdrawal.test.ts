import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { heldModule, plainModule } from '../../support/modules.js';
import { scratch } from '../../support/tools.js';
import { CLI, startWorld, until, type World } from '../../support/world.js';
import { fleetOf } from '../fleet/support.js';

const gates = scratch();
const POLICY = `cat >/dev/null; gate=${gates}/$TEMPEH_INSTANCE; while [ -e $gate ]; do touch $gate.reached; sleep 0.05; done`;

let world: World;
let worker: Awaited<ReturnType<World['startWorker']>>;
beforeAll(async () => {
  world = await startWorld({ worker: false, env: { TEMPEH_POLICY_COMMAND: POLICY, TEMPEH_LEASE_SECONDS: '10' } });
  worker = await world.startWorker();
});

/** Starts a command. `stop` is Ctrl-C, and gives what it then says. */
function start(...args: string[]) {
  const child = spawn(process.execPath, [CLI, ...args], { env: world.env, stdio: ['ignore', 'ignore', 'pipe'] });
  let said = '';
  child.stderr.on('data', (chunk) => {
    said += chunk;
  });
  const exited = once(child, 'close');
  return {
    says: (words: string) => until(`it says "${words}"`, () => said.includes(words)),
    async stop() {
      child.kill('SIGINT');
      expect((await exited)[0], said).toBe(1);
      return said;
    },
  };
}

const workflowStatus = (name: string) =>
  world.temporal.workflow.getHandle(`tempeh/${name}`).query<{ operation: string | null; queued: string[] }>('status');

/** Operations take turns, so once a later one has ended, an earlier request has had its chance. */
async function expectUntouched(name: string) {
  const instance = world.tempeh.instance(name);
  await instance.plan({ preview: true });
  expect(await instance.status()).toMatchObject({ status: 'ready', protect: false, pendingPlan: null });
}

/** Puts a file where an instance's operations are kept, so that the store can take no claim. Returns the cure. */
function blockClaims(name: string) {
  const folder = join(world.home, 'store/instances', name, 'operations');
  renameSync(folder, `${folder}-kept`);
  writeFileSync(folder, '');
  return () => {
    rmSync(folder);
    renameSync(`${folder}-kept`, folder);
  };
}

test('a destroy that is stopped while it plans never runs', async () => {
  await world.tempeh.instance('planning').apply({ module: plainModule() });
  writeFileSync(join(gates, 'planning'), '');
  const command = start('destroy', 'planning', '--yes');
  await until('it has planned', () => existsSync(join(gates, 'planning.reached')));
  expect(await command.stop()).toContain('Nothing of this command is running, and planning is ready.');
  rmSync(join(gates, 'planning'));
  await expectUntouched('planning');
});

test('an `up --yes` that is stopped while it plans never applies', async () => {
  const fleet = fleetOf({ unapplied: '' });
  writeFileSync(join(gates, 'unapplied'), '');
  const command = start('up', '--file', fleet.file, '--yes');
  await until('it has planned', () => existsSync(join(gates, 'unapplied.reached')));
  const { id } = (await world.tempeh.runs()).at(-1);

  // A command that only joined the run leaves it alone.
  const follower = start('up', '--file', fleet.file, '--yes');
  await follower.says(`Run id: ${id}`);
  expect(await follower.stop()).toContain('The run carries on');
  expect((await world.tempeh.run(id).status()).status).toBe('planning');

  expect(await command.stop()).toContain('Stopped. Nothing was changed.');
  rmSync(join(gates, 'unapplied'));
  expect([(await world.tempeh.run(id).watch()).status, fleet.ledger()]).toEqual(['cancelled', []]);
});

test('an apply that has begun carries on, and the command says so', async () => {
  const held = heldModule();
  const command = start('apply', 'begun', '--module', held.module, '--yes');
  await held.reached();
  expect(await command.stop()).toContain('begun is still applying, and carries on');
  held.release();
  await until('it is applied', async () => (await world.tempeh.instance('begun').status()).status === 'ready');
});

test('a request is withdrawn through Temporal when the store takes no write', async () => {
  await world.tempeh.instance('full').apply({ module: plainModule() });
  const cure = blockClaims('full');
  const command = start('destroy', 'full', '--yes');
  await until('the workflow has it', async () => (await workflowStatus('full')).operation);
  expect(await command.stop()).toContain('Nothing of this command is running');
  await expect(world.tempeh.instance('full').set({ protect: true })).rejects.toThrow('withdrawn, and changes nothing');
  cure();
  await expectUntouched('full');
});

test('a call that fails while it waits takes its request back', async () => {
  const instance = world.tempeh.instance('failing');
  await instance.apply({ module: plainModule() });
  writeFileSync(join(gates, 'failing'), '');
  const onLog = () => {
    throw new Error('The caller has a fault.');
  };
  await expect(instance.destroy({ onLog })).rejects.toThrow('The caller has a fault.');
  rmSync(join(gates, 'failing'));
  await expectUntouched('failing');
});

test('waiting requests that are stopped with no worker never run, and a command that cannot tell says so', async () => {
  const held = heldModule();
  await world.tempeh.instance('unsure').apply({ module: plainModule() });
  await world.tempeh.instance('queued').apply({ module: held.module, detach: true });
  await held.reached();
  const commands = [start('destroy', 'queued', '--yes'), start('forget', 'queued', '--yes')];
  await until('both wait their turn', async () => (await workflowStatus('queued')).queued.length === 2);
  const cure = blockClaims('unsure');
  const unsure = start('destroy', 'unsure', '--yes');
  await until('the workflow has it', async () => (await workflowStatus('unsure')).operation);

  await worker.kill();
  for (const command of commands) expect(await command.stop()).toContain('Nothing of this command is running');
  expect(await unsure.stop()).toContain('so it may still run');
  held.release();
  cure();
  worker = await world.startWorker();
  await expectUntouched('queued');
  await expectUntouched('unsure');
});
