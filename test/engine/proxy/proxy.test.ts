import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { runEngine } from '../../../src/engine/run.js';
import { showPlan } from '../../../src/engine/show.js';
import { ENGINES } from '../../support/tools.js';
import { spyingMirror } from '../mirror.js';
import { apply, converge, initialised, isRunning, parsed, plan, resourceNames, type Workdir } from '../workdir.js';

const WAIT = { timeout: 60_000 };
const FILE = { 'main.tf': 'resource "local_file" "a" {\n filename = "a.txt"\n content = "a"\n}' };
const SLEEP = { 'main.tf': 'resource "time_sleep" "a" { create_duration = "10m" }' };

/** Resolves once a change has gone to the provider. */
async function applyUntilForwarded(ctx: Workdir) {
  await plan(ctx);
  let asked = false;
  const run = await apply(ctx, {
    beforeChange: async () => {
      asked = true;
    },
  });
  await vi.waitFor(() => expect(asked).toBe(true), WAIT);
  return run;
}

describe.each(ENGINES)('the proxy under %s', (engine) => {
  it('starts one process a configuration, none to show a plan, and leaves none', async () => {
    const mirror = spyingMirror().publish('local', '1.0.0');
    const ctx = await initialised(engine, FILE, { env: mirror.env });
    await plan(ctx);
    await plan(ctx);
    await showPlan(ctx, { planFile: ctx.planFile, state: undefined });
    expect(mirror.starts()).toHaveLength(2);
    for (const pid of mirror.starts()) expect(await isRunning(pid)).toBe(false);
  });

  it('shows the engine only the types in use', async () => {
    const ctx = await initialised(engine, FILE);
    const lines: Uint8Array[] = [];
    await runEngine(ctx, {
      args: ['providers', 'schema', '-json'],
      state: undefined,
      onLine: (line) => lines.push(line),
    });
    const [schema] = Object.values<{ resource_schemas: object }>(parsed(lines[0]).provider_schemas);
    expect(Object.keys(schema?.resource_schemas ?? {})).toEqual(['local_file']);
  });

  it('keeps a refused change from the provider', async () => {
    const ctx = await initialised(engine, FILE);
    await plan(ctx);
    const exit = await (await apply(ctx, { beforeChange: () => Promise.reject(new Error('No journal.')) })).done;
    expect(JSON.stringify(exit.diagnostics)).toContain('No journal.');
    expect([exit.code, exit.unanswered, existsSync(join(ctx.cwd, 'a.txt'))]).toEqual([1, [], false]);
  });

  it('refuses a held change when the engine stops', async () => {
    const ctx = await initialised(engine, FILE);
    await plan(ctx);
    const run = await apply(ctx, { beforeChange: () => new Promise(() => run.interrupt()) });
    const exit = await run.done;
    expect([exit.code, exit.unanswered, existsSync(join(ctx.cwd, 'a.txt'))]).toEqual([1, [], false]);
  });

  it('passes a cancel on to the change in flight', async () => {
    const run = await applyUntilForwarded(await initialised(engine, SLEEP));
    run.interrupt();
    const exit = await run.done;
    expect([exit.code, exit.killed, resourceNames(exit.state)]).toEqual([1, false, []]);
  });

  it("shows a crashed provider's stack trace, and names the change that it never answered", async () => {
    const mirror = spyingMirror().publish('time', '1.0.0');
    const run = await applyUntilForwarded(await initialised(engine, SLEEP, { env: mirror.env }));
    process.kill(mirror.starts().at(-1) as number, 'SIGABRT');
    const exit = await run.done;
    expect(JSON.stringify(exit.diagnostics)).toMatch(/hashicorp\/time crashed.*SIGABRT.*goroutine/);
    expect([exit.code, exit.killed, exit.unanswered]).toEqual([1, false, ['time_sleep']]);
  });
});

describe('the proxy', () => {
  it('names the change in flight when the engine is killed, and kills the provider', async () => {
    const mirror = spyingMirror().publish('time', '1.0.0');
    const run = await applyUntilForwarded(await initialised('tofu', SLEEP, { env: mirror.env }));
    run.kill();
    expect(await run.done).toMatchObject({ killed: true, unanswered: ['time_sleep'] });
    for (const pid of mirror.starts()) expect(await isRunning(pid)).toBe(false);
  });

  it('steps aside for a provider that it cannot start, and says so', async () => {
    const mirror = spyingMirror().publish('local', '1.0.0', '[ -n "$PLUGIN_CLIENT_CERT" ] || exit 1');
    const ctx = await initialised('tofu', FILE, { env: mirror.env });
    expect(resourceNames(await converge(ctx))).toEqual(['a']);
    expect(ctx.notices[0]).toContain('steps aside for registry.opentofu.org/hashicorp/local');
  });

  it('steps aside for development overrides', async () => {
    const mirror = spyingMirror().publish('local', '1.0.0');
    const ctx = await initialised('tofu', FILE, { env: mirror.env });
    appendFileSync(mirror.env.TF_CLI_CONFIG_FILE, 'dev_overrides {}\n');
    await plan(ctx);
    expect(ctx.notices).toEqual([expect.stringContaining('dev_overrides')]);
  });

  it('works from a scratch directory too deep for a socket', async () => {
    const ctx = await initialised('tofu', FILE);
    await plan({ ...ctx, scratchDir: join(ctx.scratchDir, 'x'.repeat(120)) });
    expect(ctx.notices).toEqual([]);
  });
});
