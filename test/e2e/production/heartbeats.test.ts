import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { startTemporalRelay } from '../../../bench/temporal-relay.mjs';
import { heldModule, plainModule } from '../../support/modules.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, until } from '../../support/world.js';

// With this lease, no heartbeat of a plan falls within a test, and a chain that nobody releases is held throughout.
const world = await startWorld({ worker: false, env: { TEMPEH_LEASE_SECONDS: '3600' } });
const relay = await startTemporalRelay(world.server.address);
afterAll(() => relay.close());
const worker = await world.startWorker({ TEMPORAL_ADDRESS: relay.address }, ['--concurrency', '1']);

test('a cancel stops a plan that has sent no heartbeat', async () => {
  const file = join(scratch(), 'pid');
  const program = `["sh", "-c", "echo $$ > ${file}; exec sleep 300"]`;
  const module = folderWith({ 'main.tf': `data "external" "slow" { program = ${program} }` });
  const instance = world.tempeh.instance('slow');
  await instance.apply({ module, detach: true });
  const pid = await until('the plan hangs', () => existsSync(file) && readFileSync(file, 'utf8').trim());
  await instance.cancel();
  await until('its program has ended', () => !existsSync(`/proc/${pid}`));
  await world.tempeh.instance('next').plan({ module: plainModule() });
  expect(relay.calls('RecordActivityTaskHeartbeat')).toBe(0);
});

test('an operation that is cancelled while it waits on a full host takes no room there', async () => {
  const [held, waiting] = [heldModule(), world.tempeh.instance('next')];
  await waiting.apply({ module: plainModule() });
  const applying = world.tempeh.instance('first').apply({ module: held.module });
  await held.reached();
  // As a command's own worker is asked, on its host's queue.
  const host = /"host":"([^"]+)"/.exec(worker.log())?.[1];
  const workflow = world.temporal.workflow.getHandle('tempeh/next');
  await workflow.executeUpdate('submit', { args: [{ id: 'waits', kind: 'plan', host }] });
  await until('it has waited for a heartbeat', async () => {
    const { pendingActivities } = (await workflow.describe()).raw;
    return pendingActivities?.some(({ lastHeartbeatTime }) => lastHeartbeatTime);
  });
  await waiting.cancel();
  held.release();
  await applying;
  expect((await world.tempeh.instance('last').apply({ module: plainModule() })).changed).toBe(true);
});
