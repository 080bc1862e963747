import { has } from '../model/engines.js';
import type { EngineContext } from './engine.js';
import { type EngineRun, type RunOptions, startEngine } from './run.js';

export interface ApplyOptions extends Omit<RunOptions, 'args'> {
  planFile: string;
  /** Ephemeral values only. The plan holds all others. */
  varFiles: string[];
  parallelism?: number;
}

/** Applies a saved plan of any mode. */
export function startApply(ctx: EngineContext, options: ApplyOptions): Promise<EngineRun> {
  const { planFile, varFiles, parallelism, ...rest } = options;
  const args = ['apply', '-json', '-input=false', '-lock=false', ...varFiles.map((file) => `-var-file=${file}`)];
  if (parallelism !== undefined) args.push(`-parallelism=${parallelism}`);
  // The plan has shown what is forgotten, so a destroy that does just that has succeeded.
  if (has(ctx.engine, 'forgettingFails')) args.push('-suppress-forget-errors');
  return startEngine(ctx, { ...rest, args: [...args, planFile], reads: [planFile, ...varFiles] });
}
