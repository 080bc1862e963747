import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { kill } from '../../support/processes.js';
import { tools } from '../../support/tools.js';
import { folderWith, startWorld, type World } from '../../support/world.js';
import { LEASE, scene } from './scene.js';

let world: World;
beforeAll(async () => {
  world = await startWorld({ env: LEASE, worker: false });
});

function withWorker(env: NodeJS.ProcessEnv): void {
  beforeAll(async () => {
    const worker = await world.startWorker(env);
    return () => worker.kill();
  });
}

describe('with the proxy off', () => {
  withWorker({ TEMPEH_PROVIDER_PROXY: 'off' });

  test.each([
    ['engine', ['restapi_object.b']],
    ['provider', ['restapi_object.b']],
    ['supervisor', ['restapi_object.b', 'restapi_object.c']],
  ] as const)('a dead %s loses nothing saved, and leaves %j in doubt', async (part, doubts) => {
    const { holdAt, inDoubt, addresses } = await scene(world, part);
    const run = await holdAt('POST b');
    await kill(...{ engine: run.engines, supervisor: [run.supervisor], provider: run.providers }[part]);
    expect(await run.ended).toMatchObject({ code: 'interrupted' });
    expect(await inDoubt()).toEqual(doubts);
    expect(await addresses()).toEqual(['restapi_object.a']);
  });

  test('a plan with very many changes says that it saves periodically', async () => {
    const module = folderWith({ 'main.tf': 'variable "n" {}\nresource "terraform_data" "many" { count = var.n }' });
    const notesAt = async (n: number) =>
      (await world.tempeh.instance('large').plan({ module, inputs: { n }, preview: true })).notes.join();
    expect(await notesAt(500)).toBe('');
    expect(await notesAt(501)).toContain('saved every 20 seconds');
  });
});

describe('with an engine that cannot save after every change', () => {
  const bin = folderWith({ tofu: `#!/bin/sh\nunset TF_STATE_PERSIST_INTERVAL\nexec "${tools.tofu}" "$@"\n` });
  chmodSync(join(bin, 'tofu'), 0o755);
  const env = { PATH: [bin, tools.env.PATH].join(delimiter) };
  withWorker(env);

  test('the plan and doctor say so', async () => {
    const { instance, spec } = await scene(world, 'told');
    expect((await instance.plan({ ...spec, preview: true })).notes.join()).toContain('cannot save more often');
    expect((await world.cli(['doctor'], { env })).stdout).toMatch(/warning +engine +tofu .* only every 20 seconds/);
  });

  test('every create that was not saved is named as in doubt', async () => {
    const { instance, holdAt, inDoubt, addresses } = await scene(world, 'periodic');
    const run = await holdAt('POST c');
    await kill(run.supervisor);
    await run.ended;
    const saved = (await instance.status()).stateVersion ? await addresses() : [];
    expect([...saved, ...(await inDoubt())]).toEqual(['restapi_object.a', 'restapi_object.b', 'restapi_object.c']);
    expect(await inDoubt()).toContain('restapi_object.b');
  });
});
