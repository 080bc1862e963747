import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { type ApplyOptions, startApply } from '../../src/engine/apply.js';
import { describeEngine, type EngineContext } from '../../src/engine/engine.js';
import { engineEnvironment } from '../../src/engine/environment.js';
import { resolvePins } from '../../src/engine/init.js';
import { type EnginePlanOptions, runPlan } from '../../src/engine/plan.js';
import type { EngineExit, EngineRun } from '../../src/engine/run.js';
import type { EngineName } from '../../src/model/spec.js';
import { scratch, tools } from '../support/tools.js';

export type Workdir = EngineContext & { notices: string[]; planFile: string };
type State = Uint8Array | undefined;

const sharedCache = scratch();

export function write(dir: string, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
}

export async function workdir(
  name: EngineName,
  files: Record<string, string>,
  overrides: Partial<EngineContext> = {},
): Promise<Workdir> {
  const home = scratch();
  const cwd = join(home, 'root');
  write(cwd, { 'backend.tf': 'terraform {\n  backend "http" {}\n}\n', ...files });
  const notices: string[] = [];
  return {
    engine: await describeEngine(name, tools[name], sharedCache),
    cwd,
    scratchDir: join(home, 'scratch'),
    cacheDir: sharedCache,
    proxy: true,
    notice: (text) => notices.push(text),
    notices,
    planFile: join(home, 'plan'),
    ...overrides,
    env: engineEnvironment({ ...tools.env, ...overrides.env }, {}),
  };
}

export async function initialised(...args: Parameters<typeof workdir>): Promise<Workdir> {
  const ctx = await workdir(...args);
  await resolvePins(ctx, { state: undefined, upgrade: false });
  return ctx;
}

export function succeeded(exit: EngineExit): EngineExit {
  const errors = exit.diagnostics.filter(({ severity }) => severity === 'error');
  expect({ code: exit.code, errors, stderr: exit.stderr }).toEqual({ code: 0, errors: [], stderr: '' });
  return exit;
}

export async function plan(ctx: Workdir, state?: State, options: Partial<EnginePlanOptions> = {}): Promise<EngineExit> {
  return succeeded(await runPlan(ctx, { mode: 'normal', state, planFile: ctx.planFile, varFiles: [], ...options }));
}

export function apply(ctx: Workdir, options: Partial<ApplyOptions> = {}): Promise<EngineRun> {
  return startApply(ctx, { planFile: ctx.planFile, varFiles: [], state: undefined, ...options });
}

export async function converge(ctx: Workdir, state?: State): Promise<State> {
  await plan(ctx, state);
  return succeeded(await (await apply(ctx, { state })).done).state;
}

export function parsed(bytes: State) {
  return JSON.parse(Buffer.from(bytes ?? '{"resources":[]}').toString());
}

export function resourceNames(state: State): string[] {
  const resources: { name: string; instances: unknown[] }[] = parsed(state).resources;
  return resources.filter(({ instances }) => instances.length > 0).map(({ name }) => name);
}

export function pidIn(file: string): number {
  const pid = Number(readFileSync(file, 'utf8'));
  expect(pid).toBeGreaterThan(1);
  return pid;
}

/** A zombie counts as gone: whether anyone reaps it is up to the container. */
export async function isRunning(pid: number): Promise<boolean> {
  const { execa } = await import('execa');
  const { stdout } = await execa('ps', ['-o', 'stat=', '-p', String(pid)], { reject: false });
  return /^[^Z]/.test(stdout.trim());
}
