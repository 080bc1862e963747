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
  return startEngine(ctx, { ...rest, args: [...args, planFile] });
}
