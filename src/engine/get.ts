import { has } from '../model/engines.js';
import type { EngineContext } from './engine.js';
import { type EngineExit, type RunOptions, runEngine } from './run.js';
import { refuseLinkedFolders } from './sandbox/reach.js';

/**
 * Installs the configuration's modules and nothing else. Without `-json`, errors come only as text, on stderr.
 * An engine that cannot use variables in a module's source does not accept `varFiles`.
 */
export async function runGet(
  ctx: EngineContext,
  varFiles: string[],
  onEvent?: RunOptions['onEvent'],
): Promise<EngineExit> {
  const args = ['get', has(ctx.engine, 'getJson') ? '-json' : '-no-color'];
  if (has(ctx.engine, 'getVariables')) args.push(...varFiles.map((file) => `-var-file=${file}`));
  const exit = await runEngine({ ...ctx, proxy: false }, { args, reads: varFiles, state: undefined, onEvent });
  refuseLinkedFolders(ctx);
  return exit;
}
