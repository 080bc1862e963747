import type { EngineContext } from './engine.js';
import { type EngineExit, type RunOptions, runEngine } from './run.js';

/** Installs the configuration's modules and nothing else. Terraform reports errors here only as text, on stderr. */
export function runGet(ctx: EngineContext, flags: string[], onEvent?: RunOptions['onEvent']): Promise<EngineExit> {
  const args = ['get', ctx.engine.name === 'tofu' ? '-json' : '-no-color', ...flags];
  return runEngine({ ...ctx, proxy: false }, { args, state: undefined, onEvent });
}
