import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startTemporalRelay } from '../../../bench/temporal-relay.mjs';
import { plainModule } from '../../support/modules.js';
import { scratch, tools } from '../../support/tools.js';
import { runCli, startWorld } from '../../support/world.js';

const world = await startWorld({ worker: false });
const apply = (name: string) => ['apply', name, '--module', plainModule(), '--yes'];

/** What servers answer to update-with-start when it is off, and from before it existed. */
const DISABLED = { status: 7, details: 'ExecuteMultiOperation API is disabled on this namespace.' };
const UNKNOWN = { status: 12, details: 'unknown method ExecuteMultiOperation' };

/** The real server, but for the version that it reports and perhaps its answer to update-with-start. */
async function serverOf(serverVersion: string, refusal?: typeof DISABLED) {
  const { workflowService } = world.temporal;
  const info = Object.assign(await workflowService.getSystemInfo({}), { serverVersion });
  const type = info.constructor as unknown as { encode(message: object): { finish(): Uint8Array } };
  const relay = await startTemporalRelay(world.server.address, {
    GetSystemInfo: { message: type.encode(info).finish() },
    ...(refusal && { ExecuteMultiOperation: refusal }),
  });
  onTestFinished(() => relay.close());
  return { relay, env: { TEMPORAL_ADDRESS: relay.address } };
}

test.each([
  ['1.25.2', DISABLED],
  ['1.9.0', UNKNOWN],
])('a worker, a command and doctor all say that server %s is too old', async (version, refusal) => {
  const { env } = await serverOf(version, refusal);
  for (const args of [['worker'], apply('old'), ['doctor']]) {
    const { exitCode, all } = await world.cli(args, { env });
    expect(all).toContain(`is version ${version}, and Tempeh needs 1.26.2 or later`);
    expect(exitCode).toBe(1);
  }
});

test('a recent server with update-with-start turned off is not taken to have refused the credentials', async () => {
  const { env } = await serverOf('1.29.1', DISABLED);
  expect((await world.cli(apply('off'), { env })).all).toContain('frontend.enableExecuteMultiOperation');
});

test.each([
  ['', false],
  ['1.32.0-155.3', false],
  ['1.25.2', true],
])('a server that reports "%s" and has update-with-start serves; it is warned of: %s', async (version, warned) => {
  const { env, relay } = await serverOf(version);
  const worker = await world.startWorker(env);
  const before = relay.calls('GetSystemInfo');
  const applied = await world.cli(apply('served'), { env });
  expect(applied.exitCode, applied.all).toBe(0);
  // The one with which the SDK connects.
  expect(relay.calls('GetSystemInfo') - before).toBe(1);
  const doctor = await world.cli(['doctor'], { env });
  expect([worker.log(), doctor.all].map((text) => text.includes('no task priority'))).toEqual([warned, warned]);
  await worker.kill('SIGTERM');
});

test('an old `temporal` on PATH is refused by name', async () => {
  const bin = scratch();
  const script = '#!/bin/sh\necho "temporal version 1.1.2 (Server 1.25.2, UI 2.31.2)"\n';
  writeFileSync(join(bin, 'temporal'), script, { mode: 0o755 });
  const env = { ...tools.env, PATH: bin + delimiter + tools.env.PATH, TEMPEH_HOME: scratch() };
  for (const args of [apply('old'), ['dev', '--port', '0', '--ui-port', '0'], ['doctor']]) {
    const { all } = await runCli(args, env);
    expect(all).toContain(`${bin}/temporal has Temporal server 1.25.2, and Tempeh needs 1.26.2 or later`);
  }
});
