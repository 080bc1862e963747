import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { EngineFailure } from '../../src/engine/failure.js';
import { savesEveryChange } from '../../src/engine/probe.js';
import { showPlan } from '../../src/engine/show.js';
import { ENGINES } from '../support/tools.js';
import { apply, initialised, isRunning, parsed, pidIn, plan, resourceNames, succeeded } from './workdir.js';

const WAIT = { timeout: 60_000 };
const CHAIN = `
resource "random_id" "a" { byte_length = 2 }
resource "random_id" "b" {
  byte_length = 2
  keepers     = { a = random_id.a.hex }
}`;
const HANGS = `${CHAIN}
resource "terraform_data" "slow" {
  depends_on = [random_id.b]
  provisioner "local-exec" { command = "echo $TF_HTTP_ADDRESS > address; echo $$ > pid; exec sleep 600" }
}`;

describe.each(ENGINES)('running %s', (engine) => {
  it('announces each change before the provider sees it, and saves after each', async () => {
    const ctx = await initialised(engine, { 'main.tf': CHAIN });
    expect(await savesEveryChange(ctx)).toBe(true);
    await plan(ctx);
    expect(parsed(await showPlan(ctx, { planFile: ctx.planFile, state: undefined })).resource_changes).toHaveLength(2);

    const log: string[] = [];
    const saves: string[] = [];
    const run = await apply(ctx, {
      saveEveryChange: true,
      onEvent: (event) => event.type === 'apply_start' && log.push(`start ${event.hook?.resource?.addr}`),
      beforeChange: async (type) => void log.push(`change ${type}`),
      onSave: async (state) => void saves.push(resourceNames(state).join()),
    });
    const exit = succeeded(await run.done);
    expect(log).toEqual(['start random_id.a', 'change random_id', 'start random_id.b', 'change random_id']);
    expect(saves).toEqual(expect.arrayContaining(['a', 'a,b']));
    expect(resourceNames(exit.state)).toEqual(['a', 'b']);
    expect([run.proxied, exit.killed, exit.unanswered, ctx.notices]).toEqual([true, false, [], []]);
  });

  it('keeps the saved state and leaves no process when killed, and guards the state meanwhile', async () => {
    const ctx = await initialised(engine, { 'main.tf': HANGS });
    await plan(ctx);
    let saved: string[] = [];
    const run = await apply(ctx, {
      saveEveryChange: true,
      onSave: async (state) => {
        saved = resourceNames(state);
      },
    });
    const pid = await vi.waitFor(() => pidIn(join(ctx.cwd, 'pid')), WAIT);
    await vi.waitFor(() => expect(saved).toContain('b'), WAIT);
    const { origin } = new URL(readFileSync(join(ctx.cwd, 'address'), 'utf8'));
    expect((await fetch(`${origin}/state`)).status).toBe(401);

    run.kill();
    const exit = await run.done;
    expect(exit).toMatchObject({ killed: true, code: undefined });
    expect(resourceNames(exit.state)).toEqual(expect.arrayContaining(['a', 'b']));
    await vi.waitFor(async () => expect(await isRunning(pid)).toBe(false), WAIT);
  });

  it('stops and saves when its signal aborts, however often it is also interrupted', async () => {
    const controller = new AbortController();
    const ctx = await initialised(engine, { 'main.tf': HANGS }, { signal: controller.signal });
    await plan(ctx);
    const run = await apply(ctx);
    await vi.waitFor(() => expect(existsSync(join(ctx.cwd, 'pid'))).toBe(true), WAIT);
    controller.abort();
    run.interrupt();
    const exit = await run.done;
    expect(exit).toMatchObject({ killed: false, code: 1 });
    expect(resourceNames(exit.state)).toEqual(expect.arrayContaining(['a', 'b']));
    await expect(apply(ctx)).rejects.toMatchObject({ code: 'cancelled' });
  });

  it('keeps the backend credential out of diagnostics', async () => {
    const main = `resource "terraform_data" "a" {
      provisioner "local-exec" { command = "echo $TF_HTTP_ADDRESS; exit 1" }
    }`;
    const ctx = await initialised(engine, { 'main.tf': main });
    await plan(ctx);
    const { diagnostics } = await (await apply(ctx)).done;
    expect(JSON.stringify(diagnostics)).toContain('http://tempeh:(redacted)@127.0.0.1');
    await expect(showPlan(ctx, { planFile: 'absent', state: undefined })).rejects.toBeInstanceOf(EngineFailure);
  });
});
