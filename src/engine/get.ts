import { has } from '../model/engines.js';
import type { EngineContext } from './engine.js';
import { type EngineExit, type RunOptions, runEngine } from './run.js';

/**
 * Installs the configuration's modules and nothing else. Without `-json`, errors come only as text, on stderr.
 * `flags` give variables, which an engine that cannot use them in a module's source does not accept.
 */
export function runGet(ctx: EngineContext, flags: string[], onEvent?: RunOptions['onEvent']): Promise<EngineExit> {
  const args = ['get', has(ctx.engine, 'getJson') ? '-json' : '-no-color'];
  if (has(ctx.engine, 'getVariables')) args.push(...flags);
  return runEngine({ ...ctx, proxy: false }, { args, state: undefined, onEvent });
}
