import { writeFile } from 'node:fs/promises';
import type { EngineContext } from './engine.js';
import { refuseUnplanned } from './proxy/gate.js';
import { mendRefreshPlan } from './refresh-plan.js';
import { type EngineExit, type RunOptions, runEngine } from './run.js';

export interface EnginePlanOptions extends Pick<RunOptions, 'state' | 'onEvent' | 'recorder'> {
  mode: 'normal' | 'refresh-only' | 'destroy';
  planFile: string;
  varFiles: string[];
  refresh?: boolean;
  targets?: string[];
  replace?: string[];
  /** Plan this action, and nothing else. */
  invoke?: string;
  parallelism?: number;
}

/** Exit code 0 means that the plan was saved, with or without changes. */
export async function runPlan(ctx: EngineContext, options: EnginePlanOptions): Promise<EngineExit> {
  const args = ['plan', '-json', '-input=false', '-lock=false', `-out=${options.planFile}`];
  if (options.mode !== 'normal') args.push(`-${options.mode}`);
  if (options.refresh === false) args.push('-refresh=false');
  if (options.parallelism !== undefined) args.push(`-parallelism=${options.parallelism}`);
  for (const file of options.varFiles) args.push(`-var-file=${file}`);
  for (const address of options.targets ?? []) args.push(`-target=${address}`);
  for (const address of options.replace ?? []) args.push(`-replace=${address}`);
  if (options.invoke) args.push(`-invoke=${options.invoke}`);
  const { state, onEvent, recorder } = options;
  // A sandbox is given the file and not its folder, so the module can put nothing else in its place.
  if (ctx.sandbox) await writeFile(options.planFile, '', { mode: 0o600 });
  const files = { reads: options.varFiles, writes: [options.planFile] };
  const exit = await runEngine(ctx, { args, ...files, state, onEvent, recorder, beforeChange: refuseUnplanned });
  return options.mode === 'refresh-only' ? mendRefreshPlan(ctx, options, exit) : exit;
}
